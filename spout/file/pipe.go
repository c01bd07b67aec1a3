package file

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// grace is how long a read that cannot be interrupted is given to return bytes
// that it may already have taken.
const grace = 50 * time.Millisecond

// pipe is a source whose reads may block and cannot be repeated. It reads only
// when asked, so that a stop finds as little as possible taken from it.
//
// Each open or read has a goroutine of its own. One that the system gives no way
// to interrupt, as on a blocking standard input, outlives Close until it returns.
type pipe struct {
	reader io.Reader // nil until path is open
	path   string    // empty if the reader is somebody else's to close
	chunk  []byte
	busy   bool
	done   chan outcome
	err    error // comes after the bytes that came with it
}

type outcome struct {
	opened *os.File
	n      int
	err    error
}

func readPipe(r io.Reader) *pipe {
	return &pipe{reader: r, chunk: make([]byte, chunkBytes), done: make(chan outcome, 1)}
}

// openPipe leaves the opening to the first read, since it waits for a writer.
func openPipe(path string) *pipe {
	p := readPipe(nil)
	p.path = path
	return p
}

func (p *pipe) read(ctx context.Context) ([]byte, error) {
	for p.err == nil {
		if !p.busy {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			p.begin()
		}
		var n int
		select {
		case o := <-p.done:
			n = p.settle(o)
		case <-ctx.Done():
			if n = p.interrupt(); n == 0 && p.err == nil {
				return nil, ctx.Err()
			}
		}
		if n > 0 {
			return p.chunk[:n], nil
		}
	}
	return nil, p.err
}

func (p *pipe) begin() {
	p.busy = true
	go func(reader io.Reader) {
		var o outcome
		if reader == nil {
			o.opened, o.err = os.Open(p.path)
		} else {
			o.n, o.err = reader.Read(p.chunk)
		}
		p.done <- o
	}(p.reader)
}

func (p *pipe) settle(o outcome) int {
	p.busy = false
	if o.opened != nil {
		p.reader = o.opened
	}
	if !errors.Is(o.err, os.ErrDeadlineExceeded) {
		p.err = o.err
	}
	return o.n
}

// interrupt ends the read in progress if it can, and returns how much it got.
func (p *pipe) interrupt() int {
	if file, ok := p.reader.(*os.File); ok && file.SetReadDeadline(time.Now()) == nil {
		n := p.settle(<-p.done)
		_ = file.SetReadDeadline(time.Time{}) // fails only on a closed file
		return n
	}
	select {
	case o := <-p.done:
		return p.settle(o)
	case <-time.After(grace):
		return 0
	}
}

func (p *pipe) Close() error {
	if p.busy && p.reader == nil {
		// Being the writer is the only way to end the wait for one.
		if writer, err := os.OpenFile(p.path, os.O_RDWR, 0); err == nil {
			defer writer.Close()
			p.settle(<-p.done)
		}
	}
	if p.busy {
		p.interrupt()
	}
	if file, ok := p.reader.(*os.File); ok && p.path != "" {
		return file.Close()
	}
	return nil
}
