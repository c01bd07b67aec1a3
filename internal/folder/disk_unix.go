//go:build unix

package folder

import "golang.org/x/sys/unix"

// freeSpace returns the bytes that dir can still take, or plenty if that is not known.
func freeSpace(dir string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return plenty
	}
	return int64(min(float64(fs.Bavail)*float64(fs.Bsize), plenty))
}
