package source

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
)

// offsets reports the committed offsets of a spout's task.
//
// A spout that is [topology.Tracked] has partitions of its own. The messages of any other
// are numbered here, as one partition. That goes on from a saved offset after a clean stop,
// and begins anew after a crash.
type offsets struct {
	task  *Spout
	saved *runstate.Line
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

func (o *offsets) init(task *Spout) {
	o.task, o.saved, o.scope = task, runstate.NewLine(), topology.ID{}.Named(task.c.Ref).Lo
}

// numbered reports whether the task's messages are numbered here, for a store downstream.
func (o *offsets) numbered() bool {
	_, tracked := o.task.spout.(topology.Tracked)
	return !tracked && o.task.Duty != Listener && o.task.c.Domain.Followed()
}

// open takes up the saved offset.
func (o *offsets) open() {
	if s := o.task; o.numbered() {
		o.handOver(func(ctx context.Context) error {
			return o.saved.Take(ctx, s.run.Store, s.run.Topology, s.c.Ref, s.Index)
		})
	}
}

// close saves the offset for the next start. No message up to there may come again.
func (o *offsets) close() {
	_, committed := o.task.pump.Offsets()
	o.handOver(func(ctx context.Context) error { return o.saved.Leave(ctx, committed) })
}

// handOver is not worth waiting for: without it, stores only remember some ids for longer.
func (o *offsets) handOver(step func(context.Context) error) {
	c := o.task.c
	ctx, cancel := context.WithTimeout(c.Run.Life, 5*time.Second)
	defer cancel()
	if err := step(ctx); err != nil {
		c.Log.Debug("the spout's offsets begin anew", c.Field(), zap.Error(err))
	}
}

// place gives messages that are about to be sent their partitions and positions, and returns them.
func (o *offsets) place(messages []topology.Message) []topology.Message {
	if _, tracked := o.task.spout.(topology.Tracked); tracked {
		for i := range messages {
			messages[i].Track = o.scoped(messages[i].Track)
		}
	} else if o.numbered() {
		taken, _ := o.task.pump.Offsets()
		for i := range messages {
			messages[i].Track, messages[i].Position = o.saved.Track, o.saved.Floor+taken+uint64(i)+1
		}
	}
	return messages
}

// scoped returns a spout's own id for a partition as one that no other spout has.
func (o *offsets) scoped(id uint64) uint64 {
	if id == 0 {
		return 0
	}
	return progress.SpoutTrack(id ^ o.scope)
}

// sendProgress tells all members the task's offsets, if anything is new. stopped says that nothing more will come.
func (o *offsets) sendProgress(level progress.Level, stopped bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.task
	r := progress.Report{
		Source: s.pump.Source, Seq: o.last.Seq + 1, At: s.run.Clock.Now().UnixMilli(),
		Level: max(level, o.last.Level), Stopped: stopped || o.last.Stopped, Watermark: topology.Beginning,
	}
	r.CaughtUp = s.catchUp != nil && (r.Level > progress.Reading || s.catchUp.done())
	if tracked, ok := s.spout.(topology.Tracked); ok {
		if err := component.Safely(func() error { r.Tracks, r.Settled = tracked.Tracks(); return nil }); err != nil {
			s.run.Fail(s.c.Blame(err))
			return
		}
		r.Tracks = slices.Clone(r.Tracks)
		for i := range r.Tracks {
			r.Tracks[i].ID = o.scoped(r.Tracks[i].ID)
		}
	} else {
		r.Tracks, r.Settled = []topology.Track{o.own(r.At)}, true
	}
	if r.Level != o.last.Level || r.Stopped != o.last.Stopped || r.CaughtUp != o.last.CaughtUp ||
		r.Settled != o.last.Settled || !slices.Equal(r.Tracks, o.last.Tracks) {
		o.last = r
		s.Tracker.Pass(r.Source, []*progress.Report{&r})
	}
}

// own returns the partition that is numbered here. The caller holds mu.
//
// A source that is read up to a position has a backlog unless it makes Next wait. Of any
// other, that cannot be known.
func (o *offsets) own(now int64) topology.Track {
	s := o.task
	taken, committed := s.pump.Offsets()
	if o.probe.at != 0 && committed >= o.probe.taken {
		o.through, o.probe.at = o.probe.at, 0
	}
	answers := s.c.Outages.Reason() == "" && s.answered()
	if o.probe.at == 0 && answers && o.reading.Load() && (!s.c.Spout.Info.Positional || o.asking.Load() && committed == taken) {
		o.probe.at, o.probe.taken = now, taken
	}
	return topology.Track{ID: o.saved.Track, Floor: o.saved.Floor + committed, Through: o.through}
}

// reach reports a level, and waits until all that the task's messages have left in stores
// downstream is done. It returns false if the halt comes first.
func (o *offsets) reach(level progress.Level) bool {
	o.sendProgress(level, false)
	return o.task.Tracker.AwaitLevel(o.task.c.Domain, o.task.pump.Source, level)
}
