package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/deadletter"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// ErrTick is wrapped by what an [Observer] is told of a tick that failed.
var ErrTick = errors.New("a tick failed")

// Observer is told all that happens in a [Trial], from many goroutines. It must not wait.
type Observer interface {
	// Emitted is given every tuple of every stream, without subscribing to any.
	Emitted(port topology.Port, fields value.Value)
	// Calling is given each call that a component makes. It answers it, or returns nil to let it be made.
	Calling(caller string, call topology.Call) *topology.Response
	// Failed is given the error of a tuple that has failed for good, of a call, or of a tick.
	Failed(component string, err error)
}

func (c *component) observeFailure(err error) {
	if c.in.observer != nil {
		c.in.observer.Failed(c.Ref, c.in.secrets.scrub(err))
	}
}

// TrialOptions configure a [Trial].
type TrialOptions struct {
	// Start is the time at which the clock starts.
	Start time.Time
	// Observer and Log may be nil.
	Observer Observer
	Log      *zap.Logger
}

// Trial is a topology that runs on a store of its own, by a clock that moves only when it
// is told to. Its spouts give what they are given, and it sees no variable of the process.
// Bolts and integrations are opened as the plan has them, so the caller replaces those that
// would reach outside.
//
// Its methods are for one goroutine. Each returns when nothing more can happen at that moment
// of the clock. After an error, only Close is of use.
type Trial struct {
	in      *instance
	clock   *clockwork.FakeClock
	feeds   map[string]*feed
	lookout lookout
	paces   map[*gauge]*pace
	// over ends when the topology has finished or failed.
	over phase
	// next is when something is next due, or zero.
	next time.Time
}

// Letter is a dead letter of a [Trial].
type Letter struct {
	Component, Reason string
	Tuple             value.Value
}

// StartTrial opens a topology and starts it. The caller closes it.
func StartTrial(ctx context.Context, plan *topology.Plan, opts TrialOptions) (*Trial, error) {
	t := &Trial{clock: clockwork.NewFakeClockAt(opts.Start), feeds: map[string]*feed{}, paces: map[*gauge]*pace{}}
	w := &Worker{opts: Options{
		Log: opts.Log, Clock: t.clock, Stdin: strings.NewReader(""), Stdout: io.Discard,
		Env: func(string) (string, bool) { return "", false },
	}.withDefaults()}
	var err error
	if w.session, err = natsconn.OpenScratch(ctx, w.opts.Log); err != nil {
		return nil, err
	}
	w.store = w.session.Store
	// A fixed epoch gives the tuples the same ids each time.
	p := part{epoch: topology.ID{}.Named(plan.Name), round: 1, pacer: newPacer(t.clock), observer: opts.Observer}
	t.in = newInstance(w, t.adapt(plan), p, newTally())
	t.lookout, t.over = lookout{in: t.in, last: opts.Start}, newPhase(t.in.failed)
	if err = t.in.open(); err == nil {
		t.in.start()
		t.in.owned.Go(func() {
			defer t.over.end()
			select {
			case <-t.in.finished:
			case <-t.in.life.Done():
			}
		})
		err = t.settle(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Now is the time by the trial's clock.
func (t *Trial) Now() time.Time { return t.clock.Now() }

// Give has a spout emit messages, once it is reading and has room. Their Stream, Fields and
// Time count. With last, its input ends there.
func (t *Trial) Give(ctx context.Context, spout string, messages []topology.Message, last bool) error {
	f := t.feeds[spout]
	if f == nil {
		return fmt.Errorf("%s has no spout %q", t.in.plan.Name, spout)
	}
	f.add(messages, last)
	return t.settle(ctx)
}

// Wait lets time pass.
func (t *Trial) Wait(ctx context.Context, d time.Duration) error {
	for until := t.Now().Add(d); t.Now().Before(until); {
		if err := t.advance(ctx, earlier(t.next, until)); err != nil {
			return err
		}
	}
	return nil
}

// Call calls a bolt as a client would, and lets the time pass that the answer takes.
func (t *Trial) Call(ctx context.Context, request topology.Call) (*topology.Response, error) {
	in, answered := t.in, make(chan *topology.Response, 1)
	if len(t.feeds) > 0 && in.allEnded() {
		return nil, fmt.Errorf("%s takes no more calls, since all of its spouts have ended", in.plan.Name)
	}
	in.pacer.add(1)
	in.owned.Go(func() {
		defer in.pacer.add(-1)
		answered <- call.Client{Conn: in.nc, Store: in.store, Plan: in.plan}.Call(in.life, request, call.Context{})
	})
	if err := t.runUntil(ctx, func() bool { return len(answered) > 0 }); err != nil {
		return nil, err
	}
	return <-answered, nil
}

// End ends the input of every spout, and lets time pass until the topology has finished.
func (t *Trial) End(ctx context.Context) error {
	for _, c := range t.in.components {
		if c.Spout != nil {
			if err := t.Give(ctx, c.Ref, nil, true); err != nil {
				return err
			}
		}
	}
	return t.runUntil(ctx, func() bool { return t.over.Err() != nil || len(t.feeds) == 0 })
}

// DeadLetters returns those so far, oldest first.
func (t *Trial) DeadLetters(ctx context.Context) (letters []Letter, err error) {
	err = t.in.dead.Each(ctx, func(l deadletter.Letter) error {
		letters = append(letters, Letter{Component: l.Component, Reason: l.Reason, Tuple: l.Fields})
		return nil
	})
	return letters, err
}

// Close stops the topology where it is, and deletes its store.
func (t *Trial) Close() error {
	defer t.over.end()
	t.in.abort()
	return errors.Join(t.in.close(), t.in.session.Close())
}
