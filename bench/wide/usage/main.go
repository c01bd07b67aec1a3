//go:build linux

// Command usage runs a program, and then prints its CPU time in nanoseconds and its peak memory in KiB.
// Linux counts a process's peak from that of its parent, so the parent has to be this small.
// Without arguments it does nothing, and so is the floor for a Go program's start.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// leftDeadLetters is the exit code of a gale run that finished, with some tuples failed.
const leftDeadLetters = 3

func main() {
	if len(os.Args) == 1 {
		return
	}
	runtime.LockOSThread() // the signal comes when this thread ends
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Run(); err != nil && command.ProcessState.ExitCode() != leftDeadLetters {
		log.Fatal(err)
	}
	used := command.ProcessState.SysUsage().(*syscall.Rusage)
	fmt.Println(used.Utime.Nano()+used.Stime.Nano(), used.Maxrss)
}
