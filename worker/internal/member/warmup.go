package member

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/keyed"
)

const (
	// A log is read in passes, with followEvery between them. A worker has caught up after one that took
	// less than quickPass. From mostPasses on, it gives up on that when it cannot read, or gains no more on the log.
	followEvery, quickPass, mostPasses = 100 * time.Millisecond, 200 * time.Millisecond, 6
	// No handover waits longer than longestWarmUp for state to be loaded.
	longestWarmUp = 10 * time.Minute
)

// warmUp loads the key groups that a worker is about to get, and follows their logs while their
// owners still run. The next generation then reads only what those have written last.
type warmUp struct {
	*fleet.WarmUp
	shares   []state.Share
	behind   atomic.Int64 // how many of the shares have yet to catch up
	phase    control.Phase
	followed sync.WaitGroup
}

// startWarmUp follows the groups that w gives this worker, but for those that it has open.
func (s *slot) startWarmUp(ctx context.Context, w *fleet.WarmUp, plan *topology.Plan, open []state.Share) *warmUp {
	u := &warmUp{WarmUp: w, phase: control.NewPhase(ctx)}
	if plan != nil {
		const others, me = 0, 1
		homes := map[string][]int{}
		for ref, names := range w.Workers {
			homes[ref] = slices.Repeat([]int{others}, len(names))
			for task, name := range names {
				if name == s.m.Name {
					homes[ref][task] = me
				}
			}
		}
		u.shares = keyed.Shares(graph.New(plan, graph.Assignment{Homes: homes, Me: me}, 0), s.m.host.Storage(s.warm))
	}
	u.behind.Store(int64(len(u.shares)))
	for _, share := range u.shares {
		caughtUp := sync.OnceFunc(func() {
			u.behind.Add(-1)
			control.Poke(s.wake)
		})
		u.followed.Go(func() { s.followLog(u.phase, share, open, caughtUp) })
	}
	return u
}

func (s *slot) followLog(ctx context.Context, share state.Share, open []state.Share, caughtUp func()) {
	var took, tookBefore time.Duration
	for pass := 1; ; pass++ {
		start := time.Now()
		err := s.warm.CatchUp(ctx, s.m.host.Session.Store, s.name, share, open)
		took, tookBefore = time.Since(start), took
		if err != nil && pass >= mostPasses && ctx.Err() == nil {
			s.log.Warn("cannot load state ahead of a handover", zap.String("log", share.Log), zap.Error(err))
		}
		if err == nil && took < quickPass || pass >= mostPasses && (err != nil || took >= tookBefore) {
			caughtUp()
		}
		// A log that cannot be read is left to its next owner, who says why.
		if err != nil && pass >= mostPasses || !control.Pause(followEvery, ctx.Done()) {
			return
		}
	}
}

func (s *slot) stopWarmUp() {
	if s.warmUp != nil {
		s.warmUp.phase.End()
		s.warmUp.followed.Wait()
		s.warmUp = nil
	}
}

// tendState starts and stops the warm-up that an assignment asks for, reports on it, and drops
// the key groups that the worker has no more use for.
func (s *slot) tendState(ctx context.Context, a *fleet.Assignment) {
	var needed []state.Share
	if s.in != nil {
		needed = s.in.Shares()
	}
	if s.warmUp != nil && (a.WarmUp == nil || a.WarmUp.ID != s.warmUp.ID) {
		s.stopWarmUp()
	}
	if a.WarmUp == nil {
		s.warmingEnds, s.report.Hurry = nil, s.report.Hurry && s.m.leaving.Err() != nil
	} else if s.warmUp == nil {
		var plan *topology.Plan
		if r := s.revisions.loaded[a.WarmUp.Revision]; r != nil {
			plan = r.plan
		}
		s.warmUp = s.startWarmUp(ctx, a.WarmUp, plan, needed)
		if s.warmingEnds == nil {
			s.warmingEnds = time.After(longestWarmUp)
		}
	}
	if s.warmUp != nil {
		needed = slices.Concat(needed, s.warmUp.shares)
		if s.warmUp.behind.Load() == 0 {
			s.report.Warmed = s.warmUp.ID
		}
	}
	// In the other phases, it is not known yet what the next generation to run will need.
	if a.Phase == fleet.Running || a.Phase == fleet.Waiting {
		s.warm.KeepOnly(needed)
	}
}

// keepState has the instance leave its key groups warm when it is closed.
func (s *slot) keepState() {
	if s.in != nil && s.m.leaving.Err() == nil {
		s.in.Run.Continue()
	}
}

func (s *slot) dropState() {
	s.stopWarmUp()
	s.warm.KeepOnly(nil)
}
