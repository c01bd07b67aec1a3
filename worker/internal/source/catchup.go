package source

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/galestream/gale/topology"
)

// quietEnough is how long a spout that does not tell must give nothing, to count as caught up.
const quietEnough = time.Second

// next is the Next of a spout.
type next func(context.Context, []topology.Message) (int, error)

// catchUp finds out, for a table that waits for a spout's rows, which of a task's messages
// its source held at the start. It is safe for concurrent use.
type catchUp struct {
	task *Spout

	mu sync.Mutex
	// backlog is how many messages those are, once that is known.
	backlog uint64
	known   bool
	// quietSince is when the spout began to give nothing, or zero.
	quietSince time.Time
}

// watch returns a Next that notes where the backlog ends, and keeps [topology.ErrCaughtUp] to itself.
func (c *catchUp) watch(read next) next {
	return func(ctx context.Context, buf []topology.Message) (int, error) {
		for {
			c.mu.Lock()
			if c.quietSince.IsZero() {
				c.quietSince = time.Now()
			}
			c.mu.Unlock()
			n, err := read(ctx, buf)
			c.note(n, err)
			if !errors.Is(err, topology.ErrCaughtUp) {
				return n, err
			}
			if n > 0 {
				return n, nil
			}
		}
	}
}

// note takes the result of a Next, whose messages the pump has yet to count.
func (c *catchUp) note(n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > 0 || err != nil {
		c.quietSince = time.Time{}
	}
	if !c.known && (errors.Is(err, topology.ErrCaughtUp) || isEnd(err)) {
		taken, _ := c.task.pump.Offsets()
		c.backlog, c.known = taken+uint64(n), true
	}
}

// done reports whether all of the backlog is committed.
func (c *catchUp) done() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.task
	taken, committed := s.pump.Offsets()
	if !c.known && !s.c.Spout.Info.TellsCaughtUp && !c.quietSince.IsZero() && time.Since(c.quietSince) >= quietEnough && s.answered() {
		c.backlog, c.known = taken, true
	}
	return c.known && committed >= c.backlog
}

// leftoverFirst returns the Next of a stored queue that tells when it has given what it had.
func leftoverFirst(q topology.Queue) next {
	read := q.Leftover
	return func(ctx context.Context, buf []topology.Message) (int, error) {
		n, err := read(ctx, buf)
		if errors.Is(err, io.EOF) {
			read, err = q.Next, topology.ErrCaughtUp
		}
		return n, err
	}
}
