//go:build unix

package console

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a file the group and the owner of the one that it replaces, each if
// this user may. Otherwise a save under sudo, or in a container, would take it away.
func keepOwner(file *os.File, old fs.FileInfo) {
	owner := old.Sys().(*syscall.Stat_t)
	_ = file.Chown(-1, int(owner.Gid))
	_ = file.Chown(int(owner.Uid), -1)
}
