package kafka

import (
	"context"
	"errors"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// roundBytes ends a batch early, so that large records are not all made at once.
const roundBytes = 8 << 20

type bolt struct {
	config Config
	// turn is held by the one Execute that runs, and guards the rest.
	turn     chan struct{}
	codecs   *kafka.Codecs
	producer producer
	// stranded are the messages that had no answer when their tuples were failed.
	// Only the client can send them again without the risk of a duplicate, so a
	// tuple that comes back takes the outcome of its earlier message.
	stranded map[topology.ID][]*message
}

// Execute implements [topology.Bolt].
func (b *bolt) Execute(ctx context.Context, batch *topology.Batch) error {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return b.producer.cluster.Unavailable(ctx.Err())
	}
	// Nothing new may pass what is stranded, or pile up behind it.
	if err := b.producer.flush(ctx); err != nil {
		return err
	}
	// A tuple that became a dead letter meanwhile never comes back for its message.
	if len(b.stranded) > 8*maxBatch {
		clear(b.stranded)
	}
	if p := &b.producer; len(p.topics) > maxTopics {
		clear(p.topics)
		p.outdated = true
	}
	round := b.prepare(ctx, batch)
	b.producer.heard = batch.Heard(topology.DefaultStream)
	err := b.producer.send(ctx, round)
	for _, m := range round {
		switch {
		case m.waiting.Load():
			b.stranded[m.tuple] = append(b.stranded[m.tuple], m)
			unanswered := topology.Classify(err)
			unanswered.MayHaveActed = true
			batch.Fail(m.index, &unanswered)
		case m.err != nil:
			batch.Fail(m.index, b.producer.explain(ctx, m, err))
		default:
			b.emit(batch, m.index, m)
		}
	}
	return nil
}

func (b *bolt) emit(batch *topology.Batch, i int, m *message) {
	batch.EmitIfHeard(i, topology.DefaultStream, func() value.Value { return b.codecs.Written(&m.record, m.key, m.value) })
}

// prepare returns the messages to send.
func (b *bolt) prepare(ctx context.Context, batch *topology.Batch) []*message {
	round, bytes := make([]*message, 0, batch.Len()), 0
	_, fixedTopic := b.config.Topic.Constant()
	for i, t := range batch.All() {
		if m := b.writtenEarlier(t.ID); m != nil {
			b.emit(batch, i, m)
			continue
		}
		m, err := b.config.message(ctx, b.codecs, t)
		if err == nil {
			err = b.producer.admit(ctx, m, !fixedTopic)
		}
		if errors.Is(err, context.Canceled) {
			err = topology.Unavailable(err)
		}
		if err != nil {
			batch.Fail(i, err)
			if topology.Classify(err).Kind != topology.KindPermanent {
				break // or a later record with its key could pass it
			}
			continue
		}
		m.index, round = i, append(round, m)
		if bytes += m.size(); bytes >= roundBytes {
			break
		}
	}
	return round
}

// writtenEarlier returns a tuple's stranded message, if that got through after all.
func (b *bolt) writtenEarlier(id topology.ID) *message {
	earlier := b.stranded[id]
	if len(earlier) == 0 {
		return nil
	}
	b.stranded[id] = earlier[1:]
	if len(earlier) == 1 {
		delete(b.stranded, id)
	}
	if earlier[0].err != nil {
		return nil
	}
	return earlier[0]
}

// Close implements io.Closer.
func (b *bolt) Close() error {
	if b.producer.receipts != nil {
		b.producer.tidy()
	}
	b.producer.discardClients()
	b.producer.admin.Close()
	b.codecs.Close()
	return nil
}
