package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/topology"
)

// The consumer's metadata has these. The first is random, and so is new whenever the consumer is.
const (
	trackKey  = "gale.track"
	rewindKey = "gale.rewind"
)

// recallTime is how long a server is given to act on a shorter ack_wait. It looks after 100 ms.
const recallTime = 300 * time.Millisecond

// findStream returns the one stream that keeps the subject.
func (s *spout) findStream(ctx context.Context, js jetstream.JetStream) (jetstream.Stream, error) {
	var names []string
	listing := js.StreamNames(ctx, jetstream.WithStreamListSubject(s.config.Subject))
	for name := range listing.Name() {
		names = append(names, name)
	}
	switch {
	case listing.Err() != nil:
		return nil, fmt.Errorf("asking JetStream for its stream: %w", listing.Err())
	case len(names) == 0:
		return nil, errors.New("no JetStream stream keeps it; add one, or set jetstream: false to hear only what is published from now on")
	case len(names) > 1:
		return nil, fmt.Errorf("the streams %q each keep a part of it; use a spout for each", names)
	}
	return js.Stream(ctx, names[0])
}

// attach makes the durable consumer, or brings it in line with the settings and a pending rewind.
func (s *spout) attach(ctx context.Context, stream jetstream.Stream) (jetstream.Consumer, error) {
	name, config := s.config.consumerOf(s.task.Topology, s.task.Component), s.newConsumer()
	switch existing, err := stream.Consumer(ctx, name); {
	case errors.Is(err, jetstream.ErrConsumerNotFound):
	case err != nil:
		return nil, err
	case existing.CachedInfo().Config.Metadata[trackKey] == "":
		return nil, fmt.Errorf("consumer %q belongs to another program; give this spout another with consumer", name)
	case s.rewind.Done != nil && existing.CachedInfo().Config.Metadata[rewindKey] != config.Metadata[rewindKey]:
		if err := stream.DeleteConsumer(ctx, name); err != nil {
			return nil, err
		}
	default:
		config = existing.CachedInfo().Config
		if existing.CachedInfo().NumAckPending > 0 {
			if err := recall(ctx, stream, config); err != nil {
				return nil, err
			}
		}
	}
	config.Durable, config.FilterSubject, config.AckWait, config.MaxAckPending = name, s.config.Subject, s.config.AckWait, s.task.MaxPending
	consumer, err := stream.CreateOrUpdateConsumer(ctx, config)
	if err == nil && s.rewind.Done != nil {
		if err = s.rewind.Done(ctx); err == nil {
			s.rewind.Done = nil
		}
	}
	return consumer, err
}

// newConsumer returns what cannot change once a consumer is made.
func (s *spout) newConsumer() jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{
		AckPolicy: jetstream.AckExplicitPolicy,
		Metadata:  map[string]string{trackKey: topology.NewID().String(), rewindKey: s.rewind.ID.String()},
	}
	switch latest := s.config.Start == "latest"; {
	case s.rewind.Done != nil && !s.rewind.To.IsZero():
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &s.rewind.To
	case s.rewind.Done != nil:
	case latest && (s.task.Waits || s.task.WaitsForRows):
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &s.opened
	case latest:
		config.DeliverPolicy = jetstream.DeliverNewPolicy
	}
	return config
}

// recall lets the wait run out for all that an earlier session left unacknowledged. The server then gives
// those messages at once, and not after ack_wait.
func recall(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig) error {
	config.AckWait = recallTime / 6
	if _, err := stream.UpdateConsumer(ctx, config); err != nil {
		return err
	}
	select {
	case <-time.After(recallTime):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
