package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/store"
)

// At a handover, parking is quicker than delivering a backlog, and loses as little.
const handoverGrace = 100 * time.Millisecond

// A worker that is staying waits this much longer than its own drain, since another
// member's may be longer, or the store away.
const drainSlack = 2 * time.Minute

// orders is what the fleet's records say of one topology.
type orders struct {
	topology   *fleet.Topology
	assignment *fleet.Assignment // nil before the first
	active     bool
}

// slot follows one topology's assignments on a worker, and reports how far it is.
// Each has its own goroutine, so that one topology's trouble delays no other.
type slot struct {
	m      *membership
	name   string
	log    *zap.Logger
	orders atomic.Pointer[orders]
	wake   chan struct{}

	revisions revisions
	listeners listeners
	tally     *tally

	report   fleet.Report
	revision int       // of that generation
	in       *instance // nil once it is closed
	draining sync.WaitGroup
	timedOut chan struct{} // set with the drain, and closed when that gives up
	faulted  bool
}

func newSlot(m *membership, name string) *slot {
	return &slot{
		m: m, name: name, log: m.log.With(zap.String("topology", name)), wake: make(chan struct{}, 1),
		revisions: revisions{m: m, name: name, loaded: map[int]*revision{}}, listeners: listeners{m: m, open: map[string]*listener{}},
	}
}

// tell is called with the membership's mu held.
func (s *slot) tell(o orders) {
	if old := s.orders.Load(); old == nil || *old != o {
		s.orders.Store(&o)
		poke(s.wake)
	}
}

// run returns when ctx ends, when the topology is gone, or when the worker is leaving
// and has nothing of it left.
func (s *slot) run(ctx context.Context) {
	defer s.listeners.close()
	defer s.abort()
	var again, giveUp <-chan time.Time
	for leaving := s.m.leaving.Done(); leaving != nil || s.in != nil; {
		var drained, failed <-chan struct{}
		if s.in != nil && s.timedOut != nil && s.report.State == fleet.Ready {
			drained = s.in.drained
		}
		if s.in != nil && !s.faulted {
			failed = s.in.failed.Done()
		}
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-again:
		case <-leaving:
			leaving, giveUp = nil, time.After(s.m.w.opts.Drain)
		case <-giveUp:
			if s.timedOut == nil {
				s.log.Warn("no leader has moved the tasks; dropping them, so the sources will repeat what is in flight")
				s.abort()
			}
		case <-drained:
			s.report.State, s.report.Ended = fleet.Done, s.in.allEnded()
		case <-s.timedOut:
			s.log.Warn("the drain ran out of time; the sources will repeat what is in flight")
			s.abort()
		case <-failed:
			s.faulted = true
			s.refuse(s.revision, context.Cause(s.in.failed))
		}
		again = nil
		o := s.orders.Load()
		if wait := s.step(ctx, o); wait > 0 {
			again = time.After(wait)
		}
		if o != nil && !o.active && s.in == nil && s.m.retire(s, o) {
			return
		}
	}
}

// step acts on the latest orders. It returns when to come back, if before new ones.
func (s *slot) step(ctx context.Context, o *orders) (again time.Duration) {
	if o == nil {
		return 0
	}
	a := o.assignment
	if a == nil {
		a = &fleet.Assignment{Phase: fleet.Stopped}
	}
	if a.Generation != s.report.Generation {
		s.close()
	}
	if !o.active {
		s.listeners.close()
		s.revisions.loaded, s.tally = map[int]*revision{}, nil
		s.m.report(s.name, nil)
		return 0
	}
	s.revisions.forgive()
	err := s.revisions.load(ctx, o.topology, a)
	if err == nil {
		s.follow(ctx, o.topology, a)
	}
	s.report.Refusals, again = s.revisions.refusals()
	s.m.report(s.name, new(s.report))
	if err != nil {
		if !store.Passing(err) && ctx.Err() == nil {
			s.log.Error("reading a revision", zap.Error(err))
		}
		return time.Second
	}
	return again
}

