package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
)

// patience is how long records may go unanswered before the cluster is asked if it is there.
const patience = time.Second

var compressions = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// producer sends messages. It is not safe for concurrent use.
type producer struct {
	cluster     *kafka.Cluster
	task        *topology.Task
	admin       *kgo.Client
	compression string
	// receipts is nil without exactly_once.
	receipts *receiptTopic
	// heard says that something reads what is emitted for the batch under way.
	heard bool

	// client keeps its batches within their topics' limits before compression, but a broker
	// counts after it. So a record that may be over its limit is sent by itself through
	// the client roomy, which leaves the verdict to the broker. Both clients are nil until
	// they are needed, and only one has messages at a time.
	client, roomy *kgo.Client
	// promises counts the waiting messages. The client's own count leaves out those that it fails at once.
	promises sync.WaitGroup
	topics   map[string]topic
	// limits has the batch size by topic, for the client's goroutines.
	limits sync.Map
	// outdated says that a topic is no longer as the client knows it. Making a client
	// forget one topic would upset its sequence numbers, so it is replaced.
	outdated bool
}

func (p *producer) discardClients() {
	for _, client := range []*kgo.Client{p.client, p.roomy} {
		if client != nil {
			client.Close()
		}
	}
	p.client, p.roomy, p.outdated = nil, nil, false
	p.limits.Clear()
}

// mostBytes is more than the record of any tuple.
const mostBytes = 2 * topology.MaxTupleBytes

// clientFor returns the client for a round that begins with m.
func (p *producer) clientFor(m *message) (_ *kgo.Client, err error) {
	if p.outdated {
		p.discardClients()
	}
	client, batchBytes := &p.client, kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
		if limit, ok := p.limits.Load(topic); ok && limit != 0 { // the topic of receipts has none
			return int32(min(max(limit.(int), 512), mostBytes))
		}
		return defaultLimit
	})
	if p.mayBeTooLarge(m) {
		client, batchBytes = &p.roomy, kgo.ProducerBatchMaxBytes(mostBytes)
	}
	if *client != nil {
		return *client, nil
	}
	options := []kgo.Opt{
		batchBytes, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.RecordPartitioner(partitioner{}), kgo.ProducerBatchCompression(compressions[p.compression]),
		// A refused batch fails all that is buffered behind it. Nothing leaves
		// before the whole round is buffered, so no record passes a failed one.
		kgo.ManualFlushing(),
	}
	if p.receipts != nil {
		// Only one client can have the transactional id. Taking it undoes a fence, so the receipts are loaded again.
		p.discardClients()
		p.task.Receipts.Doubt()
		options = append(options, p.receipts.transactional()...)
	}
	*client, err = p.cluster.Client(p.task, options...)
	return *client, err
}

// mayBeTooLarge allows for the most that a batch and its headers add to a record.
func (p *producer) mayBeTooLarge(m *message) bool {
	return m.size()+128+10*len(m.record.Headers) > p.topics[m.record.Topic].limit
}

// send writes admitted messages in order, once the client has nothing else. Only
// with an error may some still be waiting.
func (p *producer) send(ctx context.Context, round []*message) error {
	if len(round) == 0 {
		return nil
	}
	if len(round) > 1 && slices.ContainsFunc(round, p.mayBeTooLarge) {
		return p.sendInHalves(ctx, round)
	}
	client, err := p.clientFor(round[0])
	if err != nil {
		for _, m := range round {
			m.err = err
		}
		return p.cluster.Unavailable(err)
	}
	write := p.produce
	if p.receipts != nil {
		write = p.transact
	}
	if err := write(ctx, client, round); err != nil || len(round) == 1 {
		return err
	}
	return p.sendInHalves(ctx, slices.DeleteFunc(slices.Clone(round), func(m *message) bool { return !refused(m.err) }))
}

