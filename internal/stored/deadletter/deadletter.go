// Package deadletter keeps the tuples that failed for good, until an operator
// replays or purges them. Nothing here expires.
package deadletter

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// Letter is one failure. Its ID is the tuple's.
type Letter struct {
	Component string
	wire.Stored
}

// Box is the dead letters of one topology.
type Box struct {
	store       *store.Store
	name        string
	log, resume *store.Log
}

// Open returns a topology's box.
func Open(s *store.Store, name string) *Box {
	return &Box{store: s, name: name, log: Log(s, name), resume: resume.Log(s, name)}
}

// Log returns the log of a topology's dead letters.
func Log(s *store.Store, name string) *store.Log { return s.Log(name, "dead") }

// Put stores failures of one component in the run of that epoch, and returns how
// many are durable.
func (b *Box) Put(ctx context.Context, component string, epoch topology.ID, failed []wire.Stored) (int, error) {
	return queue.Write(ctx, b.log, component+"."+epoch.String(), failed)
}

// Count returns how many letters are left of the run of that epoch.
func (b *Box) Count(ctx context.Context, epoch topology.ID) (n int, err error) {
	err = each(ctx, b.log, "*."+epoch.String(), 0, func(Letter) error { n++; return nil })
	return n, err
}

// Each calls f with each letter, oldest first, until it returns an error.
func (b *Box) Each(ctx context.Context, f func(Letter) error) error {
	return each(ctx, b.log, ">", 0, f)
}

func each(ctx context.Context, log *store.Log, pattern string, after uint64, f func(Letter) error) error {
	marks, err := log.Marks(ctx)
	if err != nil {
		return err
	}
	return scan(ctx, log, marks, pattern, after, math.MaxUint64, func(_ store.Place, items []item) error {
		for _, it := range items {
			if !it.repeat {
				if err := f(it.Letter); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Purge deletes the letters that match, and returns how many.
func (b *Box) Purge(ctx context.Context, match func(Letter) bool) (int, error) {
	return b.remove(ctx, ">", 0, match, discard)
}

func discard(context.Context, []Letter) error { return nil }

// remove hands the matching letters of each record under pattern and past after to move, and then takes them
// out. A crash in between repeats letters, and loses none; the end of ctx does neither.
func (b *Box) remove(ctx context.Context, pattern string, after uint64, match func(Letter) bool, move func(context.Context, []Letter) error) (removed int, err error) {
	_, release, err := lease.Hold(ctx, b.store, "dead."+b.name, 4*time.Second, struct{}{}, nil)
	if errors.Is(err, lease.ErrHeld) {
		return 0, fmt.Errorf("another command is replaying or purging the dead letters of %s", b.name)
	} else if err != nil {
		return 0, err
	}
	defer release()
	marks, err := b.log.Marks(ctx)
	if err != nil {
		return 0, err
	}
	// A letter that is replayed and fails again must not be met in the same pass.
	end, err := b.log.Last(ctx)
	if err != nil {
		return 0, err
	}
	whole := context.WithoutCancel(ctx)
	err = scan(ctx, b.log, marks, pattern, after, end, func(place store.Place, items []item) error {
		var going []Letter
		staying := 0
		for _, it := range items {
			if !match(it.Letter) {
				staying++
			} else if marks.Set(place.Seq, it.index); !it.repeat {
				going = append(going, it.Letter)
			}
		}
		if len(going) > 0 {
			if err := move(whole, going); err != nil {
				return err
			}
			removed += len(going)
		}
		switch staying {
		case 0:
			marks.Forget(place.Seq)
			return b.log.Delete(whole, place)
		case len(items):
			return nil
		}
		return marks.Save(whole)
	})
	return removed, err
}

// item is a letter in its record. A crash between storing a letter and
// acknowledging its source stores it again soon after, as a repeat.
type item struct {
	Letter
	index  int
	repeat bool
}

// A repeat is known if it comes within this many letters, or up to twice as many.
const repeatDistance = 1 << 15

// scan gives what is not marked of each record from after to end.
func scan(ctx context.Context, log *store.Log, marks *store.Marks, pattern string, after, end uint64, f func(store.Place, []item) error) error {
	recent, older := map[topology.ID]bool{}, map[topology.ID]bool{}
	for {
		record, err := log.Next(ctx, pattern, after)
		if record == nil || record.Seq > end {
			return err
		}
		tuples, err := wire.DecodeStored(record.Data)
		if err != nil {
			return fmt.Errorf("record %d in %v: %w", record.Seq, log, err)
		}
		if len(recent) >= repeatDistance {
			clear(older)
			recent, older = older, recent
		}
		var items []item
		component := componentOf(record.Topic)
		for i, t := range tuples {
			if identity := t.ID.Named(t.Fields.JSON()); !marks.Has(record.Seq, i) {
				items = append(items, item{Letter{component, t}, i, recent[identity] || older[identity]})
				recent[identity] = true
			}
		}
		if err := f(record.Place, items); err != nil {
			return err
		}
		after = record.Seq
	}
}
