package nats

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	client "github.com/nats-io/nats.go"

	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
)

// spout reads a durable consumer. It runs one session after another, each when Next finds none.
type spout struct {
	config Config
	link   *nats.Link
	task   *topology.Task
	opened time.Time
	rewind topology.Rewind // the running session's alone

	closing  context.Context
	close    context.CancelFunc
	sessions sync.WaitGroup
	// arrival wakes Next.
	arrival beat.Signal

	mu     sync.Mutex
	ledger ledger
	// catchingUp says that Next is to end, or to tell, when the backlog is read.
	catchingUp bool
	serving    bool
	failure    error // why the last session ended, until that is reported
}

func newSpout(config Config, link *nats.Link, task *topology.Task) *spout {
	s := &spout{
		config: config, link: link, task: task, opened: time.Now(), rewind: task.Rewind,
		arrival: make(beat.Signal, 1), catchingUp: task.UntilCaughtUp || task.TellCaughtUp,
	}
	s.closing, s.close = context.WithCancel(context.Background())
	return s
}

// Next implements [topology.Spout].
func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	for ctx.Err() == nil {
		taken, err := s.take(buf)
		for i, d := range taken {
			buf[i].Fields, buf[i].Err = s.config.decode(d.Subject(), d.Headers(), d.Data())
			taken[i] = delivery{}
		}
		if len(taken) > 0 || err != nil {
			return len(taken), err
		}
		select {
		case <-s.arrival:
		case <-ctx.Done():
		}
	}
	return 0, ctx.Err()
}

// take returns the next deliveries, and puts their messages in buf without their fields.
func (s *spout) take(buf []topology.Message) ([]delivery, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.ledger
	switch {
	case !l.gathering && s.catchingUp && l.caughtUp():
		s.catchingUp = false
		return nil, caughtUp(s.task)
	case !l.gathering && len(l.waiting) > 0:
		n := 0
		for size := 0; n < min(len(buf), len(l.waiting)) && size < batchBytes; n++ {
			buf[n], size = l.message(l.waiting[n]), size+len(l.waiting[n].Data())
		}
		taken := l.waiting[:n]
		l.waiting = l.waiting[n:]
		return taken, nil
	case s.failure != nil:
		err := s.failure
		s.failure = nil
		return nil, topology.Unavailable(fmt.Errorf("subject %q: %w", s.config.Subject, err))
	case !s.serving:
		s.serving = true
		s.sessions.Go(s.runSession)
	}
	return nil, nil
}

func (s *spout) runSession() {
	err := s.serve(s.closing)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving, s.failure = false, err
	s.arrival.Raise()
}

// Ack implements [topology.Spout]. The server takes acknowledgements in order, so its answer to the last confirms all.
func (s *spout) Ack(ctx context.Context, refs []uint64) error {
	s.mu.Lock()
	replies := s.ledger.finish(refs, time.Now())
	s.mu.Unlock()
	if len(replies) == 0 {
		return nil
	}
	conn, err := s.link.Conn()
	last := len(replies) - 1
	for i := 0; i < last && err == nil; i++ {
		err = conn.Publish(replies[i], nil)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err = conn.RequestWithContext(ctx, replies[last], nil)
	}
	// Without a responder the consumer is gone or moving. A session finds that out, and acknowledges what then comes again.
	if err != nil && !errors.Is(err, client.ErrNoResponders) {
		return topology.Unavailable(fmt.Errorf("acknowledging to NATS: %w", err))
	}
	return nil
}

// Tracks implements [topology.Tracked].
func (s *spout) Tracks() ([]topology.Track, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ledger.track.ID == 0 {
		return nil, false
	}
	return []topology.Track{s.ledger.track}, true
}

// Close implements [topology.Spout].
func (s *spout) Close() error {
	s.close()
	s.sessions.Wait()
	return s.link.Close()
}