// produce gives the client a round, and waits for each message's outcome.
func (p *producer) produce(ctx context.Context, client *kgo.Client, round []*message) error {
	// What has not left when this ends is never sent.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for i, m := range round {
		if topic := m.record.Topic; i == 0 || topic != round[i-1].record.Topic {
			p.limits.Store(topic, p.topics[topic].limit)
		}
		m.record.Partition, m.record.Context = m.partition, nil
		m.waiting.Store(true)
		p.promises.Add(1)
		client.Produce(ctx, &m.record, func(_ *kgo.Record, err error) {
			m.err = err
			m.waiting.Store(false)
			p.promises.Done()
		})
	}
	return p.flush(ctx)
}

// sendInHalves sets apart the records that a batch was refused for, or would be.
func (p *producer) sendInHalves(ctx context.Context, suspects []*message) error {
	for _, m := range suspects {
		m.err = errHeldBack
	}
	for half := range slices.Chunk(suspects, max((len(suspects)+1)/2, 1)) {
		if err := p.send(ctx, half); err != nil {
			return err
		}
		if slices.ContainsFunc(half, func(m *message) bool { return m.err != nil && !refused(m.err) }) {
			break
		}
	}
	return nil
}

var errHeldBack = errors.New("an earlier record has yet to be written")

// refused reports whether err is the fault of some record in the batch.
func refused(err error) bool {
	return err != nil && (tooLarge(err) || errors.Is(err, kerr.InvalidRecord) || errors.Is(err, kerr.InvalidTimestamp))
}

func tooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// flush returns once no message is waiting, or says why that is not worth waiting for.
func (p *producer) flush(ctx context.Context) error {
	client := p.client
	if p.roomy != nil && p.roomy.BufferedProduceRecords() > 0 {
		client = p.roomy
	}
	for client != nil && client.BufferedProduceRecords() > 0 {
		short, cancel := context.WithTimeout(ctx, patience)
		err := client.Flush(short)
		cancel()
		if err == nil {
			break
		}
		short, cancel = context.WithTimeout(ctx, kafka.RequestLimit)
		err = cmp.Or(ctx.Err(), p.admin.Ping(short))
		cancel()
		if err != nil {
			return p.cluster.Unavailable(err)
		}
	}
	p.promises.Wait()
	return nil
}

// explain classifies a message's failure. outage is what send returned.
func (p *producer) explain(ctx context.Context, m *message, outage error) error {
	name := m.record.Topic
	switch {
	case tooLarge(m.err):
		// The limit may have been lowered. If the cluster does not say, the known one stands.
		if t, err := p.describe(ctx, name, false); err == nil && t.shape != p.topics[name].shape {
			p.topics[name], p.outdated = t, true
		}
		return p.tooLarge(m, p.topics[name])
	case refused(m.err) && m.record.Key == nil:
		return fmt.Errorf("topic %q refused the record, which has no key, as a compacted topic does: %w", name, m.err)
	case refused(m.err):
		return fmt.Errorf("topic %q refused the record: %w", name, m.err)
	case outage != nil:
		return outage
	}
	// The topic may have been deleted, or made anew.
	delete(p.topics, name)
	p.outdated = true
	return p.cluster.Unavailable(fmt.Errorf("writing to topic %q: %w", name, m.err))
}

// partitioner places a record where it asks to be, or else where Java's client puts
// its key. Keyless records take turns: Java's runs of kilobytes would leave a slow
// stream on one partition.
type partitioner struct {
	byKey kgo.TopicPartitioner
	turn  uint32
}

// ForTopic implements [kgo.Partitioner].
func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return &partitioner{byKey: kgo.StickyKeyPartitioner(nil).ForTopic(topic), turn: rand.Uint32()}
}

// RequiresConsistency implements [kgo.TopicPartitioner].
func (*partitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Key != nil || r.Partition != anyPartition
}

// Partition implements [kgo.TopicPartitioner].
func (p *partitioner) Partition(r *kgo.Record, n int) int {
	switch {
	case r.Partition != anyPartition:
		return int(r.Partition)
	case r.Key != nil:
		return p.byKey.Partition(r, n)
	}
	p.turn++
	return int(p.turn % uint32(n))
}
