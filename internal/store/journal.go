package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
)

// ErrFenced says that a later writer has taken over.
var ErrFenced = errors.New("another worker has taken over this state")

// linkHeader is on each message of a journal.
const (
	linkHeader = "Gale-Link"
	linkFormat = "%d %d %s %d %d"
)

// A writer that never pauses would win every race against the message that fences it.
// So a successor that has lost one knocks, and the writer gives way. Safety does not
// rest on that.
const (
	knockSubject = "knock."
	listenEvery  = 250 * time.Millisecond
)

// link describes one message of a journal: a part of a record, or with no parts an
// opening or a new base.
type link struct {
	round, base uint64
	record      string // unique
	part, parts int
}

func (k link) String() string {
	return fmt.Sprintf(linkFormat, k.round, k.base, k.record, k.part, k.parts)
}

func parseLink(msg *jetstream.RawStreamMsg) (k link, err error) {
	if _, err := fmt.Sscanf(msg.Header.Get(linkHeader), linkFormat, &k.round, &k.base, &k.record, &k.part, &k.parts); err != nil {
		return k, fmt.Errorf("message %d of %s has a damaged %s header: %w", msg.Sequence, msg.Subject, linkHeader, err)
	}
	return k, nil
}

// Journal is the one writer of a topic of a log. Each message names the one before
// it, so any message by another writer ends it for good. A log that has journals
// is read with [Log.Replay] and takes no [Log.Append].
//
// It is not safe for concurrent use.
type Journal struct {
	log      *Log
	topic    string
	last     uint64 // the sequence of its last message
	next     link   // what is being written; it outlasts an error
	first    uint64 // the sequence of that record's first part
	mark     Mark   // of the last message with a part of a record
	listened time.Time
}

// Head is how a journal's topic ends.
type Head struct {
	// Seq is zero if the topic is empty.
	Seq uint64
	// Round is the highest that has opened or fenced it.
	Round uint64
	// Base is what [Journal.SetBase] was last given, by any of its writers.
	Base uint64

	link link
}

// Head returns how a journal's topic ends.
func (l *Log) Head(ctx context.Context, topic string) (Head, error) {
	msg, err := l.stream.last(ctx, recordSubject+topic)
	if msg == nil {
		return Head{}, err
	}
	k, err := parseLink(msg)
	return Head{msg.Sequence, k.round, k.base, k}, err
}

// Journal takes over a topic, and fences the writers of the other topics that rival
// picks, which it returns. It gives [ErrFenced] if a higher round has any of them.
// Rivals must have different rounds.
//
// It shows itself before it looks for rivals. So of two that start together at least
// one sees the other, and the lower round never writes after the higher has begun.
func (l *Log) Journal(ctx context.Context, topic string, round uint64, rival func(topic string) bool) (*Journal, []string, error) {
	j, err := l.seize(ctx, topic, round, true)
	if err != nil {
		return nil, nil, err
	}
	topics, err := l.Topics(ctx, "*")
	if err != nil {
		return nil, nil, err
	}
	rivals := slices.DeleteFunc(slices.Sorted(maps.Keys(topics)), func(other string) bool { return other == topic || !rival(other) })
	for _, other := range rivals {
		if _, err := l.seize(ctx, other, round, false); err != nil {
			return nil, nil, err
		}
	}
	return j, rivals, nil
}

// seize breaks a topic's chain. Unless the caller is to write there, a topic that is
// empty or was fenced in this round is left as it is.
func (l *Log) seize(ctx context.Context, topic string, round uint64, toWrite bool) (j *Journal, err error) {
	knocked := false
	for tries := 0; ; tries++ {
		head, err := l.Head(ctx, topic)
		if err != nil {
			return nil, err
		}
		if head.Round > round {
			return nil, ErrFenced
		}
		if !toWrite && (head.Seq == 0 || head.Round == round) {
			break
		}
		if tries > 0 && head.Round < round {
			knocked = true
			if _, err := l.stream.publish(ctx, control, knockSubject+topic, nil, []byte(strconv.FormatUint(round, 10))); err != nil {
				return nil, err
			}
		}
		j = &Journal{log: l, topic: topic, last: head.Seq, next: link{round: round, base: head.Base}, listened: time.Now()}
		if err = j.SetBase(ctx, head.Base); err == nil {
			break
		} else if !errors.Is(err, ErrFenced) {
			return nil, err
		}
	}
	if knocked {
		err = l.stream.purge(ctx, knockSubject+topic)
	}
	return j, err
}

