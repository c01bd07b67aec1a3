package state

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

const (
	// A snapshot is due when the log weighs twice the live state, and some slack more. That is four times
	// the live state, within these bounds. It spares a middling state most of its snapshots, and costs
	// its recovery a fraction of a second.
	leastSlack, mostSlack = 1 << 20, 128 << 20
	// leastWeight is what a small record counts as, since each costs a request at recovery.
	leastWeight = 4 << 10
	// imageBytes is how much of a snapshot goes in one record, unless its changes are more.
	imageBytes = 256 << 10
)

// Run says who opens a log.
type Run struct {
	Epoch topology.ID
	// Round is the same for tasks that run together, and higher for those that follow them.
	Round uint64
	// Afresh discards the state that another Epoch left.
	Afresh bool
}

// Log is a task's fenced log. Its methods are for one goroutine, and each record
// must be written before the next is cut.
type Log struct {
	log     *store.Log
	name    string
	created time.Time
	journal *store.Journal
	topics  []string // those that have its groups
	run     Run
	span    span

	// weight is that of the records from the start of the last snapshot on, and replaced that
	// of the earlier ones until they are deleted.
	weight, replaced int64
	// untidy says that the log holds state of another parallelism or a discarded run.
	untidy bool
	// left is the groups that the snapshot under way has yet to take, and start is the
	// sequence of its first record.
	left  span
	start uint64
	// ahead is by how many bytes the images so far have exceeded their room, since a group cannot be split.
	ahead int64
	// garbage is what snapshots have replaced, and has yet to be deleted.
	garbage []garbage
	// room is where the last record was compressed, if it was.
	room []byte
}

// Open fences the earlier owners of a task's groups, and recovers their state. It
// returns [store.ErrFenced] if a later round has any of them, and may be called again
// after any other error. The caller releases the table, or leaves it.
func Open(ctx context.Context, s *store.Store, topologyName, logName string, o Options, run Run) (*Log, *Table, error) {
	p := newReplay(o)
	p.loads = o.Loads.of(ToStart)
	l := &Log{log: s.Log(topologyName, logName), name: logName, run: run, span: p.table.span}
	if err := l.open(ctx, p); err != nil {
		o.Warm.take(logName, p)
		return nil, nil, fmt.Errorf("opening %s: %w", logName, err)
	}
	t := p.finish(run)
	t.Trim()
	if t.err != nil {
		return nil, nil, fmt.Errorf("opening %s: %w", logName, t.err)
	}
	for i := range p.pasts {
		l.weight += p.pasts[i].weight
	}
	l.untidy, l.created = len(l.topics) > 1 || p.discarded, p.created
	return l, t, nil
}

func (l *Log) open(ctx context.Context, p *replay) (err error) {
	l.journal, l.topics, err = l.log.Journal(ctx, l.span.topic(), l.run.Round, func(topic string) bool {
		other, err := parseTopic(topic)
		return err != nil || other.overlaps(l.span) // read reports a bad one
	})
	if err != nil {
		return err
	}
	l.topics = append(l.topics, l.span.topic())
	if warm := p.table.opts.Warm; warm != nil {
		warm.lend(l.name, p)
		if _, err := p.verify(ctx, l.log); err != nil {
			return err
		}
	}
	if err := p.read(ctx, l.log, l.topics, math.MaxUint64); err != nil {
		return err
	}
	// A later round may have deleted records before they were read.
	return l.journal.Check(ctx)
}

func weigh(record []byte) int64 { return int64(max(len(record), leastWeight)) }

// Wants reports whether a snapshot is due, is under way or has left something to delete, so that
// a record should be cut even if the table is not dirty.
func (l *Log) Wants(t *Table) bool {
	return l.left.first < l.left.end || len(l.garbage) > 0 || l.snapshotIsDue(t)
}

func (l *Log) snapshotIsDue(t *Table) bool {
	return l.untidy || l.weight > 2*t.stats.Bytes+min(max(4*t.stats.Bytes, leastSlack), mostSlack)
}

// Cut takes all that is pending in the table, if only the live clock, and during a
// snapshot the images of the next few groups. It asks nothing of the store, unless the table must be
// repaired. If that fails, the record cannot be written.
func (l *Log) Cut(t *Table) *Record {
	begins := l.left.first == l.left.end && l.snapshotIsDue(t)
	if begins {
		l.left, l.replaced, l.weight, l.untidy = l.span, l.weight, 0, false
	}
	// Images keep pace with changes, or a busy log would outgrow its snapshots. They go no faster
	// while there are changes: with a large group in every record, the task would do little else.
	images := span{}
	if l.left.first < l.left.end {
		images = span{l.left.first, l.left.first}
		room := max(imageBytes, t.stats.PendingBytes)
		if t.Dirty() && !begins {
			room -= l.ahead
		}
		for ; room > 0 && images.end < l.left.end; images.end++ {
			room -= t.group(images.end).bytes
		}
		l.left.first, l.ahead = images.end, -room
	}
	r := t.cut(l.run, images)
	r.begins, r.ends = begins, images.end == l.span.end
	l.weight += weigh(r.data)
	if r.ends {
		l.replaced = 0
	}
	return r
}

// Write makes a record durable, and deletes some of what snapshots have replaced.
// It does not touch the table. After an error it must be called again with the same
// record, unless that is [store.ErrFenced]: then a later round owns the groups. Vital
// lets it use the room that a full store keeps in reserve.
func (l *Log) Write(ctx context.Context, r *Record, vital bool) error {
	if r.err != nil {
		return r.err
	}
	if !r.stored {
		if err := l.collect(ctx); err != nil { // first, since a full store may need the room
			return err
		}
		data, smaller := appendCompressed(l.room[:0], r.data)
		if l.room = nil; !smaller {
			data = r.data
		} else if cap(data) <= 2*mostSpareBytes {
			l.room = data
		}
		first, err := l.journal.Append(ctx, data, vital || r.frees)
		if err != nil {
			return err
		}
		r.stored = true
		if r.begins {
			l.start = first
		}
	}
	if !r.ends {
		return nil
	}
	if err := l.journal.SetBase(ctx, l.start); err != nil {
		return err
	}
	if err := l.findGarbage(ctx); err != nil {
		return err
	}
	return l.collect(ctx)
}
