package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/topology/beat"
)

// writeLimit cuts a connection whose broker has stopped reading.
const writeLimit = 15 * time.Second

var (
	errCancelled   = errors.New("the broker cancelled the consumer, as it does when the queue is deleted or its node is lost")
	errUnconfirmed = errors.New("the broker did not confirm the last acknowledgements, so it may deliver those messages again")
)

// session is the life of one connection and its channel. One goroutine makes all
// of its requests.
type session struct {
	*spout
	conn   *rabbitmq.Conn
	ch     *amqp.Channel
	closed chan *amqp.Error

	// consumer is a placeholder, or nil, while there is no room and in a drain.
	consumer *consumer
	witness  *consumer // nil unless it is beside consumer
	// The deliveries of these two have the tags above after.
	after     uint64
	witnessed beat.Signal
	receivers sync.WaitGroup
	resumeAt  time.Time // no consumer starts earlier
	// storeRetryAt is set while the store fails.
	storeRetryAt time.Time

	// wire keeps acks in the order in which they were worked out, since a single
	// ack that follows a cumulative one for the same tag closes the channel. It is
	// taken before mu.
	wire sync.Mutex
	// acked says that some ack was sent.
	acked atomic.Bool

	// The spout's mu guards the rest.
	open    tags
	lastTag uint64
	// turn is signalled when lastTag rises.
	turn     sync.Cond
	standing standing
	// prioritized says that the consumer takes messages ahead of others.
	prioritized bool
	// straggling says that a timer will send the acks that were left to wait.
	straggling bool
	// holding keeps acks back, and with them further deliveries.
	holding bool
	// overflowed says that memory is full. It lasts as long as the consumer, so that
	// nothing overtakes what is given back.
	overflowed bool
	// surplus is the deliveries that found no room in memory, to be given back.
	surplus     []uint64
	lastRefused uint64
	// caughtUp says that the backlog is received, and no consumer starts while it is set.
	caughtUp bool
}

// serve runs a session until it fails or the spout is closed.
func (s *spout) serve() error {
	conn, err := s.broker.Dial(s.closing, s.task)
	if err != nil {
		return err
	}
	session := &session{spout: s, conn: conn, witnessed: make(beat.Signal, 1), turn: sync.Cond{L: &s.mu}}
	session.standing.quorum = s.config.Declare != nil && s.config.Declare.Type == amqp.QueueTypeQuorum
	defer session.receivers.Wait()
	defer conn.Hangup()
	defer context.AfterFunc(s.abandoned, conn.Cut)()

	if session.ch, err = conn.Channel(); err != nil {
		return err
	}
	session.closed = session.ch.NotifyClose(make(chan *amqp.Error, 1))
	if err := s.config.prepare(session.ch); err != nil {
		return err
	}
	s.mu.Lock()
	s.session = session
	s.mu.Unlock()

	err = session.run()
	if s.closing.Err() == nil {
		return session.reason(err)
	}
	if err := session.finish(); err != nil && session.acked.Load() {
		return fmt.Errorf("%w: %w", errUnconfirmed, rabbitmq.Explain(session.reason(err)))
	}
	return nil
}

func (s *session) run() error {
	period := min(s.config.ParkAfter/4, lagInterval)
	tick := s.beat(period)
	if err := s.regulate(); err != nil {
		return err
	}
	s.task.Report.Healthy()
	var look <-chan time.Time
	if s.task.UntilCaughtUp || s.task.TellCaughtUp {
		// The first look waits too, for what an earlier connection held to be requeued.
		look = time.Tick(requeueTime)
	}
	for {
		var cancelled <-chan struct{}
		if s.consumer != nil {
			cancelled = s.consumer.ended
		}
		select {
		case <-s.closing.Done():
			return nil
		case err, ok := <-s.closed:
			if !ok {
				return amqp.ErrClosed
			}
			return lost(err)
		case <-cancelled:
			return errCancelled
		case <-look:
			if err := s.catchUp(); err != nil {
				return err
			}
		case <-tick:
			tick = s.beat(period)
		case <-s.attention:
		}
		if err := s.park(); err != nil {
			return err
		}
		if err := s.regulate(); err != nil {
			return err
		}
	}
}

// reason prefers why the channel closed to err, which is then only a consequence.
func (s *session) reason(err error) error {
	select {
	case cause, ok := <-s.closed:
		if ok {
			return lost(cause)
		}
	default:
	}
	return err
}

func lost(cause *amqp.Error) error {
	if cause.Server {
		return cause
	}
	return fmt.Errorf("the connection was lost: %w", rabbitmq.Explain(cause))
}

// finish closes the channel once the queue has every ack.
func (s *session) finish() error {
	if err := s.stop(true); err != nil {
		return err
	}
	if err := s.parkLast(); err != nil {
		return err
	}
	if s.acked.Load() {
		// The broker's channel buffers acks for a busy quorum queue, and drops them if it closes.
		// A new consumer is the one harmless request that the queue answers in turn, by when the
		// buffer is emptied. What it gets is parked or requeued like the rest.
		last, err := s.subscribe(placeholder, 1, 0)
		if err != nil {
			return err
		}
		s.consumer = last
		if err := s.parkLast(); err != nil {
			return err
		}
	}
	s.wire.Lock()
	defer s.wire.Unlock()
	return s.ch.Close()
}
