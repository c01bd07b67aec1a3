//go:build unix

package child

import (
	"errors"
	"io"
	"os/exec"
	"syscall"
)

const executableBits = true

func variableName(name string) string { return name }

// group is a process group, which holds a program and all that it starts.
//
// Its leader is a keeper: a shell that only waits for the end of a pipe from the worker. However the worker
// ends, the system closes that pipe, and the keeper then removes the folder and kills the group. Being in a group
// of its own also keeps Ctrl-C from the program, which must work on through the drain.
type group struct {
	keeper *exec.Cmd
	alive  io.Closer
}

const keeperScript = `trap '' HUP INT TERM; echo; read -r _; rm -rf -- "$1"; kill -s KILL 0`

func newGroup(dir string) (_ *group, err error) {
	g := &group{keeper: exec.Command("/bin/sh", "-c", keeperScript, "gale-keeper", dir)}
	g.keeper.Env, g.keeper.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	if g.alive, err = g.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	ready, err := g.keeper.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, g.alive.Close())
	}
	if err := g.keeper.Start(); err != nil {
		return nil, err
	}
	_, err = ready.Read(make([]byte, 1)) // from here on it outlasts an interrupt
	return g, err
}

func (g *group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.keeper.Process.Pid}
	return cmd.Start()
}

func (g *group) interrupt() { _ = syscall.Kill(-g.keeper.Process.Pid, syscall.SIGTERM) }
func (g *group) kill()      { _ = syscall.Kill(-g.keeper.Process.Pid, syscall.SIGKILL) }

func (g *group) close() {
	g.kill()
	_ = g.keeper.Wait() // it was killed
}
