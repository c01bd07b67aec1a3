package member

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/run"
)

// membership is one holding of a worker's lease.
type membership struct {
	Member
	agent     *Agent
	host      *run.Host
	records   *store.Store // on a connection of its own
	log       *zap.Logger
	leaving   context.Context // ends when the worker is to hand over and go
	held      *lease.Lease[fleet.Worker]
	gate      *control.LeaseGate
	candidate *fleet.Candidate

	news    beacon.Beacon // the record has changed
	mu      sync.Mutex
	record  fleet.Worker
	slots   map[string]*slot
	closing bool // no slot is added
}

func (m *membership) serve() (err error) {
	m.record = fleet.Worker{Name: m.Name, Host: m.Host, Labels: m.Labels, Version: m.Version, Links: wire.LinkFormat, Since: time.Now().UTC(), Settling: true, Reports: map[string]fleet.Report{}}
	m.gate = control.NewLeaseGate()
	if err := fleet.CheckLinks(m.leaving, m.records, wire.LinkFormat); err != nil {
		return err
	}
	if m.held, err = fleet.Join(m.leaving, m.records, m.agent.Lease, m.record); err != nil {
		return err
	}
	status, err := m.records.Conn().Subscribe(fleet.StatusSubject(m.records, m.held.Holder), m.host.AnswerStatus)
	if err != nil {
		return err
	}
	defer status.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	m.candidate = &fleet.Candidate{
		Store: m.records, Self: fleet.Member{Name: m.Name, Holder: m.held.Holder}, Every: min(m.agent.Lease/8, MinLease/4), Log: m.log,
	}
	m.agent.current.Store(m)
	defer m.agent.current.Store(nil)
	m.log.Info("joined the fleet")

	present := control.NewPhase(context.Background())
	group, ctx := errgroup.WithContext(present)
	group.Go(func() error { return m.renew(ctx) })
	group.Go(func() error { return m.candidate.Run(ctx) })
	group.Go(func() error {
		defer present.End()
		return m.follow(ctx)
	})
	if err = group.Wait(); errors.Is(err, lease.ErrLost) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = m.held.Release(ctx) // otherwise it runs out
	fleet.PlanBell(m.records).Ring()
	_ = m.records.Conn().FlushWithContext(ctx) // otherwise the others see it at their next look
	m.log.Info("left the fleet")
	return err
}

// renew rewrites the lease at each piece of news, and at least four times in its length.
func (m *membership) renew(ctx context.Context) error {
	ttl, joined := m.agent.Lease, time.Now()
	var written fleet.Worker
	for failing, leaving := false, m.leaving.Done(); ctx.Err() == nil; {
		news := m.news.Changed()
		m.mu.Lock()
		record := m.record
		record.Reports, record.Leaving = maps.Clone(record.Reports), m.leaving.Err() != nil
		m.mu.Unlock()
		settling := fleet.SettleTime - time.Since(joined)
		record.Settling = settling > 0

		start, pause := time.Now(), ttl/4
		try, cancel := store.Timeout(ctx, m.records.Conn(), ttl/2)
		err := m.held.Renew(try, record)
		cancel()
		switch {
		case errors.Is(err, lease.ErrLost):
			return err
		case err == nil:
			m.gate.Extend(start.Add(ttl))
			if !reflect.DeepEqual(record, written) {
				written = record
				fleet.WorkerBell(m.records).Ring()
			}
			if failing {
				m.log.Info("renewed the lease again")
			}
		case ctx.Err() == nil:
			pause = 50 * time.Millisecond
			if !failing {
				m.log.Warn("cannot renew the lease; past it, the tasks wait", zap.Error(err))
			}
		}
		failing = err != nil
		if record.Settling {
			pause = min(pause, max(settling, 100*time.Millisecond))
		}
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
	stop, err := fleet.PlanBell(m.records).Listen(news.Notify)
	if err != nil {
		return err
	}
	defer stop()
	var slots, syncing sync.WaitGroup
	following := control.NewPhase(ctx)
	syncing.Go(func() {
		for view := fleet.NewView(false); following.Err() == nil; {
			changed := news.Changed()
			if _, err := view.Sync(following, m.records); err == nil {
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
	following.End()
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
