package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A pipe never mixes a write of up to this size with those of other processes.
// That is PIPE_BUF on Linux; elsewhere it may be less.
const atomicWrite = 4096

// turn lets one of this process's tasks at a time write to a stream.
type turn struct {
	taken   chan struct{}
	torn    bool          // the last write ended within a line
	writing chan struct{} // closed when the write that was left behind returns
	// header is that of a stream of CSV, and headed says that it is written.
	header atomic.Pointer[header]
	headed bool
}

// columns implements [output].
func (t *turn) columns(otherwise header) (header, error) { //nolint:unparam // the error is that of other outputs
	t.header.CompareAndSwap(nil, &otherwise)
	return *t.header.Load(), nil
}

var turns sync.Map // by path

func turnAt(path string) *turn {
	t, _ := turns.LoadOrStore(path, &turn{taken: make(chan struct{}, 1)})
	return t.(*turn)
}

// write returns the length of the lines that were written whole.
func (t *turn) write(ctx context.Context, w io.Writer, lines []byte) (kept int, err error) {
	select {
	case t.taken <- struct{}{}:
		defer func() { <-t.taken }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if t.torn {
		if _, err := w.Write([]byte{'\n'}); err != nil {
			return 0, err
		}
		t.torn = false
	}
	if h := t.header.Load(); h != nil && !t.headed {
		if _, err := w.Write(h.line()); err != nil {
			return 0, err
		}
		t.headed = true
	}
	for rest := lines; len(rest) > 0; rest = lines[kept:] {
		size := wholeLines(rest[:min(len(rest), atomicWrite)])
		if size == 0 {
			size = bytes.IndexByte(rest, '\n') + 1
		}
		n, err := w.Write(rest[:size])
		whole := wholeLines(rest[:n])
		kept += whole
		if err != nil {
			// Half a line is gone with the reader that got it.
			t.torn = whole < n && !errors.Is(err, syscall.EPIPE)
			return kept, err
		}
	}
	return kept, nil
}

// stdout is the process's standard output.
type stdout struct {
	w    io.Writer
	file *os.File // set if w is a regular file that is to be synced
	*turn
	regular bool
}

func newStdout(w io.Writer, sync bool) *stdout {
	s := &stdout{w: w, turn: turnAt("-")}
	if file, ok := w.(*os.File); ok {
		info, err := file.Stat()
		if s.regular = err == nil && info.Mode().IsRegular(); s.regular && sync {
			s.file = file
		}
	}
	return s
}

func (s *stdout) append(ctx context.Context, lines []byte) (int, error) {
	w := s.w
	if !s.regular {
		w = leavable{ctx, s}
	}
	kept, err := s.write(ctx, w, lines)
	if s.file != nil && kept > 0 {
		if err := s.file.Sync(); err != nil && !cannotSync(err) {
			return 0, err
		}
	}
	return kept, err
}

// leavable writes to standard output, which has no deadlines, and leaves a write
// behind when its context ends. Only the lines of that one are then in doubt.
type leavable struct {
	ctx context.Context
	*stdout
}

func (l leavable) Write(p []byte) (int, error) {
	t := l.turn
	if t.writing != nil && !l.await() {
		return 0, l.ctx.Err()
	}
	var n int
	var err error
	own, done := bytes.Clone(p), make(chan struct{})
	go func() {
		defer close(done)
		n, err = l.w.Write(own)
	}()
	t.writing = done
	if !l.await() {
		return 0, l.ctx.Err()
	}
	return n, err
}

func (l leavable) await() bool {
	select {
	case <-l.writing:
		l.writing = nil
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (*stdout) close() error { return nil }

// device is a named pipe, a terminal or the like, which cannot be read back or synced.
type device struct {
	path string
	*turn
	file *os.File // nil until the next append opens it
}

func (d *device) open() (err error) {
	if d.file, err = openDevice(d.path); errors.Is(err, syscall.ENXIO) {
		return fmt.Errorf("nothing is reading: %w", err)
	}
	return err
}

func (d *device) append(ctx context.Context, lines []byte) (int, error) {
	if d.file == nil {
		if err := d.open(); err != nil {
			return 0, err
		}
	}
	// A device that has no deadlines refuses them, and is not interrupted.
	file, interrupted := d.file, make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = file.SetWriteDeadline(time.Now())
		close(interrupted)
	})
	kept, err := d.write(ctx, file, lines)
	if !stop() {
		<-interrupted
		_ = file.SetWriteDeadline(time.Time{})
	}
	if err != nil && ctx.Err() == nil {
		_ = d.close() // the next reader may come with a new pipe
	}
	return kept, err
}

func (d *device) close() error {
	if d.file == nil {
		return nil
	}
	err := d.file.Close()
	d.file = nil
	return err
}
