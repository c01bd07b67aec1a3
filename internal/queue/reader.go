// Package queue is the stored queue: tuples that wait in a JetStream log, in
// order, until a reader has taken them through a topology.
//
// Tuples are written in records, and a record is deleted when all of its tuples
// are acknowledged. A queue has one reader at a time, and any number of writers.
package queue

import (
	"context"
	"io"
	"math/big"
	"sync"
	"time"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/wire"
)

// A ref is a record's sequence number and then a tuple's index in it.
const (
	indexBits  = 8
	fullRecord = 1 << indexBits
)

const pollEvery = 5 * time.Second

// Item is a tuple from a queue, with the handle to acknowledge it by.
type Item struct {
	wire.Stored
	Topic string
	Ref   uint64
}

// Reader reads a queue. Ack may run beside its other methods.
type Reader struct {
	log       *store.Log
	window    int
	changed   beacon.Beacon
	stopWatch func()

	pattern string
	skip    string // a topic that is passed over
	cursor  uint64
	unread  []Item // the rest of the last record

	mu    sync.Mutex
	open  map[uint64]*openRecord
	taken int // the tuples of the open records that were read
}

type openRecord struct {
	place      store.Place
	acked      big.Int
	left, read int
}

// NewReader reads every topic of log. A crash repeats whole records, so it reads
// on only while the unfinished ones leave room within window tuples.
func NewReader(log *store.Log, window int) (*Reader, error) {
	r := &Reader{log: log, window: window, pattern: ">", open: map[uint64]*openRecord{}}
	var err error
	r.stopWatch, err = log.Bell.Listen(r.changed.Notify)
	return r, err
}

// recordSize is the most tuples in a record, such that several fit a window.
func recordSize(window int) int { return min(max(window/4, 1), fullRecord) }

// Seek restarts reading with the topics that match pattern. They must not
// include one that was read before.
func (r *Reader) Seek(pattern string) { r.pattern, r.cursor = pattern, 0 }

// Read returns up to most tuples. If there are none, it waits or returns io.EOF.
// Once ctx has ended it gives only the rest of the record that it had begun.
func (r *Reader) Read(ctx context.Context, most int, wait bool) ([]Item, error) {
	for len(r.unread) == 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		changed := r.changed.Changed()
		if r.hasRoom() {
			found, err := r.fetch(ctx)
			if err != nil {
				return nil, err
			}
			if found {
				continue
			}
			if !wait {
				return nil, io.EOF
			}
		}
		select {
		case <-changed:
		case <-time.After(pollEvery):
		case <-ctx.Done():
		}
	}
	n := min(most, len(r.unread))
	items := r.unread[:n]
	if r.unread = r.unread[n:]; len(r.unread) == 0 {
		r.unread = nil
	}
	return items, nil
}

func (r *Reader) hasRoom() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.taken+recordSize(r.window) <= r.window
}

func (r *Reader) fetch(ctx context.Context) (found bool, err error) {
	record, err := r.log.Next(ctx, r.pattern, r.cursor)
	if record == nil {
		return false, err
	}
	if record.Topic != r.skip {
		tuples, err := wire.DecodeStored(record.Data)
		if err != nil {
			return false, err
		}
		r.unread = make([]Item, len(tuples))
		for i, ref := range r.track(record.Place, len(tuples), len(tuples)) {
			r.unread[i] = Item{Stored: tuples[i], Topic: record.Topic, Ref: ref}
		}
	}
	r.cursor = record.Seq
	return true, nil
}

// track opens a record of n tuples, of which read count against the window.
func (r *Reader) track(place store.Place, n, read int) (refs []uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[place.Seq] = &openRecord{place: place, left: n, read: read}
	r.taken += read
	refs = make([]uint64, n)
	for i := range refs {
		refs[i] = place.Seq<<indexBits | uint64(i)
	}
	return refs
}

// Ack marks tuples as done, and deletes the records that this finishes. After an
// error, call it again with the same refs.
func (r *Reader) Ack(ctx context.Context, refs []uint64) error {
	for _, record := range r.mark(refs) {
		if err := r.log.Delete(ctx, record.place); err != nil {
			return err
		}
		r.mu.Lock()
		delete(r.open, record.place.Seq)
		r.taken -= record.read
		r.mu.Unlock()
		r.changed.Notify()
	}
	return nil
}

func (r *Reader) mark(refs []uint64) (finished []*openRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	listed := map[*openRecord]bool{}
	for _, ref := range refs {
		record, index := r.open[ref>>indexBits], int(ref%fullRecord)
		if record == nil {
			continue
		}
		if record.acked.Bit(index) == 0 {
			record.acked.SetBit(&record.acked, index, 1)
			record.left--
		}
		if record.left == 0 && !listed[record] {
			listed[record] = true
			finished = append(finished, record)
		}
	}
	return finished
}

// Close ends reading. What was not acknowledged goes to the next reader.
func (r *Reader) Close() error {
	r.stopWatch()
	return nil
}
