package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/galestream/gale/topology/beat"
)

// regular appends to a file that others may append to, rotate or delete.
//
// Writers hold an advisory lock from looking at the file's end until their write
// is over, so a half line at the end is never one that is still being written.
// They sync without the lock, so that they can share the disk's flushes.
type regular struct {
	path string
	sync bool
	layout

	file handle // nil until the next append opens it
	info os.FileInfo
	// closedAt is the modification time that the file had when it was closed. If it still has that, all that was known of it holds.
	closedAt time.Time
}

// handle is the part of an *os.File that a regular file needs. Tests put faults in it.
type handle interface {
	io.WriteSeeker
	io.ReaderAt
	io.Closer
	Stat() (os.FileInfo, error)
	Sync() error
	Truncate(size int64) error
	Fd() uintptr
}

// span is the place of a write in the file.
type span struct{ start, end int64 }

func (r *regular) open() error {
	folder := filepath.Dir(r.path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(r.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if isNew := err == nil && (r.info == nil || !os.SameFile(info, r.info) || !info.ModTime().Equal(r.closedAt)); isNew {
		if r.whole, r.verified = 0, false; r.sync {
			err = syncFolders(r.path)
		}
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	r.file, r.info = file, info
	return nil
}

// syncFolders makes a file's name durable, from the root down. It does so for a
// file that was there too, since whoever made it may not have got this far.
func syncFolders(path string) error {
	path, err := filepath.EvalSymlinks(path)
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		err = syncFolder(filepath.Dir(path))
	}
	return err
}

func (r *regular) close() error {
	if r.file == nil {
		return nil
	}
	if info, err := r.file.Stat(); err == nil {
		r.closedAt = info.ModTime()
	}
	err := r.file.Close()
	r.file = nil
	return err
}

// moved reports whether the path no longer leads to the open file.
func (r *regular) moved() bool {
	info, err := os.Stat(r.path)
	return err != nil || !os.SameFile(info, r.info)
}

// reopen opens the file that is at the path now, unless that is open.
func (r *regular) reopen() error {
	if r.file != nil && r.moved() {
		r.mendIfFree()
		_ = r.close() // all that was acknowledged is already written
	}
	if r.file == nil {
		return r.open()
	}
	return nil
}

func (r *regular) append(ctx context.Context, lines []byte) (kept int, err error) {
	if err := r.reopen(); err != nil {
		return 0, err
	}
	kept, err = r.commit(ctx, lines)
	if kept > 0 && !r.isPlain() { // what was written is not the lines as they are
		kept = len(lines)
	}
	if err != nil {
		_ = r.close() // a new descriptor may fare better, as after a stale NFS handle
		r.info = nil
	}
	return kept, err
}

func (r *regular) commit(ctx context.Context, lines []byte) (kept int, err error) {
	if err := r.lock(ctx); err != nil {
		return 0, err
	}
	at, err := r.write(lines)
	unlock(r.file)
	if at.start == at.end {
		return 0, err
	}
	if r.sync {
		if err := r.file.Sync(); err != nil && !cannotSync(err) {
			// A second sync would succeed without writing anything, so the lines
			// must be written again.
			if r.lock(ctx) == nil {
				r.takeBack(at)
				unlock(r.file)
			}
			return 0, err
		}
	}
	if info, err := r.file.Stat(); err == nil && unlinked(info) && r.moved() {
		return 0, fmt.Errorf("%s was deleted during a write", r.path)
	}
	return int(at.end - at.start), err
}

// write appends lines under the lock, and returns the place of those that are
// in the file whole.
func (r *regular) write(lines []byte) (span, error) {
	if err := r.mend(); err != nil {
		return span{}, err
	}
	lines, size, err := r.prepare(lines)
	if err != nil {
		return span{}, err
	}
	n, failure := r.writeNoted(lines, size)
	end, err := r.file.Seek(0, io.SeekCurrent)
	if err != nil || n == 0 {
		return span{}, errors.Join(failure, err)
	}
	start := end - int64(n)
	if start != size && r.packing == "" { // a program that takes no lock got in between
		if whole, err := r.startsLine(start); !whole {
			if failure == nil { // the bytes of a failed write may not be side by side
				r.takeBack(span{start, end})
			}
			return span{}, errors.Join(fmt.Errorf("another program left half a line in %s during a write", r.path), failure, err)
		}
	}
	kept := span{start, start + int64(wholeLines(lines[:n]))}
	if !r.isPlain() && failure != nil {
		kept.end = start
	} else if !r.isPlain() {
		kept.end, r.whole = end, end
	}
	if kept.end < end && start == size {
		r.takeBack(span{kept.end, end})
	}
	return kept, failure
}

// endLine ends the half line that another program left, and returns the file's size.
func (r *regular) endLine() (int64, error) {
	info, err := r.file.Stat()
	if err != nil {
		return 0, err
	}
	if whole, err := r.startsLine(info.Size()); whole || err != nil {
		return info.Size(), err
	}
	_, err = r.file.Write([]byte{'\n'})
	return info.Size() + 1, err
}

func (r *regular) startsLine(offset int64) (bool, error) {
	if offset == 0 {
		return true, nil
	}
	var before [1]byte
	_, err := r.file.ReadAt(before[:], offset-1)
	return before[0] == '\n', err
}

// takeBack removes lines that were not acknowledged, under the lock, unless anything has
// followed it. What stays is at worst a duplicate, or a half line that the next
// write ends.
func (r *regular) takeBack(at span) {
	if info, err := r.file.Stat(); err == nil && info.Size() == at.end {
		_ = truncate(r.file, r.path, at.start)
	}
}

// lock polls, because a blocking call could not be cancelled.
func (r *regular) lock(ctx context.Context) error {
	const patience = 10 * time.Second
	start := time.Now()
	for pause := 50 * time.Microsecond; !tryLock(r.file); pause = min(2*pause, 5*time.Millisecond) {
		if time.Since(start) > patience {
			return fmt.Errorf("another process holds a lock on %s", r.path)
		}
		if !beat.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
	return nil
}

// writeNoted writes lines to a file of that size, with a note on it meanwhile.
func (r *regular) writeNoted(lines []byte, size int64) (int, error) {
	// A write within one page cannot be torn, and a torn frame shows by itself.
	if size%pageBytes+int64(len(lines)) <= pageBytes || r.packing != "" {
		return r.file.Write(lines)
	}
	storeNote(r.file, noteOf(lines, size))
	n, err := r.file.Write(lines)
	removeNote(r.file)
	return n, err
}

// mend removes the half line of a writer that was killed. The caller holds the lock.
func (r *regular) mend() error {
	n, ok := loadNote(r.file)
	if !ok {
		return nil
	}
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	half, err := n.halfLine(r.file, info.Size())
	if err != nil {
		return err
	}
	if r.table && half.end > 0 { // a line break may be within a row
		half.start = n.start
	}
	if half.start < half.end {
		// A file that may only be appended to keeps the half line, which is then ended.
		if half.end == info.Size() {
			r.takeBack(half)
		} else {
			_ = r.blank(half)
		}
	}
	removeNote(r.file)
	return nil
}

// blank overwrites a half line with a line of spaces, so that what another program
// appended to it stays in its place and starts a line.
func (r *regular) blank(half span) error {
	file, err := os.OpenFile(r.path, os.O_WRONLY, 0) // r.file can only append
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && os.SameFile(info, r.info) {
		_, err = file.WriteAt(append(bytes.Repeat([]byte{' '}, int(half.end-half.start-1)), '\n'), half.start)
	}
	return errors.Join(err, file.Close())
}

// mendIfFree is mend for a file that may get no more lines from this writer. If the
// lock is taken, its holder does the mending.
func (r *regular) mendIfFree() {
	if tryLock(r.file) {
		_ = r.mend() // the note stays for the next writer
		unlock(r.file)
	}
}

// mendAll mends the file and those that rotation may have made of it, such as
// out.jsonl.1 and out-2026.jsonl. It opens only files that have a note.
func (r *regular) mendAll() {
	folder, name := filepath.Split(r.path)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // if it cannot be listed, the first write mends
	for _, entry := range entries {
		r := &regular{path: folder + entry.Name(), layout: layout{table: r.table}}
		if strings.HasPrefix(entry.Name(), strings.TrimSuffix(name, filepath.Ext(name))) && hasNote(r.path) && r.open() == nil {
			r.mendIfFree()
			_ = r.close()
		}
	}
}
