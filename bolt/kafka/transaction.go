package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/receipt"
)

// transact is [producer.produce] for a bolt with exactly_once. It leaves out the messages that are
// written already, and writes the others and their receipt together or not at all. No message is
// still waiting when it returns.
func (p *producer) transact(ctx context.Context, client *kgo.Client, round []*message) error {
	book := p.task.Receipts
	leave, err := book.Enter(ctx, func(ctx context.Context) ([]receipt.Record, error) { return p.receipts.load(ctx, client) })
	if err != nil {
		return p.giveUp(round, err)
	}
	defer leave()
	round = slices.DeleteFunc(slices.Clone(round), func(m *message) bool {
		result, found := book.Find(m.tuple)
		if found {
			m.restore(result)
		}
		return found
	})
	if len(round) == 0 {
		return nil
	}
	if err := client.BeginTransaction(); err != nil {
		return p.giveUp(round, err)
	}
	// A receipt that has the records' offsets must wait for them. Any other goes with its records.
	proof, unsent := book.Begin(), round
	if p.heard {
		err, unsent = p.writeAll(ctx, client, round), nil
	}
	if err == nil {
		var result []byte
		for _, m := range round {
			if p.heard {
				result = m.appendResult(result[:0])
			}
			proof.Add(m.tuple, result)
		}
		err = p.writeAll(ctx, client, append(unsent, p.messagesOf(proof)...))
	}
	if err == nil {
		err = client.EndTransaction(ctx, kgo.TryCommit)
	}
	if err == nil {
		proof.Committed()
		return nil
	}
	if proof.Failed(); slices.ContainsFunc(round, func(m *message) bool { return refused(m.err) }) {
		return p.abort(ctx, client, round, err)
	}
	unanswered := topology.Classify(p.giveUp(round, err))
	unanswered.MayHaveActed = true
	return &unanswered
}

// writeAll is [producer.produce] that returns the first failure of any message, and a refusal before any other.
func (p *producer) writeAll(ctx context.Context, client *kgo.Client, round []*message) (err error) {
	if err := p.produce(ctx, client, round); err != nil {
		return err
	}
	for _, m := range round {
		if refused(m.err) {
			return m.err
		}
		err = cmp.Or(err, m.err)
	}
	return err
}

// messagesOf returns those that store a receipt, and delete the obsolete ones.
func (p *producer) messagesOf(proof *receipt.Receipt) (own []*message) {
	for _, key := range proof.Obsolete {
		own = append(own, &message{record: kgo.Record{Topic: p.receipts.name, Key: []byte(key)}})
	}
	if !proof.Empty() {
		own = append(own, &message{record: kgo.Record{Topic: p.receipts.name, Key: []byte(proof.Key), Value: proof.Data}})
	}
	return own
}

// abort takes back a round in which the broker has refused some record. All of its messages are
// then suspects, since none is written.
func (p *producer) abort(ctx context.Context, client *kgo.Client, round []*message, refusal error) error {
	if client.EndTransaction(ctx, kgo.TryAbort) != nil {
		p.discardClients() // the next one ends the transaction
	}
	for _, m := range round {
		m.err = refusal
	}
	return nil
}

// giveUp fails a round whose transaction is in an unknown state. The next client settles that.
func (p *producer) giveUp(round []*message, cause error) error {
	p.discardClients()
	p.promises.Wait()
	clear(p.topics) // one may have been deleted, or made anew
	for _, m := range round {
		m.err = errHeldBack
	}
	if _, explained := errors.AsType[*topology.Failure](cause); explained {
		return cause
	}
	return p.cluster.Unavailable(cause)
}

// tidy deletes the receipts that are no longer needed. It is for a task that stops, and if it
// fails, a later start deletes them.
func (p *producer) tidy() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	client, proof := cmp.Or(p.client, p.roomy), p.task.Receipts.Begin()
	if client != nil && len(proof.Obsolete) > 0 && client.BeginTransaction() == nil {
		_ = client.EndTransaction(ctx, p.writeAll(ctx, client, p.messagesOf(proof)) == nil)
	}
}

// appendResult appends what the broker and the client have added to the message's record.
func (m *message) appendResult(dst []byte) []byte {
	for _, n := range [...]int64{int64(m.record.Partition), m.record.Offset, m.record.Timestamp.UnixMilli()} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// restore is the inverse of appendResult, and marks the message as written. If nothing was reading
// the bolt when the message was written, the result is empty, and each number is -1.
func (m *message) restore(result []byte) {
	next := func() int64 {
		n, size := binary.Varint(result)
		if size <= 0 {
			return -1
		}
		result = result[size:]
		return n
	}
	m.record.Partition, m.record.Offset, m.record.Timestamp, m.err = int32(next()), next(), time.UnixMilli(next()), nil
}