// listen returns [ErrFenced] if a higher round has knocked. It looks only now and then.
func (j *Journal) listen(ctx context.Context) error {
	if time.Since(j.listened) < listenEvery {
		return nil
	}
	msg, err := j.log.stream.last(ctx, knockSubject+j.topic)
	if msg != nil {
		if round, _ := strconv.ParseUint(string(msg.Data), 10, 64); round > j.next.round {
			return ErrFenced
		}
	}
	j.listened = time.Now()
	return err
}

// Append returns once a record, which is not empty, is durable, with the sequence at
// which it begins. After an error the next call must be for the same data, which
// is then stored once. With vital, its rank is [Vital].
func (j *Journal) Append(ctx context.Context, data []byte, vital bool) (first uint64, err error) {
	most := int(min(j.log.store.nc.MaxPayload(), 1<<20) / 2)
	rank := j.log.rank()
	if vital {
		rank = Vital
	}
	if j.next.record == "" {
		if err := j.listen(ctx); err != nil {
			return 0, err
		}
		if err := j.log.store.take(ctx, rank, len(data)); err != nil {
			return 0, err
		}
		j.next.record, j.next.parts = nuid.Next(), (len(data)+most-1)/most
	}
	for k := &j.next; k.part < k.parts; k.part++ {
		if err := j.send(ctx, rank, data[len(data)*k.part/k.parts:len(data)*(k.part+1)/k.parts]); err != nil {
			return 0, err
		}
		if k.part == 0 {
			j.first = j.last
		}
		j.mark = Mark{j.topic, j.last, *k}
	}
	j.next = link{round: j.next.round, base: j.next.base}
	return j.first, nil
}

// Mark names the record that [Journal.Append] has last made durable.
func (j *Journal) Mark() Mark { return j.mark }

// SetBase stores a number for [Log.Head] to give. After an error the next call must
// be the same.
func (j *Journal) SetBase(ctx context.Context, base uint64) error {
	j.next.base = base
	if j.next.record == "" {
		j.next.record = nuid.Next()
	}
	err := j.send(ctx, control, nil)
	if err == nil {
		j.next.record = ""
	}
	return err
}

// Check returns [ErrFenced] if the journal can no longer write.
func (j *Journal) Check(ctx context.Context) error {
	head, err := j.log.Head(ctx, j.topic)
	if err == nil && head.Seq != j.last {
		return ErrFenced
	}
	return err
}

func (j *Journal) send(ctx context.Context, rank Rank, data []byte) error {
	seq, err := j.log.stream.publish(ctx, rank, recordSubject+j.topic, nats.Header{
		linkHeader:                          {j.next.String()},
		jetstream.MsgIDHeader:               {j.next.record + "." + strconv.Itoa(j.next.part)},
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(j.last, 10)},
	}, data)
	if hasCode(err, codeWrongSequence) {
		// An earlier try may have landed without an answer.
		var head Head
		if head, err = j.log.Head(ctx, j.topic); err == nil && head.link != j.next {
			err = ErrFenced
		}
		seq = head.Seq
	}
	if err == nil {
		j.last = seq
	}
	return err
}

// Trim deletes a journal's messages before a sequence. If that is all of them, its
// writer is fenced.
func (l *Log) Trim(ctx context.Context, topic string, before uint64) error {
	if before <= 1 { // to JetStream, zero means all
		return nil
	}
	return l.stream.purge(ctx, recordSubject+topic, jetstream.WithPurgeSequence(before))
}

// TrimSome does the first part of a [Log.Trim], in about that many bytes of the log, and reports whether
// that was all. JetStream takes no write to a log while it trims, which for gigabytes is seconds.
func (l *Log) TrimSome(ctx context.Context, topic string, before uint64, bytes int64) (done bool, err error) {
	state, err := l.stream.state(ctx, "")
	if err != nil {
		return false, err
	}
	upTo := before
	if state.Bytes > uint64(bytes) {
		first, err := l.stream.next(ctx, recordSubject+topic, 0)
		if first == nil {
			return err == nil, err
		}
		upTo = min(before, first.Sequence+1+uint64(bytes)*state.Msgs/state.Bytes)
	}
	err = l.Trim(ctx, topic, upTo)
	return upTo == before && err == nil, err
}
