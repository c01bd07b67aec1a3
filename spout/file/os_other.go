//go:build !unix

package file

import (
	"io/fs"
	"os"
	"time"
)

func inode(fs.FileInfo) uint64 { return 0 }

func changedAt(_ *os.File, info fs.FileInfo) time.Time { return info.ModTime() }
