package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
)

// MinLease is the shortest lease that a fleet's workers watch often enough for.
const MinLease = 2 * time.Second

// Member is a worker as its fleet sees it.
type Member struct {
	// Name is unique in the fleet.
	Name string
	// Labels are what placements choose by.
	Labels map[string]string
	// Types are the components that it can run.
	Types topology.Types
	// Host is the same for workers that share files. It defaults to the host's name.
	Host string
	// Version is shown in the list of workers.
	Version string
}

var workerName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

// Check says what is wrong with a member that a user described.
func (m Member) Check() error {
	if !workerName.MatchString(m.Name) {
		return fmt.Errorf("the worker's name %q is not valid; use 1 to 64 letters, digits, _ and -", m.Name)
	}
	return nil
}

// Serve joins the fleet and runs the tasks that it is given. When ctx ends it hands
// them over, and leaves. If it loses its lease it drops them, and joins again.
func (w *Worker) Serve(ctx context.Context, member Member) error {
	if err := member.Check(); err != nil {
		return err
	}
	host, _ := os.Hostname() // without one, all hosts look alike
	member.Host = cmp.Or(member.Host, host)
	// Leases must not queue behind large records.
	control, err := w.session.NewStore(ctx)
	if err != nil {
		return err
	}
	defer control.Conn().Close()
	log := w.opts.Log.With(zap.String("worker", member.Name))
	for ctx.Err() == nil {
		m := &membership{Member: member, w: w, control: control, log: log, leaving: ctx, slots: map[string]*slot{}}
		switch err := m.serve(); {
		case errors.Is(err, lease.ErrLost):
			log.Warn("the lease ran out and the tasks have gone to others; joining again")
		case errors.Is(err, lease.ErrHeld):
			return fmt.Errorf("a worker named %q is already in the fleet; give this one another name", member.Name)
		case err != nil && ctx.Err() == nil && store.Passing(err):
			log.Warn("cannot join the fleet yet", zap.Error(err))
			sleep(time.Second, ctx.Done())
		case !errors.Is(err, context.Canceled):
			return err
		}
	}
	return nil
}

func (w *Worker) member() *membership {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.membership
}

func (w *Worker) setMember(m *membership) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.membership = m
}

// membership is one holding of a worker's lease.
type membership struct {
	Member
	w         *Worker
	control   *store.Store
	log       *zap.Logger
	leaving   context.Context // ends when the worker is to hand over and go
	held      *lease.Lease[fleet.Worker]
	permit    permit
	candidate *fleet.Candidate

	news    beacon.Beacon // the record has changed
	mu      sync.Mutex
	record  fleet.Worker
	slots   map[string]*slot
	closing bool // no slot is added
}

func (m *membership) serve() (err error) {
	m.record = fleet.Worker{Name: m.Name, Host: m.Host, Labels: m.Labels, Version: m.Version, Since: time.Now().UTC(), Reports: map[string]fleet.Report{}}
	m.permit.start = time.Now()
	if m.held, err = lease.Acquire(m.leaving, m.control, fleet.WorkerKey(m.Name), m.w.opts.Lease, m.record, nil); err != nil {
		return err
	}
	status, err := m.control.Conn().Subscribe(fleet.StatusSubject(m.control, m.held.Holder), m.w.answerStatus)
	if err != nil {
		return err
	}
	defer status.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	m.candidate = &fleet.Candidate{
		Store: m.control, Self: fleet.Member{Name: m.Name, Holder: m.held.Holder}, Every: min(m.w.opts.Lease/8, MinLease/4), Log: m.log,
	}
	m.w.setMember(m)
	defer m.w.setMember(nil)
	m.log.Info("joined the fleet")

	present := newPhase(context.Background())
	group, ctx := errgroup.WithContext(present)
	group.Go(func() error { return m.renew(ctx) })
	group.Go(func() error { return m.candidate.Run(ctx) })
	group.Go(func() error {
		defer present.end()
		return m.follow(ctx)
	})
	if err = group.Wait(); errors.Is(err, lease.ErrLost) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = m.held.Release(ctx) // otherwise it runs out
	fleet.PlanBell(m.control).Ring()
	_ = m.control.Conn().FlushWithContext(ctx) // otherwise the others see it at their next look
	m.log.Info("left the fleet")
	return err
}

