//go:build unix

package file

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// changedAt returns when a file was last written. A program that copies a file can set its modification time back, but not this.
func changedAt(file *os.File, info fs.FileInfo) time.Time {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return info.ModTime()
	}
	return time.Unix(stat.Ctim.Unix())
}