func (s *slot) follow(ctx context.Context, t *fleet.Topology, a *fleet.Assignment) {
	me := a.Index(s.m.held.Holder)
	var listening *revision
	if !t.Killed && s.m.leaving.Err() == nil && (t.Proven != nil || len(a.Members) > 0) {
		listening = s.revisions.loaded[a.Revision]
	}
	failure := s.listeners.sync(ctx, listening)
	if failure != nil {
		s.refuse(a.Revision, failure)
	}
	if me < 0 {
		if a.Phase == fleet.Running {
			s.tally = nil
		}
		return
	}
	if a.Generation != s.report.Generation {
		s.report, s.revision = fleet.Report{Generation: a.Generation, State: fleet.Aborted}, a.Revision
		if a.Phase == fleet.Starting {
			s.open(ctx, a, me, failure)
		}
	}
	if s.in == nil {
		return
	}
	switch a.Phase {
	case fleet.Running:
		if s.start() {
			s.log.Info("running", zap.Int("revision", a.Revision), zap.Strings("components", s.in.refsHere()))
		}
	case fleet.Draining:
		s.drain(a.Final)
	case fleet.Aborting:
		s.abort()
	}
}

func (s *slot) open(ctx context.Context, a *fleet.Assignment, me int, err error) {
	r := s.revisions.loaded[a.Revision]
	if err == nil {
		err = r.err
	}
	if err == nil {
		p := part{
			epoch: a.Epoch, round: a.Generation, homes: map[string][]int{}, me: me, members: len(a.Members),
			unplaced: a.Unplaced, paused: a.Paused, permit: &s.m.permit, worker: s.m.Name,
		}
		for ref, names := range a.Workers {
			for _, name := range names {
				p.homes[ref] = append(p.homes[ref], slices.IndexFunc(a.Members, func(m fleet.Member) bool { return m.Name == name }))
			}
		}
		if s.tally == nil {
			s.tally = newTally()
		}
		s.tally.keepOnly(&p)
		in := newInstance(s.m.w, r.plan, p, s.tally)
		if err = in.openOrClose(ctx, s.m.leaving); err == nil {
			s.in, s.faulted, s.report.State = in, false, fleet.Ready
			return
		}
		s.refuse(a.Revision, err)
	}
	s.report.State, s.report.Error = fleet.Failed, brief(err)
}

func (s *slot) start() (started bool) {
	if s.in.started {
		return false
	}
	s.in.start()
	s.m.w.show(s.in, true)
	return true
}

// drain lasts until the instance is closed: even when the sources here are done,
// the bolts must park what other members still send.
func (s *slot) drain(final bool) {
	if s.timedOut != nil {
		return
	}
	in, grace, timedOut := s.in, handoverGrace, make(chan struct{})
	if final {
		grace = in.opts.Drain / 2
	}
	in.intake.end()
	s.start() // it may have missed the phase in which the others did
	s.timedOut = timedOut
	s.draining.Go(func() {
		if in.drain(func() { sleep(min(grace, in.opts.Drain/2), in.life.Done()) }, in.life.Done()) {
			return
		}
		select {
		case <-in.life.Done():
			return
		case <-s.m.leaving.Done():
		case <-time.After(drainSlack):
		}
		close(timedOut)
	})
}

func (s *slot) abort() {
	if s.in != nil {
		s.in.abort()
		s.close()
		s.report.State = fleet.Aborted
	}
}

func (s *slot) close() {
	if s.in == nil {
		return
	}
	s.m.w.show(s.in, false)
	if err := s.in.close(); err != nil {
		s.log.Warn("closing tasks", zap.Error(err))
	}
	s.draining.Wait()
	s.in, s.timedOut = nil, nil
}

// refuse tells the leader to keep the components at fault away from here for a while.
func (s *slot) refuse(number int, err error) {
	s.log.Error("cannot run", zap.Int("revision", number), zap.Error(err))
	if r := s.revisions.loaded[number]; r != nil {
		fault, _ := errors.AsType[blamed](err)
		r.refuseFor(fault.concerns, err)
	}
}

func (in *instance) refsHere() (refs []string) {
	for _, c := range in.components {
		if c.here > 0 && c.unplaced() == "" {
			refs = append(refs, c.Ref)
		}
	}
	return refs
}
