package nats

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	client "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	// roundBytes ends a batch early, so that large messages are not all made at once.
	roundBytes = 8 << 20
	// patience is how long the server may take to say that it has read a batch.
	patience = 10 * time.Second
)

type bolt struct {
	*nats.Link
	config Config
	task   *topology.Task
}

// Execute implements [topology.Bolt].
func (b *bolt) Execute(ctx context.Context, batch *topology.Batch) error {
	conn, err := b.Conn()
	switch {
	case err != nil:
		return err
	case b.config.Request:
		b.request(ctx, conn, batch)
	case b.config.stores():
		return b.store(ctx, conn, batch)
	default:
		b.publish(ctx, conn, batch)
	}
	return nil
}

// send makes each tuple's message and gives it to f, until one is to be tried again. It returns which tuples were sent.
func (b *bolt) send(ctx context.Context, batch *topology.Batch, f func(*client.Msg) error) (sent []int) {
	size := 0
	for i, t := range batch.All() {
		m, err := b.config.message(ctx, t)
		if err == nil {
			// The names keep a stream from taking two bolts' messages for one tuple as a repeat.
			m.Header.Set(jetstream.MsgIDHeader, t.ID.String()+"/"+b.task.Topology+"/"+b.task.Component)
			if parent := t.Traceparent(); parent != "" {
				m.Header.Del("Traceparent")
				m.Header.Set(topology.TraceHeader, parent)
			}
			size += len(m.Data)
			err = b.explain(m.Subject, f(m))
		}
		if err == nil {
			sent = append(sent, i)
		} else {
			batch.Fail(i, err)
		}
		if b.config.Request || size >= roundBytes || err != nil && topology.Classify(err).Kind != topology.KindPermanent {
			break
		}
	}
	return sent
}

// store publishes a batch, and waits until a stream has each message.
func (b *bolt) store(ctx context.Context, conn *client.Conn, batch *topology.Batch) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	defer js.CleanupPublisher()
	var futures []jetstream.PubAckFuture
	sent := b.send(ctx, batch, func(m *client.Msg) error {
		future, err := js.PublishMsgAsync(m, jetstream.WithRetryAttempts(0)) // a retry could pass a later message
		if err == nil {
			futures = append(futures, future)
		}
		return err
	})
	select {
	case <-js.PublishAsyncComplete():
	case <-ctx.Done():
	}
	for n, future := range futures {
		select {
		case <-future.Ok():
			continue
		case err = <-future.Err():
		default:
			err = errors.Join(errors.New("no stream confirmed the message in time"), conn.LastError())
		}
		batch.Fail(sent[n], b.explain(future.Msg().Subject, err))
	}
	return nil
}

// publish sends a batch, and waits until the server has read it.
func (b *bolt) publish(ctx context.Context, conn *client.Conn, batch *topology.Batch) {
	before, reconnects := conn.LastError(), conn.Stats().Reconnects
	sent := b.send(ctx, batch, conn.PublishMsg)
	err := conn.FlushTimeout(patience)
	if conn.Stats().Reconnects != reconnects {
		err = client.ErrDisconnected
	}
	// The server tells of a subject that is not allowed before it answers the flush.
	if refusal := conn.LastError(); err == nil && !errors.Is(refusal, before) {
		err = refusal
	}
	if err != nil {
		for _, i := range sent {
			batch.Fail(i, &topology.Failure{Kind: topology.KindUnavailable, Err: err, MayHaveActed: true})
		}
	}
}

// request sends only the first tuple's message, so that it has the whole timeout, and emits the reply.
func (b *bolt) request(ctx context.Context, conn *client.Conn, batch *topology.Batch) {
	var reply *client.Msg
	sent := b.send(ctx, batch, func(m *client.Msg) (err error) {
		reply, err = conn.RequestMsgWithContext(ctx, m)
		return err
	})
	for _, i := range sent {
		body, err := b.config.Format.Decode(reply.Data)
		switch code := reply.Header.Get(micro.ErrorCodeHeader); {
		case code != "":
			err = fmt.Errorf("the service answered with the error %s: %s", code, reply.Header.Get(micro.ErrorHeader))
			if strings.HasPrefix(code, "5") {
				err = topology.Retry(err)
			}
			batch.Fail(i, err)
		case len(reply.Data) == 0 && err != nil:
			batch.Emit(i, topology.DefaultStream, replied(value.Null, reply.Header))
		case err != nil:
			batch.Fail(i, fmt.Errorf("the reply: %w", err))
		default:
			batch.Emit(i, topology.DefaultStream, replied(body, reply.Header))
		}
	}
}

// explain says what a failure to send means for the tuple. It returns nil for nil.
func (b *bolt) explain(subject string, err error) error {
	if err == nil {
		return nil
	}
	_, fixed := b.config.Subject.Constant()
	failure := &topology.Failure{Kind: topology.KindUnavailable, Doubtful: !fixed}
	var refusal *jetstream.APIError
	switch {
	case errors.Is(err, client.ErrMaxPayload), errors.As(err, &refusal) && refusal.Code == http.StatusBadRequest:
		failure.Kind, failure.Doubtful = topology.KindPermanent, false
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		err = errors.New("no JetStream stream keeps it; add one, or set jetstream: false to reach only those who listen now")
	case errors.Is(err, client.ErrNoResponders):
		err = errors.New("no service answers it")
	default:
		failure.MayHaveActed, failure.Doubtful = true, !fixed || b.config.Request
	}
	failure.Err = fmt.Errorf("subject %q: %w", subject, err)
	return failure
}
