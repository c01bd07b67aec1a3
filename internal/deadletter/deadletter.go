// Package deadletter keeps the tuples that failed for good, until an operator
// replays or purges them. Nothing here expires.
package deadletter

import (
	"context"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/internal/resume"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// Letter is one failure. Its ID is the tuple's.
type Letter struct {
	Component string
	wire.Stored
}

// Box is the dead letters of one topology.
type Box struct{ log, resume *store.Log }

// Open returns a topology's box.
func Open(s *store.Store, name string) *Box {
	return &Box{log: s.Log(name, "dead"), resume: resume.Log(s, name)}
}

// Put stores failures of one component in the run of that epoch, and returns how
// many are durable.
func (b *Box) Put(ctx context.Context, component string, epoch topology.ID, failed []wire.Stored) (int, error) {
	return queue.Write(ctx, b.log, component+"."+epoch.String(), failed)
}

// Count returns how many letters are left of the run of that epoch.
func (b *Box) Count(ctx context.Context, epoch topology.ID) (n int, err error) {
	for r, err := range b.records(ctx, "*."+epoch.String(), math.MaxUint64) {
		if err != nil {
			return 0, err
		}
		n += len(r.letters)
	}
	return n, nil
}

// All iterates over the letters, oldest first.
func (b *Box) All(ctx context.Context) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		for r, err := range b.records(ctx, ">", math.MaxUint64) {
			if err != nil {
				yield(Letter{}, err)
				return
			}
			for _, letter := range r.letters {
				if !yield(letter, nil) {
					return
				}
			}
		}
	}
}

// Purge deletes the letters that match, and returns how many.
func (b *Box) Purge(ctx context.Context, match func(Letter) bool) (int, error) {
	return b.remove(ctx, match, func([]Letter) error { return nil })
}

// Replayed describes the letters of one replay.
type Replayed struct {
	Count   int
	start   time.Time
	origins map[topology.ID]struct{}
}

// Replay queues the letters that match for the components that failed them. Each
// gets a fresh id: a destination may remember the old one with its refusal.
func (b *Box) Replay(ctx context.Context, match func(Letter) bool) (r Replayed, err error) {
	r = Replayed{start: time.Now().Truncate(time.Millisecond), origins: map[topology.ID]struct{}{}}
	r.Count, err = b.remove(ctx, match, func(letters []Letter) error {
		tuples := make([]wire.Stored, len(letters))
		for i, letter := range letters {
			t := &tuples[i]
			*t = letter.Stored
			t.ID, t.Reason, t.Time = topology.NewID(), "", time.Time{}
			r.origins[t.Origin.ID], r.origins[t.ID] = struct{}{}, struct{}{} // at a spout, the id is the origin
		}
		_, err := queue.Write(ctx, b.resume, resume.ReplayTopic(letters[0].Component), tuples)
		return err
	})
	return r, err
}

// Caused reports whether a letter is a new failure of one that was replayed.
func (r Replayed) Caused(letter Letter) bool {
	_, related := r.origins[letter.Origin.ID]
	return related && !letter.Time.Before(r.start)
}

// Replaying reports whether any replayed letter is not yet done.
func (b *Box) Replaying(ctx context.Context) (bool, error) {
	topics, err := b.resume.Topics(ctx, resume.Replays)
	return len(topics) > 0, err
}

// remove hands the matching letters of each record to move, and then takes them
// out. A crash in between repeats letters, and loses none.
func (b *Box) remove(ctx context.Context, match func(Letter) bool, move func([]Letter) error) (removed int, err error) {
	// A letter that is replayed and fails again must not be met in the same pass.
	end, err := b.log.Last(ctx)
	if err != nil {
		return 0, err
	}
	for r, err := range b.records(ctx, ">", end) {
		if err != nil {
			return removed, err
		}
		var going []Letter
		var staying []wire.Stored
		for _, letter := range r.letters {
			if match(letter) {
				going = append(going, letter)
			} else {
				staying = append(staying, letter.Stored)
			}
		}
		if len(going) > 0 {
			if err := move(going); err != nil {
				return removed, err
			}
		} else if !r.hadRepeats {
			continue
		}
		if _, err := queue.Write(ctx, b.log, r.topic, staying); err != nil {
			return removed, err
		}
		if err := b.log.Delete(ctx, r.place); err != nil {
			return removed, err
		}
		removed += len(going)
	}
	return removed, nil
}

type record struct {
	place      store.Place
	topic      string
	letters    []Letter
	hadRepeats bool
}

// records reads the log, up to end. A crash between storing a
// letter and acknowledging its source stores it again; such repeats are left out.
func (b *Box) records(ctx context.Context, pattern string, end uint64) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		seen := map[topology.ID]struct{}{}
		for seq := uint64(0); ; {
			stored, err := b.log.Next(ctx, pattern, seq)
			if err == nil && (stored == nil || stored.Seq > end) {
				return
			}
			var tuples []wire.Stored
			if err == nil {
				tuples, err = wire.DecodeStored(stored.Data)
			}
			if err != nil {
				yield(record{}, err)
				return
			}
			r := record{place: stored.Place, topic: stored.Topic}
			component, _, _ := strings.Cut(stored.Topic, ".")
			for _, t := range tuples {
				identity := t.ID.Named(t.Fields.JSON())
				if _, repeat := seen[identity]; repeat {
					r.hadRepeats = true
					continue
				}
				seen[identity] = struct{}{}
				r.letters = append(r.letters, Letter{component, t})
			}
			if !yield(r, nil) {
				return
			}
			seq = stored.Seq
		}
	}
}
