package shell

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
)

// stopPatience is how long a stop waits for the program: for its last messages, and then for it to hear of their fate.
const stopPatience = 2 * time.Second

// spout runs one child after another, each when Next finds none.
type spout struct {
	config   Config
	task     *topology.Task
	launcher *child.Launcher

	refs    atomic.Uint64
	session atomic.Pointer[session] // nil before the first
	// failed says that Next has returned why the session ended.
	failed bool
}

// Volatile implements [topology.Volatile]. A line that was read cannot be read again, nor can an emit without an id.
func (*spout) Volatile() bool { return true }

// Next implements [topology.Spout].
func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	current := s.session.Load()
	if current == nil || s.failed {
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		process, err := s.launcher.Start()
		if err != nil {
			return 0, topology.Unavailable(err)
		}
		current, s.failed = s.startSession(process), false
		s.session.Store(current)
	}
	n, exit := current.take(ctx, buf)
	if n == 0 && exit == nil && s.draining() {
		n, _ = current.take(current.stop(), buf)
	}
	switch {
	case n > 0:
		return n, nil
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case exit.Clean:
		return 0, io.EOF
	}
	s.failed = true
	return 0, topology.Unavailable(exit.Err)
}

func (s *spout) draining() bool {
	select {
	case <-s.task.Hurry:
		return true
	default:
		return false
	}
}

// Ack implements [topology.Spout]. The child hears of it in its next turn.
func (s *spout) Ack(_ context.Context, refs []uint64) error {
	s.session.Load().acknowledge(refs)
	return nil
}

// Close implements [topology.Spout].
func (s *spout) Close() error {
	if current := s.session.Load(); current != nil {
		defer time.AfterFunc(stopPatience, func() { current.process.Kill(errors.New("it did not stop")) }).Stop()
		current.close()
	}
	return nil
}
