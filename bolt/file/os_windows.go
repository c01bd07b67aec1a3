package file

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// Windows enforces its locks against readers, so the lock is on a byte that no
// file reaches.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: math.MaxInt32} }

// tryLock reports false if another writer has the lock.
func tryLock(f handle) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	return !errors.Is(windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, lockedByte()), windows.ERROR_LOCK_VIOLATION)
}

func unlock(f handle) { _ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, lockedByte()) }

// truncate goes by the path, because a handle that appends may not truncate. An
// open file cannot be renamed or deleted, so the path still leads to it.
func truncate(_ handle, path string, size int64) error { return os.Truncate(path, size) }

func unlinked(os.FileInfo) bool { return false }

func cannotSync(err error) bool { return errors.Is(err, windows.ERROR_INVALID_FUNCTION) }

// syncFolder does nothing: Windows cannot sync a folder.
func syncFolder(string) error { return nil }

func openDevice(path string) (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) }
