package shell

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// A session reads no further while this much awaits Next.
const maxReady, maxReadyBytes = 1024, 1 << 20

// session is the life of one child. One goroutine talks with it, and leaves its messages for Next.
type session struct {
	*spout
	process *child.Process
	ended   chan struct{}
	// quiet ends when a stop has had the child's last messages, or has waited long enough for them.
	quiet   context.Context
	quieten context.CancelFunc

	mu         sync.Mutex
	changed    sync.Cond
	ready      []topology.Message
	readyBytes int
	// unacked has the child's own ids of its messages, by ref, and acks those that it has yet to hear of.
	unacked map[uint64]value.Value
	acks    []value.Value
	// wanted says that Next is waiting.
	wanted, stopping, closing bool
	exit                      *child.Exit
}

func (s *spout) startSession(process *child.Process) *session {
	n := &session{spout: s, process: process, ended: make(chan struct{}), unacked: map[uint64]value.Value{}}
	n.changed.L = &n.mu
	n.quiet, n.quieten = context.WithCancel(context.Background())
	go n.run() // close waits for it, unless Next has seen it end
	return n
}

func (s *session) run() {
	defer close(s.ended)
	defer s.quieten()
	converse := s.readLines
	if s.config.Protocol == child.Multilang {
		converse = newStorm(s).converse
	}
	if err := converse(); !errors.Is(err, io.EOF) {
		s.process.Kill(err)
	}
	exit := s.process.End()
	s.update(func() { s.exit = &exit })
}

// update makes a change, and tells those who wait for one.
func (s *session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

// put leaves a message for Next, and waits while too many are there. id is the child's own for it, or null.
func (s *session) put(row topology.Row, id value.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := topology.Message{Ref: s.refs.Add(1), Stream: row.Stream, Fields: row.Fields, To: row.To, Err: row.Err}
	if !id.IsNull() {
		s.unacked[m.Ref] = id.Clone()
	}
	if s.closing {
		return
	}
	s.ready, s.readyBytes = append(s.ready, m), s.readyBytes+m.Fields.Size()
	if len(s.ready) == 1 {
		s.changed.Broadcast()
	}
	for (len(s.ready) >= maxReady || s.readyBytes >= maxReadyBytes) && !s.closing {
		s.changed.Wait()
	}
}

// take waits for messages until ctx ends. Without any, it returns how the child has ended, if it has.
func (s *session) take(ctx context.Context, buf []topology.Message) (int, *child.Exit) {
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	for len(s.ready) == 0 && s.exit == nil && ctx.Err() == nil {
		if !s.wanted {
			s.wanted = true
			s.changed.Broadcast()
		}
		s.changed.Wait()
	}
	n := copy(buf, s.ready)
	for _, m := range s.ready[:n] {
		s.readyBytes -= m.Fields.Size()
	}
	clear(s.ready[:n])
	s.ready, s.wanted = s.ready[n:], false
	return n, s.exit
}

// stop has the child give no more messages. The context ends when it has given its last.
func (s *session) stop() context.Context {
	s.update(func() {
		if !s.stopping && s.config.Protocol == child.JSONLines {
			s.process.Interrupt()
		}
		if !s.stopping {
			time.AfterFunc(stopPatience, s.quieten)
		}
		s.stopping = true
	})
	return s.quiet
}

// acknowledge passes over the refs of an earlier child, since this one may use the same ids for other messages.
func (s *session) acknowledge(refs []uint64) {
	s.update(func() {
		for _, ref := range refs {
			if id, found := s.unacked[ref]; found {
				delete(s.unacked, ref)
				s.acks = append(s.acks, id)
			}
		}
	})
}

func (s *session) close() {
	s.stop()
	s.update(func() { s.closing = true })
	<-s.ended
}