// renew rewrites the lease at each piece of news, and at least four times in its length.
func (m *membership) renew(ctx context.Context) error {
	ttl := m.w.opts.Lease
	var written fleet.Worker
	for failing, leaving := false, m.leaving.Done(); ctx.Err() == nil; {
		news := m.news.Changed()
		m.mu.Lock()
		record := m.record
		record.Reports, record.Leaving = maps.Clone(record.Reports), m.leaving.Err() != nil
		m.mu.Unlock()

		start, pause := time.Now(), ttl/4
		try, cancel := context.WithTimeout(ctx, ttl/2)
		err := m.held.Renew(try, record)
		cancel()
		switch {
		case errors.Is(err, lease.ErrLost):
			return err
		case err == nil:
			m.permit.extend(start.Add(ttl))
			if !reflect.DeepEqual(record, written) {
				written = record
				fleet.WorkerBell(m.control).Ring()
			}
			if failing {
				m.log.Info("renewed the lease again")
			}
		case ctx.Err() == nil:
			if pause = 50 * time.Millisecond; !failing {
				m.log.Warn("cannot renew the lease; past it, the tasks wait", zap.Error(err))
			}
		}
		failing = err != nil
		select {
		case <-news:
		case <-leaving:
			leaving = nil
		case <-beat.Next(pause):
		case <-ctx.Done():
		}
	}
	return nil
}

// report sets what the worker says of a topology. Nil says nothing.
func (m *membership) report(name string, report *fleet.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, had := m.record.Reports[name]; report == nil && had {
		delete(m.record.Reports, name)
	} else if report != nil && !reflect.DeepEqual(old, *report) {
		m.record.Reports[name] = *report
	} else {
		return
	}
	m.news.Notify()
}

// follow hands each topology's records to its slot. It returns when the worker is
// leaving and has no tasks, or when ctx ends, and waits for the slots.
func (m *membership) follow(ctx context.Context) error {
	var news beacon.Beacon
	stop, err := fleet.PlanBell(m.control).Listen(news.Notify)
	if err != nil {
		return err
	}
	defer stop()
	var slots, syncing sync.WaitGroup
	following := newPhase(ctx)
	syncing.Go(func() {
		for view := fleet.NewView(false); following.Err() == nil; {
			changed := news.Changed()
			if _, err := view.Sync(following, m.control); err == nil {
				m.distribute(ctx, view, &slots)
			} else if !store.Passing(err) && following.Err() == nil {
				m.log.Error("reading the fleet's records", zap.Error(err))
			}
			select {
			case <-changed:
			case <-beat.Next(time.Second):
			case <-following.Done():
			}
		}
	})
	select {
	case <-m.leaving.Done():
		m.log.Info("handing the tasks over")
	case <-ctx.Done():
	}
	m.mu.Lock()
	m.closing = true
	m.mu.Unlock()
	slots.Wait()
	following.end()
	syncing.Wait()
	return nil
}

func (m *membership) distribute(ctx context.Context, view *fleet.View, slots *sync.WaitGroup) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, t := range view.Topologies {
		if m.slots[name] == nil && view.Active(name) && !m.closing {
			s := newSlot(m, name)
			m.slots[name] = s
			slots.Go(func() { s.run(ctx) })
		}
		if s := m.slots[name]; s != nil {
			s.tell(orders{t, view.Assignments[name], view.Active(name)})
		}
	}
}

// retire removes a slot, unless it has been given other orders than these.
func (m *membership) retire(s *slot, last *orders) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.orders.Load() != last {
		return false
	}
	delete(m.slots, s.name)
	return true
}
