// Package simulation runs a topology on the real engine, but on a store of its own and by a
// clock that moves only when it is told to. Test cases and the console's tries run on it.
package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/run"
	"github.com/galestream/gale/worker/internal/tracking"
)

// Observer is told all that happens in a [Simulation], from many goroutines. It must not wait.
type Observer = observe.Observer

// ErrTick is wrapped by what an [Observer] is told of a tick that failed.
var ErrTick = observe.ErrTick

// Options configure a [Simulation].
type Options struct {
	World
	// Start is the time at which the clock starts.
	Start time.Time
	// Observer and Log may be nil.
	Observer Observer
	Log      *zap.Logger
}

// Simulation is a topology whose spouts give what they are given, and which sees no variable
// of the process. The caller's [World] replaces the bolts and integrations that would reach outside.
//
// Its methods are for one goroutine. Each returns when nothing more can happen at that moment
// of the clock. After an error, only Close is of use.
type Simulation struct {
	session   *natsconn.Session
	in        *run.Instance
	clock     *clockwork.FakeClock
	scheduler *scheduler
	feeds     map[string]*feed
	preloads  []topology.Preload
	paces     map[*tracking.Watermarker]*pace
	// over ends when the topology has finished or failed.
	over control.Phase
	// next is when something is next due, or zero.
	next time.Time
}

// Letter is a dead letter of a [Simulation].
type Letter struct {
	Component, Reason string
	Tuple             value.Value
}

// Run starts a topology, has play drive it, and closes it.
func Run(ctx context.Context, plan *topology.Plan, opts Options, play func(*Simulation) error) error {
	s, err := Start(ctx, plan, opts)
	if err != nil {
		return err
	}
	err = play(s)
	return errors.Join(err, s.Close())
}

// Start opens a topology and starts it. The caller closes it.
func Start(ctx context.Context, plan *topology.Plan, opts Options) (*Simulation, error) {
	log, clock := cmp.Or(opts.Log, zap.NewNop()), clockwork.NewFakeClockAt(opts.Start)
	session, err := natsconn.OpenScratch(ctx, log)
	if err != nil {
		return nil, err
	}
	s := &Simulation{session: session, clock: clock, scheduler: newScheduler(clock), feeds: map[string]*feed{}, paces: map[*tracking.Watermarker]*pace{}}
	s.preloads = plan.Preloads()
	host := &run.Host{
		Session: session, Log: log, Clock: clock, Stdin: strings.NewReader(""), Stdout: io.Discard,
		Env: func(string) (string, bool) { return "", false },
	}
	s.in = host.New(run.Options{
		Plan: s.adapt(plan, opts.World), Role: run.Alone, Scheduler: s.scheduler, Observer: opts.Observer,
		Epoch: topology.ID{}.Named(plan.Name), Round: 1, // so that the tuples have the same ids each time
		// Only spouts are held back, since a sender that waits for room holds locks that others wait for unseen.
		Limits: control.Limits{Lockstep: true, Window: pump.MaxLentWindow},
	})
	s.over = control.NewPhase(s.in.Run.Failed)
	if err = s.in.Open(); err == nil {
		s.in.Start()
		s.in.Run.Go(s.awaitFinish)
		err = s.settle(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Simulation) awaitFinish() {
	defer s.over.End()
	select {
	case <-s.in.Finished():
	case <-s.in.Run.Life.Done():
	}
}

// Now is the time by the simulation's clock.
func (s *Simulation) Now() time.Time { return s.clock.Now() }

// Give has a spout emit messages, once it is reading and has room. Their Stream, Fields and
// Time count. With last, its input ends there.
func (s *Simulation) Give(ctx context.Context, spout string, messages []topology.Message, last bool) error {
	f := s.feeds[spout]
	if f == nil {
		return fmt.Errorf("%s has no spout %q", s.in.Plan.Name, spout)
	}
	f.add(messages, last)
	if s.Rank(spout) > 0 {
		s.begin()
	}
	return s.settle(ctx)
}

// begin ends what the sources held at the start. A table waits for the rows among that, so it is
// put off until a tuple that could need them is given, or time passes.
func (s *Simulation) begin() {
	for _, f := range s.feeds {
		f.begin()
	}
}

// Rank is higher for a spout than for those whose rows it waits for. Messages of one moment
// are to be given in this order, so that they find those rows in their tables.
func (s *Simulation) Rank(spout string) (rank int) {
	for _, p := range s.preloads {
		for _, other := range p.Others {
			for _, rows := range p.Rows {
				if other.Ref == spout && p.Holds(other, rows) {
					rank = max(rank, 1+s.Rank(rows.Ref))
				}
			}
		}
	}
	return rank
}

// Wait lets time pass.
func (s *Simulation) Wait(ctx context.Context, d time.Duration) error {
	if d > 0 && len(s.preloads) > 0 {
		s.begin()
		if err := s.settle(ctx); err != nil {
			return err
		}
	}
	for until := s.Now().Add(d); s.Now().Before(until); {
		if err := s.advance(ctx, control.Earlier(s.next, until)); err != nil {
			return err
		}
	}
	return nil
}

// Call calls a bolt as a client would, and lets the time pass that the answer takes.
func (s *Simulation) Call(ctx context.Context, request topology.Call) (*topology.Response, error) {
	in, answered := s.in, make(chan *topology.Response, 1)
	if len(s.feeds) > 0 && in.AllEnded() {
		return nil, fmt.Errorf("%s takes no more calls, since all of its spouts have ended", in.Plan.Name)
	}
	s.scheduler.AddActors(1)
	in.Run.Go(func() {
		defer s.scheduler.AddActors(-1)
		answered <- in.Client().Call(in.Run.Life, request, call.Context{})
	})
	if err := s.runUntil(ctx, func() bool { return len(answered) > 0 }); err != nil {
		return nil, err
	}
	return <-answered, nil
}

// Finish gives each spout its messages, by rank and in written order, and is then [Simulation.End].
func (s *Simulation) Finish(ctx context.Context, given map[string][]topology.Message) error {
	byRank := func(a, b topology.Entry) int { return s.Rank(a.Name) - s.Rank(b.Name) }
	for _, e := range slices.SortedStableFunc(slices.Values(s.in.Plan.Spec.Spouts), byRank) {
		if err := s.Give(ctx, e.Name, given[e.Name], false); err != nil {
			return err
		}
	}
	return s.End(ctx)
}

// End ends the input of every spout, and lets time pass until the topology has finished.
func (s *Simulation) End(ctx context.Context) error {
	for _, c := range s.in.Plan.Components {
		if c.Spout != nil {
			if err := s.Give(ctx, c.Ref, nil, true); err != nil {
				return err
			}
		}
	}
	return s.runUntil(ctx, func() bool { return s.over.Err() != nil || len(s.feeds) == 0 })
}

// DeadLetters returns those so far, oldest first.
func (s *Simulation) DeadLetters(ctx context.Context) (letters []Letter, err error) {
	err = deadletter.Open(s.session.Store, s.in.Plan.Name).Each(ctx, func(l deadletter.Letter) error {
		letters = append(letters, Letter{Component: l.Component, Reason: l.Reason, Tuple: l.Fields})
		return nil
	})
	return letters, err
}

// Close stops the topology where it is, and deletes its store.
func (s *Simulation) Close() error {
	defer s.over.End()
	s.in.Abort()
	return errors.Join(s.in.Close(), s.session.Close())
}
