package nats

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/topology/beat"
)

const (
	// patience is how long the server may take to answer.
	patience = 5 * time.Second
	// pollEvery is how often the consumer's state is read.
	pollEvery = time.Second
)

// session is one unbroken run of deliveries. It has its own goroutine, because the server must
// hear of the held messages although the engine may not call Next for hours.
type session struct {
	*spout
	conn     *client.Conn
	consumer jetstream.Consumer
	// end ends the session with a reason.
	end context.CancelCauseFunc
	// delivered is the consumer's count of deliveries as of the last that arrived. The spout's lock guards it.
	delivered uint64
	// gap says that one did not arrive.
	gap bool
	// quiet says that the server had no more after some delivery.
	quiet beat.Signal
}

// serve runs a session until it fails or the spout is closed.
func (s *spout) serve(ctx context.Context) error {
	conn, err := s.link.Conn()
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	current := &session{spout: s, conn: conn, end: end, quiet: make(beat.Signal, 1)}
	reconnects := conn.Stats().Reconnects
	if err := current.begin(ctx); err != nil {
		return err
	}
	consuming, err := current.consumer.Consume(current.receive, jetstream.PullMaxMessages(s.task.MaxPending))
	if err != nil {
		return err
	}
	defer func() {
		consuming.Stop()
		<-consuming.Closed()
	}()
	polls, reminders := time.NewTicker(pollEvery), time.NewTicker(s.config.AckWait/3)
	defer polls.Stop()
	defer reminders.Stop()
	err = current.gather(ctx)
	for err == nil {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-reminders.C:
			err = current.remind()
		case <-current.quiet:
			err = current.poll(ctx)
		case <-polls.C:
			if !conn.IsConnected() || conn.Stats().Reconnects != reconnects {
				return errors.New("the connection to NATS was lost")
			}
			err = current.poll(ctx)
		}
	}
	return err
}

func (s *session) begin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	js, err := jetstream.New(s.conn)
	if err != nil {
		return err
	}
	stream, err := s.findStream(ctx, js)
	if err != nil {
		return err
	}
	if s.consumer, err = s.attach(ctx, stream); err != nil {
		return err
	}
	s.mu.Lock()
	s.delivered = s.consumer.CachedInfo().Delivered.Consumer
	s.ledger.follow(s.consumer.CachedInfo(), stream.CachedInfo().State.LastSeq)
	s.mu.Unlock()
	s.task.Report.Healthy()
	return nil
}

// gather waits for what earlier sessions left unacknowledged. If that stops coming, the next session recalls it again.
func (s *session) gather(ctx context.Context) error {
	const pause = 20 * time.Millisecond
	for last, lastAt := uint64(0), time.Now(); time.Since(lastAt) < pollEvery; beat.Sleep(ctx, pause) {
		if err := s.poll(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		s.mu.Lock()
		gathering, delivered := s.ledger.gathering, s.delivered
		s.mu.Unlock()
		if !gathering {
			return nil
		} else if delivered != last {
			last, lastAt = delivered, time.Now()
		}
	}
	return errors.New("the server has yet to give again what was not acknowledged")
}

// receive takes a delivery. After a gap it takes no more, so that the next session restores the order.
func (s *session) receive(m jetstream.Msg) {
	meta, err := m.Metadata()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gap = s.gap || err != nil || meta.Sequence.Consumer != s.delivered+1; s.gap {
		s.end(errors.New("a delivery was lost on the way, or went to another reader of the consumer"))
		return
	}
	s.delivered++
	if s.ledger.arrive(delivery{m, meta.Sequence.Stream, meta.Timestamp}) {
		_ = m.Ack() // if this is lost too, the message comes once more
	}
	if s.catchingUp && meta.NumPending == 0 {
		s.quiet.Raise()
	}
	s.arrival.Raise()
}

// remind tells the server that the held messages are still being worked on.
func (s *session) remind() error {
	s.mu.Lock()
	replies := slices.Collect(maps.Values(s.ledger.held))
	s.mu.Unlock()
	for _, reply := range replies {
		if err := s.conn.Publish(reply, []byte("+WPI")); err != nil {
			return err
		}
	}
	return nil
}

// poll reads how far the consumer has come.
func (s *session) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	asked := s.task.Clock.Now().UnixMilli()
	info, err := s.consumer.Info(ctx)
	if err != nil {
		return err
	}
	if s.task.Lag != nil {
		s.task.Lag(int64(info.NumPending) + int64(info.NumAckPending))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.observe(info, asked, info.Delivered.Consumer == s.delivered)
	s.arrival.Raise()
	return nil
}
