package keyed

import (
	"time"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/tracking"
)

// follow gives the table a view. Then tend, which runs under mu, may emit what time or the
// end of input has brought about. It returns the store's watermark, and whether the store
// has given up all that the end calls for.
func (s *store) follow(v tracking.View, tend func() (watermark int64, ended bool)) {
	if !s.lockUnlessRepairing() {
		return
	}
	s.viewed = v.Now
	if s.table == nil || s.table.Err() != nil {
		s.mu.Unlock()
		return
	}
	s.table.Trim()
	s.table.Follow(v.Partitions, v.Settled)
	if s.hasRoom() { // otherwise it holds up its own input
		s.partial, s.unsaved = s.partial+v.Live, s.unsaved+v.Live
		s.table.Pass(s.partial.Milliseconds())
		s.partial %= time.Millisecond
	}
	watermark, ended := tend()
	if s.table.Err() != nil { // what tend has found is not true
		s.mu.Unlock()
		return
	}
	if v.Over && !ended { // what the end brings out must be done before a spout hears that all is
		s.hurry, v.Reports = true, nil
	}
	s.offer(v, watermark, ended)
	news, due := s.passage.Release(s.table.Finished()), s.table.Dirty() || s.clockIsBehind()
	if v.Stopped && !s.run.Intake.Going() && s.table.Stats().Outputs == 0 {
		s.sending.End() // what time brings out later in the drain stays stored
	}
	s.mu.Unlock()
	s.Tracker.Pass(s.pump.Source, news)
	if due {
		control.Poke(s.wake)
	}
}

// liveNow is the table's clock, with the time that the next view may add for the past. The
// caller holds mu.
func (s *store) liveNow() int64 {
	return s.table.Now() + (s.partial + s.run.Clock.Since(s.viewed)).Milliseconds()
}

// offer has the view's reports, and the store's own, passed on once all outputs so far are
// done. The caller holds mu.
func (s *store) offer(v tracking.View, watermark int64, ended bool) {
	own := topology.Track{ID: s.partition, Floor: s.table.LastRef()}
	if v.Live > 0 && v.Through != 0 {
		own.Through = v.Through
	} else if len(s.own.Tracks) > 0 {
		own.Through = s.own.Tracks[0].Through
	}
	s.own.Seq, s.own.At, s.own.Tracks, s.own.Watermark = s.own.Seq+1, v.Now.UnixMilli(), []topology.Track{own}, watermark
	if ended {
		s.own.Level = progress.Ended
	}
	reports := v.ToPass(s.Domain)
	if s.Domain.Followed() {
		reports = append(reports, new(s.own))
	}
	s.passage.Offer(own.Floor, reports)
}
