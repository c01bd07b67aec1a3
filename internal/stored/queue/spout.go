package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// Spout is the queue that a spout task is given.
type Spout struct {
	*Reader
	writer groupWriter
	// Appended, if set, hears the result of each Append.
	Appended func(error)
}

var _ topology.Queue = (*Spout)(nil)

// NewSpout opens a spout task's queue for one run.
func NewSpout(log *store.Log, maxPending int) (*Spout, error) {
	log.Rank = store.Intake
	reader, err := NewReader(log, maxPending, RecordSize(maxPending))
	if err != nil {
		return nil, err
	}
	reader.skip = "kept." + topology.NewID().String()
	return &Spout{Reader: reader, writer: groupWriter{
		log: log, topic: "appended", perRecord: RecordSize(maxPending), turn: make(chan struct{}, 1),
	}}, nil
}

// SaveEach makes Ack return only once its messages can never come again.
func (q *Spout) SaveEach() { q.lag = 1 }

// Append implements [topology.Queue].
func (q *Spout) Append(ctx context.Context, messages []topology.Message, maxBytes int64) error {
	err := q.writer.append(ctx, toStored(messages), maxBytes)
	if q.Appended != nil {
		q.Appended(err)
	}
	return err
}

// Keep implements [topology.Queue].
func (q *Spout) Keep(ctx context.Context, messages []topology.Message) (refs []uint64, err error) {
	_, err = write(ctx, q.log, q.skip, toStored(messages), q.writer.perRecord, func(place store.Place, n int) error {
		more, err := q.track(ctx, place, n, "")
		refs = append(refs, more...)
		return err
	})
	if err != nil {
		// The source still has them all, so the copies made so far would be repeats.
		return nil, errors.Join(err, q.Ack(ctx, refs))
	}
	return refs, nil
}

// Next implements [topology.Spout].
func (q *Spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	return q.fill(ctx, buf, true)
}

// Leftover implements [topology.Queue].
func (q *Spout) Leftover(ctx context.Context, buf []topology.Message) (int, error) {
	return q.fill(ctx, buf, false)
}

func (q *Spout) fill(ctx context.Context, buf []topology.Message, wait bool) (int, error) {
	items, err := q.Read(ctx, len(buf), wait)
	if err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return 0, topology.Unavailable(err)
	}
	for i, item := range items {
		buf[i] = topology.Message{ID: item.ID, Ref: item.Ref, Stream: item.Parent.Stream, Fields: item.Fields, Traceparent: item.Origin.Trace().Parent}
		if item.Undecoded {
			buf[i].Err = errors.New(item.Reason)
		}
	}
	return len(items), err
}

func toStored(messages []topology.Message) []wire.Stored {
	tuples := make([]wire.Stored, len(messages))
	fresh, port := topology.NewID(), &topology.Port{}
	for i, m := range messages {
		t := &tuples[i]
		if m.Stream != port.Stream {
			port = &topology.Port{Stream: m.Stream}
		}
		t.ID, t.Parent, t.Fields = m.ID, port, m.Fields
		if t.ID.IsZero() {
			t.ID = fresh.Child(topology.ID{}, uint64(i))
		}
		if len(m.Traceparent) >= turn.TraceparentBytes { // a later version of the header has more parts, which Gale does not read
			t.Origin.SetTrace(turn.Trace{Parent: m.Traceparent[:turn.TraceparentBytes]})
		}
		if m.Err != nil {
			t.Undecoded, t.Reason = true, m.Err.Error()
		}
	}
	return tuples
}

// LogName names the log of a spout task's queue.
func LogName(spout string, task int) string { return fmt.Sprintf("queue-%s-%d", spout, task) }

// ParseLogName is the reverse of [LogName].
func ParseLogName(name string) (spout string, task int, ok bool) {
	parts := strings.Split(name, "-") // a reference has no dash
	if len(parts) != 3 || parts[0] != "queue" {
		return "", 0, false
	}
	task, err := strconv.Atoi(parts[2])
	return parts[1], task, err == nil
}
