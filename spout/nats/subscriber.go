package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	client "github.com/nats-io/nats.go"

	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
)

// subscriber is the spout without JetStream. The server keeps nothing for it, so it has nothing to acknowledge.
type subscriber struct {
	config Config
	link   *nats.Link
	task   *topology.Task

	subscription *client.Subscription
	catchingUp   bool
	refs         uint64
}

// Volatile implements [topology.Volatile].
func (*subscriber) Volatile() bool { return true }

func (s *subscriber) subscribe() error {
	conn, err := s.link.Conn()
	if err != nil || s.subscription.IsValid() {
		return err
	}
	if s.subscription, err = conn.SubscribeSync(s.config.Subject); err == nil {
		err = conn.FlushTimeout(patience)
	}
	if err != nil {
		return topology.Unavailable(err)
	}
	return nil
}

// Next implements [topology.Spout].
func (s *subscriber) Next(ctx context.Context, buf []topology.Message) (int, error) {
	for {
		if n := s.take(ctx, buf); n > 0 || ctx.Err() != nil {
			return n, errIfNone(ctx, n)
		}
		if err := s.subscribe(); err != nil {
			return 0, err
		}
		s.task.Report.Healthy()
		if s.catchingUp { // a subject has no backlog
			s.catchingUp = false
			return 0, caughtUp(s.task)
		}
		// The wait has an end, so that a lost connection is noticed.
		waiting, cancel := context.WithTimeout(ctx, pollEvery)
		m, err := s.subscription.NextMsgWithContext(waiting)
		cancel()
		switch {
		case err == nil:
			buf[0] = s.message(m)
			return 1 + s.take(ctx, buf[1:]), nil
		case errors.Is(err, client.ErrPermissionViolation):
			return 0, topology.Unavailable(fmt.Errorf("subject %q: %w", s.config.Subject, err))
		}
	}
}

// take gives the messages that have arrived. At a stop it first lets no more come.
func (s *subscriber) take(ctx context.Context, buf []topology.Message) (n int) {
	if !s.subscription.IsValid() {
		return 0
	}
	if ctx.Err() != nil && !s.subscription.IsDraining() {
		_ = s.subscription.Drain() // which fails only if the connection is closed
	}
	for size := 0; n < len(buf) && size < batchBytes; n++ {
		if pending, _, _ := s.subscription.Pending(); pending <= 0 {
			break
		}
		m, err := s.subscription.NextMsg(time.Millisecond)
		if err != nil { // the link logs that messages were dropped
			break
		}
		buf[n], size = s.message(m), size+len(m.Data)
	}
	return n
}

func (s *subscriber) message(m *client.Msg) topology.Message {
	s.refs++
	fields, err := s.config.decode(m.Subject, m.Header, m.Data)
	return topology.Message{Ref: s.refs, Time: s.task.Clock.Now().UnixMilli(), Traceparent: traceparent(m.Header), Fields: fields, Err: err}
}

// traceparent finds that header, which clients for NATS spell in either of two ways.
func traceparent(header client.Header) string {
	return cmp.Or(header.Get(topology.TraceHeader), header.Get("Traceparent"))
}

// Ack implements [topology.Spout].
func (*subscriber) Ack(context.Context, []uint64) error { return nil }

// Close implements [topology.Spout].
func (s *subscriber) Close() error { return s.link.Close() }

func errIfNone(ctx context.Context, n int) error {
	if n > 0 {
		return nil
	}
	return ctx.Err()
}

// caughtUp is what Next returns when it has given the backlog that its task asked about.
func caughtUp(task *topology.Task) error {
	if task.UntilCaughtUp {
		return io.EOF
	}
	return topology.ErrCaughtUp
}
