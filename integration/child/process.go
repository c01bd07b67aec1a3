package child

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/galestream/gale/topology"
)

// Process is one run of a program. One goroutine may write to it while another reads, and any may kill it.
type Process struct {
	// PidDir is an empty folder that lasts as long as the process.
	PidDir string

	cmd    *exec.Cmd
	group  *group
	dir    string
	stdin  pipe
	stdout pipe
	stderr pipe
	lines  *bufio.Reader
	long   []byte // room for a line that is longer than the reader's buffer
	tail   tail

	exited, drained chan struct{}

	mu     sync.Mutex
	reason error // why it was killed
	// released says that the group is gone, and its id may be another's.
	released bool
}

type pipe struct{ r, w *os.File }

// Start starts the program in a new folder. The caller ends it with [Process.End].
func (l *Launcher) Start() (_ *Process, err error) {
	p := &Process{exited: make(chan struct{}), drained: make(chan struct{})}
	if err := p.start(l); err != nil {
		p.release()
		return nil, fmt.Errorf("starting %s: %w", l.args[0], err)
	}
	p.stdout.w.Close()
	p.stderr.w.Close()
	p.lines = bufio.NewReaderSize(p.stdout.r, 64<<10)
	go func() { // End waits for both
		defer close(p.exited)
		_ = p.cmd.Wait() // its ProcessState has the result
		p.group.kill()
		p.stdin.w.Close()
	}()
	go func() {
		defer close(p.drained)
		p.tail.drain(p.stderr.r, l.task.Log)
	}()
	return p, nil
}

func (p *Process) start(l *Launcher) (err error) {
	if p.dir, err = os.MkdirTemp("", "gale-shell-"); err != nil {
		return err
	}
	if p.group, err = newGroup(p.dir); err != nil {
		return err
	}
	p.cmd = &exec.Cmd{Path: l.path, Args: l.args, Env: l.env, Dir: filepath.Join(p.dir, "files")}
	p.PidDir = filepath.Join(p.dir, "pids")
	if err := errors.Join(os.Mkdir(p.PidDir, 0o700), l.unpack(p.cmd.Dir)); err != nil {
		return err
	}
	for _, own := range []*pipe{&p.stdin, &p.stdout, &p.stderr} {
		if own.r, own.w, err = os.Pipe(); err != nil {
			return err
		}
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = p.stdin.r, p.stdout.w, p.stderr.w
	return p.group.start(p.cmd)
}

func (p *Process) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
	if p.group != nil {
		p.group.close()
	}
	for _, own := range []pipe{p.stdin, p.stdout, p.stderr} {
		own.r.Close()
		own.w.Close()
	}
	_ = os.RemoveAll(p.dir) // it is among the temporary files
}

// Write writes to the standard input. It fails once the process has ended.
func (p *Process) Write(data []byte) (int, error) { return p.stdin.w.Write(data) }

// CloseInput ends the standard input.
func (p *Process) CloseInput() { p.stdin.w.Close() }

// ErrLongLine is the error for a line of output that could be no tuple.
var ErrLongLine = fmt.Errorf("it wrote a line of more than %d MiB, which is the limit for a tuple", topology.MaxTupleBytes>>20)

// ReadLine returns the next line of the standard output, without its ending. The line lasts until the
// next call. The error is [io.EOF] at the end of the output, where the line has what came after the last ending.
func (p *Process) ReadLine() ([]byte, error) {
	line, err := p.lines.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		for p.long = append(p.long[:0], line...); errors.Is(err, bufio.ErrBufferFull); p.long = append(p.long, line...) {
			if len(p.long) > topology.MaxTupleBytes {
				return nil, ErrLongLine
			}
			line, err = p.lines.ReadSlice('\n')
		}
		line = p.long
	}
	if err != nil {
		err = io.EOF // a pipe fails only when Kill closes it
	}
	return bytes.TrimRight(line, "\r\n"), err
}

// Buffered reports whether output has been received that ReadLine has yet to return.
func (p *Process) Buffered() bool { return p.lines.Buffered() > 0 }

// Interrupt asks the process to end.
func (p *Process) Interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.released {
		p.group.interrupt()
	}
}

// Kill ends the process and all that it has started, and makes ReadLine return. Only the first call counts.
func (p *Process) Kill(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reason == nil && !p.released {
		p.reason = reason
		p.group.kill()
		p.stdout.r.Close()
	}
}

// Note takes an error that the program has reported in its protocol, as if it were on the standard error.
func (p *Process) Note(text string) { p.tail.add(text) }

// Exit is how a process has ended.
type Exit struct {
	// Err says why, and has the end of the standard error. It is never nil.
	Err error
	// Clean says that the process ended by itself, with the status 0.
	Clean bool
	// Unread is how many of the bytes that were written to it were never read.
	Unread int64
}

// endPatience is how long a process may take to exit, once its input or its output has ended.
const endPatience = time.Second

// End closes the process's input, gives it a moment to exit, kills it, and removes its folder.
func (p *Process) End() Exit {
	defer p.release()
	p.CloseInput()
	defer time.AfterFunc(endPatience, func() { p.Kill(errors.New("it closed its standard output")) }).Stop()
	<-p.exited
	defer time.AfterFunc(endPatience, func() { p.stderr.r.Close() }).Stop() // a daemon that it has started may hold the pipe
	<-p.drained
	unread, _ := io.Copy(io.Discard, p.stdin.r)

	p.mu.Lock()
	defer p.mu.Unlock()
	exit := Exit{Err: p.reason, Clean: p.reason == nil && p.cmd.ProcessState.Success(), Unread: unread}
	if exit.Err == nil {
		exit.Err = fmt.Errorf("it ended with %v", p.cmd.ProcessState)
	}
	exit.Err = fmt.Errorf("%s: %w%s", filepath.Base(p.cmd.Args[0]), exit.Err, p.tail.quote())
	return exit
}

// Backoff is the wait before a program that cannot run is started again. The zero Backoff is ready for use.
type Backoff struct{ last time.Duration }

// Next returns the next wait, which doubles up to five seconds.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, 100*time.Millisecond), 5*time.Second)
	return b.last
}

// Excerpt quotes the start of some output, for a message.
func Excerpt(output []byte) string {
	const most = 200
	if len(output) > most {
		return fmt.Sprintf("%q…", output[:most])
	}
	return fmt.Sprintf("%q", output)
}
