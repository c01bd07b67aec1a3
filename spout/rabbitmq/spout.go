package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
)

// closeLimit is how long Close waits for the broker and the store.
const closeLimit = 5 * time.Second

// spout is the side that the engine calls. Deliveries are received, and parked, by
// a session's goroutines, because the engine may not call Next for hours.
type spout struct {
	config Config
	broker *rabbitmq.Broker
	task   *topology.Task

	// closing ends when Close is called, and abandoned once it has waited enough.
	closing, abandoned  context.Context
	beginClose, abandon context.CancelFunc
	sessions            sync.WaitGroup
	// arrival wakes Next, and attention wakes the session.
	arrival, attention beat.Signal

	leftoverRead bool // Next's alone

	mu       sync.Mutex
	ledger   ledger
	window   window
	draining bool
	// catchingUp says that Next is to end, or to tell, when the queue's backlog is read.
	catchingUp bool
	connected  bool     // a session is starting or running
	session    *session // nil until its channel is open
	failure    error    // why the last session ended, until that is reported
}

func newSpout(config Config, broker *rabbitmq.Broker, task *topology.Task) *spout {
	s := &spout{
		config: config, broker: broker, task: task,
		arrival: make(beat.Signal, 1), attention: make(beat.Signal, 1),
		ledger: newLedger(), window: window{maxPending: task.MaxPending, budget: taskBytes},
		catchingUp: task.UntilCaughtUp || task.TellCaughtUp,
	}
	s.closing, s.beginClose = context.WithCancel(context.Background())
	s.abandoned, s.abandon = context.WithCancel(context.Background())
	return s
}

// Next implements [topology.Spout].
func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	if !s.leftoverRead {
		n, err := s.task.Queue.Leftover(ctx, buf)
		if !errors.Is(err, io.EOF) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.ledger.leftover(buf[:n])
			return n, err
		}
		s.leftoverRead = true
	}
	for {
		if n, err := s.take(ctx, buf); n > 0 || err != nil {
			return n, err
		}
		select {
		case <-s.arrival:
		case <-ctx.Done():
		}
	}
}

func (s *spout) take(ctx context.Context, buf []topology.Message) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if draining := ctx.Err() != nil; draining != s.draining {
		s.draining = draining
		s.attention.Raise()
	}
	switch n := s.ledger.handOver(buf, s.draining); {
	case n > 0:
		return n, nil
	case s.draining:
		return 0, ctx.Err()
	case s.failure != nil:
		err := s.failure
		s.failure = nil
		return 0, topology.Unavailable(err)
	case s.session != nil && s.session.caughtUp && s.task.UntilCaughtUp:
		return 0, io.EOF
	case s.session != nil && s.session.caughtUp:
		s.catchingUp, s.session.caughtUp = false, false
		s.attention.Raise()
		return 0, topology.ErrCaughtUp
	case !s.connected:
		s.connected = true
		s.sessions.Go(s.runSession)
	}
	return 0, nil
}

func (s *spout) runSession() {
	err := s.serve()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.channelLost()
	s.window.prefetch, s.window.probing = 0, false
	s.connected, s.session = false, nil
	if err != nil {
		s.failure = fmt.Errorf("queue %q: %w", s.config.Queue, rabbitmq.Explain(err))
	}
	s.arrival.Raise()
}

// Ack implements [topology.Spout]. A lost connection is not its error: there is
// nothing to try again, and Next reports it.
func (s *spout) Ack(ctx context.Context, refs []uint64) error {
	s.mu.Lock()
	for _, ref := range refs {
		s.ledger.finish(ref)
	}
	session := s.session
	if session != nil && session.misfits() {
		s.attention.Raise()
	}
	s.mu.Unlock()
	if session != nil {
		session.sendAcksDue(0)
	}
	return s.ackStored(ctx)
}

// ackStored tells the stored queue of its finished messages.
func (s *spout) ackStored(ctx context.Context) error {
	s.mu.Lock()
	refs := s.ledger.doneStored
	s.ledger.doneStored = nil
	s.mu.Unlock()
	if len(refs) == 0 {
		return nil
	}
	if err := s.task.Queue.Ack(ctx, refs); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ledger.doneStored = append(s.ledger.doneStored, refs...)
		return fmt.Errorf("removing finished messages from the store: %w", err)
	}
	return nil
}

// Close implements [topology.Spout]. It returns an error if finished messages may
// be delivered again.
func (s *spout) Close() error {
	defer s.abandon()
	defer time.AfterFunc(closeLimit, s.abandon).Stop()
	s.beginClose()
	s.sessions.Wait()
	var unconfirmed error
	if errors.Is(s.failure, errUnconfirmed) {
		unconfirmed, s.failure = s.failure, nil
	}
	// A silent broker may have used up the time, which must not cost the store its acks.
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	return errors.Join(unconfirmed, s.ackStored(ctx))
}
