//go:build unix

package file

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// tryLock reports false if another writer has the lock. On a file system without
// locks it reports true, and the check after each write has to do.
func tryLock(f handle) bool {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	return !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR)
}

func unlock(f handle) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }

func truncate(f handle, _ string, size int64) error { return f.Truncate(size) }

func unlinked(info os.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink == 0 }

// cannotSync reports whether err says that the file system has no such thing as a sync.
func cannotSync(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// syncFolder passes over a folder that this process cannot read or cannot have changed.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		defer folder.Close()
		err = folder.Sync()
	}
	if cannotSync(err) || errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil
	}
	return err
}

// openDevice fails with ENXIO on a pipe without a reader, where a plain open
// would hang.
func openDevice(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	// Go waits for room only on what it can poll, which on macOS is not a named pipe.
	if errors.Is(f.SetWriteDeadline(time.Time{}), os.ErrNoDeadline) {
		if err := syscall.SetNonblock(int(f.Fd()), false); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}
