package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/runstate"
	"github.com/galestream/gale/topology"
)

// tracker reports a spout task's progress. Unless the spout has tracks of its own,
// its messages are one track, which goes on after a clean stop and begins anew after a crash.
type tracker struct {
	t    *spoutTask
	line *runstate.Line
	// scope is the same in all tasks of the spout, and in every run.
	scope uint64
	// reading says that the source is being read, and asking that Next has not returned.
	reading, asking atomic.Bool

	mu      sync.Mutex
	last    progress.Report
	through int64
	// probe is a moment at which the source was being read, and the messages taken by then.
	probe struct {
		at    int64
		taken uint64
	}
}

// open takes up the task's track, if a store downstream goes by it.
func (k *tracker) open() {
	t, in := k.t, k.t.c.in
	if _, tracked := t.spout.(topology.Tracked); !tracked && !t.listens && len(t.c.station.readers) > 0 {
		k.handOver(func(ctx context.Context) error { return k.line.Take(ctx, in.store, in.plan.Name, t.c.Ref, t.index) })
	}
}

// close leaves the track to the next start. No message of it may come again.
func (k *tracker) close() {
	_, floor := k.t.source.counts()
	k.handOver(func(ctx context.Context) error { return k.line.Leave(ctx, floor) })
}

// handOver is not worth waiting for: without it, stores only remember some ids for longer.
func (k *tracker) handOver(step func(context.Context) error) {
	c := k.t.c
	ctx, cancel := context.WithTimeout(c.in.life, 5*time.Second)
	defer cancel()
	if err := step(ctx); err != nil {
		c.in.log.Debug("the spout's track begins anew", c.field(), zap.Error(err))
	}
}

// scoped returns a Tracked spout's id for a track as one that no other spout has.
func (k *tracker) scoped(id uint64) uint64 {
	if id == 0 {
		return 0
	}
	return progress.SpoutTrack(id ^ k.scope)
}

// tell reports the task's floors.
func (k *tracker) tell() { k.report(progress.Reading, false) }

// stop reports that nothing more will come, so that a drain need not wait for it.
func (k *tracker) stop() { k.report(progress.Reading, true) }

func (k *tracker) report(level progress.Level, stopped bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.t
	r := progress.Report{
		Source: t.source.number, Seq: k.last.Seq + 1, At: t.c.in.opts.Clock.Now().UnixMilli(),
		Level: max(level, k.last.Level), Stopped: stopped || k.last.Stopped, Watermark: topology.Beginning,
	}
	if tracked, ok := t.spout.(topology.Tracked); !ok {
		r.Tracks, r.Settled = []topology.Track{k.own(r.At)}, true
	} else if err := safely(func() error { r.Tracks, r.Settled = tracked.Tracks(); return nil }); err != nil {
		t.c.in.fail(t.c.blame(err))
		return
	} else {
		r.Tracks = slices.Clone(r.Tracks)
		for i := range r.Tracks {
			r.Tracks[i].ID = k.scoped(r.Tracks[i].ID)
		}
	}
	if r.Level != k.last.Level || r.Stopped != k.last.Stopped || r.Settled != k.last.Settled || !slices.Equal(r.Tracks, k.last.Tracks) {
		k.last = r
		t.c.in.pass(r.Source, []*progress.Report{&r})
	}
}

// own is called with mu held. A source that is read up to a position has a backlog
// unless it makes Next wait. Of any other, that cannot be known.
func (k *tracker) own(now int64) topology.Track {
	t := k.t
	taken, floor := t.source.counts()
	if k.probe.at != 0 && floor >= k.probe.taken {
		k.through, k.probe.at = k.probe.at, 0
	}
	answers := t.c.health.reason() == "" && (t.c.Integration == nil || t.reached.Load())
	if k.probe.at == 0 && answers && k.reading.Load() && (!t.c.Spout.Info.Positional || k.asking.Load() && floor == taken) {
		k.probe.at, k.probe.taken = now, taken
	}
	return topology.Track{ID: k.line.Track, Floor: k.line.Floor + floor, Through: k.through}
}

// reach reports a level, and waits until all that the task's messages have left in
// stores downstream is done. It returns false if the halt comes first.
func (k *tracker) reach(level progress.Level) bool {
	t, in := k.t, k.t.c.in
	for k.report(level, false); !in.halted.Load(); {
		news := in.watch.levels.Changed()
		if in.reached(t.c.station, t.source.number, level) {
			return true
		}
		in.await(news, in.dispatch.Done())
	}
	return false
}
