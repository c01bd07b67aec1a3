package source

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/stored/span"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
)

// Bounds are when a spout starts and ends: its settings after and until, and its stream end.
// All tasks of the spout must agree on them, so they are kept in the store.
type Bounds struct {
	c       *component.Component
	span    *span.Span
	release sync.Once
}

// NewBounds returns a spout's bounds, or nil if nothing depends on any, so that a plain spout pays nothing.
func NewBounds(c *component.Component, g *graph.Graph) *Bounds {
	end := topology.Port{Component: c.Ref, Stream: topology.EndStream}
	awaited := slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.Reads(end) || n.Spout != nil && n.Spout.After == end })
	if !awaited && c.Spout.Until == (topology.Until{}) && c.Spout.After == (topology.Port{}) {
		return nil
	}
	return &Bounds{c: c, span: span.New(c.Run.Store, c.Run.Topology, c.Ref, c.Run.Epoch, c.Run.Round)}
}

// Follow has the bounds begin again if the spout is rewound. Call it before the start.
func (b *Bounds) Follow(rewinds *Rewinds) { b.span.Rewind = rewinds.of(b.c.Component).ID }

// Releaser returns what to call at each event on a port, or nil if none of the spouts waits
// for one. The release is durable before the event goes anywhere.
func Releaser(spouts []*Bounds, port topology.Port) func() {
	waiting := slices.DeleteFunc(slices.Clone(spouts), func(b *Bounds) bool {
		after := b.c.Spout.After
		return after != port && (after != topology.Port{Component: port.Component} || port.Stream == topology.ErrorStream)
	})
	if len(waiting) == 0 {
		return nil
	}
	return func() {
		for _, b := range waiting {
			b.release.Do(func() {
				b.change(func(s *span.State) { s.Released = true })
				b.span.Bell.Ring()
			})
		}
	}
}

// change updates the stored record. It returns false if the run's life ended first.
func (b *Bounds) change(change func(*span.State)) (state span.State, ok bool) {
	ok = b.c.Persist("recording its progress", func() (err error) {
		state, err = b.span.Update(b.c.Run.Life, change)
		return err
	})
	return state, ok
}

func (b *Bounds) read(ctx context.Context) (state span.State) {
	b.c.PersistWithin(ctx, "reading its progress", func() (err error) { state, err = b.span.Read(ctx); return err })
	return state
}

// watch calls look at each news of the record, and at least this often, until look is done
// or ctx ends. It returns false in the second case. look may name a time to be called at.
func (b *Bounds) watch(ctx context.Context, every time.Duration, look func() (done bool, next time.Time)) bool {
	var news beacon.Beacon
	if stop, err := b.span.Bell.Listen(news.Notify); err == nil { // otherwise it only polls
		defer stop()
	}
	for ctx.Err() == nil {
		changed := news.Changed()
		done, next := look()
		if done {
			return ctx.Err() == nil
		}
		b.c.Run.Scheduler.Wait(control.Wait{News: changed, Stop: ctx.Done(), Poll: every, Until: next})
	}
	return false
}

// countDone notes messages that their source will not give again. It outlasts the run's
// life by a moment, since a spout that is aborted still commits as it closes.
func (b *Bounds) countDone(messages int64) {
	late := control.NewPhase(context.Background())
	defer late.End()
	defer context.AfterFunc(b.c.Run.Life, func() { time.AfterFunc(500*time.Millisecond, late.End) })()
	b.c.Persist("recording its progress", func() error {
		_, err := b.span.Update(late, func(s *span.State) { s.Done += messages })
		return err
	})
}

// met reports whether a condition of until has ended the reading.
func (b *Bounds) met(state span.State) bool { return state.Reason != "" || b.counted(state) }

func (b *Bounds) counted(state span.State) bool {
	limit := b.c.Spout.Until.Records
	return limit > 0 && state.Claimed >= limit
}
