package worker

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/internal/resume"
	"github.com/galestream/gale/internal/wire"
)

// The bolts' own limits bound what is resumed; this only has to be above them.
const resumeWindow = 1 << 20

// resumer is the source of stored tuples that are addressed to one component:
// first what earlier runs parked, and then dead letters as they are replayed.
type resumer struct {
	in     *instance
	source *source
	reader *queue.Reader
	// c takes the blame and the count for what belongs to no component of the plan.
	c *component

	following phase // replays are waited for until it ends

	mu       sync.Mutex
	parkedAt map[uint64]int // by ref, the place in the plan of each parked tuple's component
	parked   []int          // by that place, how many are not yet done
	allSent  bool
}

func newResumer(in *instance, number uint32) *resumer {
	return &resumer{
		in: in, c: in.components[0], source: newSource(in, number, resumeWindow, false),
		following: newPhase(in.intake),
		parkedAt:  map[uint64]int{}, parked: make([]int, len(in.components)),
	}
}

func (r *resumer) open() (err error) {
	// A crash should repeat no more of these than of a spout's messages.
	least := resumeWindow
	for _, c := range r.in.sources {
		least = min(least, c.Spout.MaxPending)
	}
	r.source.group = queue.RecordSize(least)
	// Every acknowledgement is saved, since it gives the tuple's room back to a spout.
	r.reader, err = queue.NewReader(r.in.resumeLog, resumeWindow, 1)
	return err
}

func (r *resumer) close() {
	if r.reader != nil {
		_ = r.reader.Close() // only after a crash is there anything to save, and that may repeat
	}
}

// finish makes run return once it has delivered what is stored now.
func (r *resumer) finish() { r.following.end() }

func (r *resumer) run() {
	r.source.serve(r.read, func(refs []uint64) bool {
		defer r.count(refs, false)
		return r.c.persist("deleting delivered tuples", func() error { return r.reader.Ack(r.in.life, refs) })
	})
}

// count takes note of tuples that are done, or that all parked ones are sent, and
// from then on tells every spout how many are left.
func (r *resumer) count(done []uint64, allSent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	news := allSent
	for _, ref := range done {
		if at, parked := r.parkedAt[ref]; parked {
			delete(r.parkedAt, ref)
			r.parked[at]--
			news = true
		}
	}
	// Once parking has begun, a tuple that seems done may only be parked again.
	if r.allSent = r.allSent || allSent; news && r.allSent && !r.in.watch.parking.Load() {
		if r.in.chargeParked(r.parked); r.in.peers != nil {
			r.in.peers.broadcast(wire.Control{Parked: r.parked})
		}
	}
}

// chargeParked lets the spouts and stations start, with the parked tuples that each
// feeds counted against its window. Otherwise every restart during an outage would
// take another windowful from the source. Tuples at different bolts may be of different
// messages, so they add up.
func (in *instance) chargeParked(parked []int) {
	debts := map[*station]float64{} // as a part of the window
	for at, n := range parked {
		if n == 0 {
			continue
		}
		feeders, room := in.components[at].feeders, 0
		for _, s := range feeders {
			room += s.window * s.tasks
		}
		for _, s := range feeders {
			if debts[s] += float64(n) / float64(room); s.kind == spoutStation && s.c.Spout.Info.Triggers {
				debts[s] = 1 // its runs never overlap
			}
		}
	}
	charge := func(s *station, trees *source) { trees.setDebt(int(math.Ceil(debts[s]*float64(s.window) - 1e-6))) }
	for _, t := range in.spouts {
		charge(t.c.station, t.source)
	}
	for _, s := range in.stations {
		for _, t := range s.here {
			charge(s, t.trees())
		}
	}
	in.parkedLeft.Store(new(slices.Clone(parked)))
	in.parkedNews.Notify()
	in.parkedSent.end()
}

// awaitParkedSent reports false if the drain came before all parked tuples were sent.
func (in *instance) awaitParkedSent() bool {
	<-in.parkedSent.Done()
	return in.parkedLeft.Load() != nil
}

func (r *resumer) read() {
	in := r.in
	var topics []string
	if !in.replayOnly {
		r.retry(in.intake, func() error { return resume.AdoptOrphans(in.intake, in.store, in.plan) })
	}
	r.retry(in.intake, func() (err error) {
		topics, err = resume.Parked(in.intake, in.resumeLog, in.plan, in.replayOnly)
		return err
	})
	for _, topic := range topics {
		r.reader.Seek(topic)
		if n := r.deliverAll(in.intake, false); n > 0 {
			in.log.Info("resumed parked tuples", zap.String("component", resume.Component(topic)), zap.Int("tuples", n))
		}
		if in.peers != nil { // or what is upstream could overtake them, by another link
			in.peers.awaitDelivered(in.intake.Done())
		}
	}
	if in.intake.Err() != nil {
		return
	}
	r.count(nil, true)
	r.reader.Seek(resume.Replays)
	r.deliverAll(r.following, true)
	r.deliverAll(in.intake, false)
}

// retry is persist for reads, which a drain need not wait for.
func (r *resumer) retry(ctx context.Context, try func() error) {
	r.c.persistWithin(ctx, "reading stored tuples", try)
}

// deliverAll delivers record after record until ctx ends or, without wait, until
// there is none. It returns the number of tuples.
func (r *resumer) deliverAll(ctx context.Context, wait bool) (delivered int) {
	for {
		var items []queue.Item
		r.in.permit.await(ctx.Done())
		r.retry(ctx, func() (err error) {
			if items, err = r.reader.Read(ctx, resumeWindow, wait); errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
		if len(items) == 0 {
			return delivered
		}
		r.deliver(items)
		delivered += len(items)
	}
}
