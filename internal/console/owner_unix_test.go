//go:build unix

package console_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSavingKeepsTheFilesOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	s := newSite(t)
	path := filepath.Join(s.dir, "t.yaml")
	s.write("t.yaml", "name: t\n")
	check(t, os.Chown(path, 1234, 1235))
	_, revision := s.open()
	s.json("file", draft("name: u\n", "revision", revision))
	info, err := os.Stat(path)
	check(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 1235 {
		t.Errorf("it belongs to %d:%d", owner.Uid, owner.Gid)
	}
}
