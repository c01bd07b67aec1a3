package fleet

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology/beat"
)

// Candidate is one worker's part in leading the fleet. The leader's lease is its
// lease as a worker: the others watch that one, and it watches theirs.
//
// All that a leader writes is compare-and-set, so one that has been replaced
// without knowing it can do no harm.
type Candidate struct {
	Store *store.Store
	Self  Member
	// Every is the longest time between two looks at the store.
	Every time.Duration
	Log   *zap.Logger

	leaderWatch lease.Watch
	news        beacon.Beacon
	overview    atomic.Pointer[Overview]
	lost        atomic.Int64

	// The rest is set while it leads.
	view     *View
	watches  map[string]*lease.Watch // by key
	stale    bool                    // the view has changed since it was reconciled
	stopBell func()
}

// Run leads, or watches the leader, until ctx ends.
func (c *Candidate) Run(ctx context.Context) error {
	stop, err := PlanBell(c.Store).Listen(c.news.Notify)
	if err != nil {
		return err
	}
	defer stop()
	defer c.resign()
	for logged := ""; ctx.Err() == nil; {
		news := c.news.Changed()
		if c.view == nil {
			err = c.follow(ctx)
		}
		if c.view != nil {
			err = c.lead(ctx)
		}
		switch {
		case err == nil || ctx.Err() != nil || errors.Is(err, store.ErrConflict):
		case store.Passing(err) || err.Error() == logged:
			c.Log.Debug("leading the fleet", zap.Error(err)) // the renewal of the lease reports an outage
		default:
			logged = err.Error()
			c.Log.Error("leading the fleet", zap.Error(err))
		}
		select {
		case <-news:
		case <-beat.Next(c.Every):
		case <-ctx.Done():
		}
	}
	return nil
}

func (c *Candidate) follow(ctx context.Context) error {
	var leader Member
	revision, err := c.Store.Get(ctx, leaderKey, &leader)
	if err != nil {
		return err
	}
	if leader.Name != "" && leader != c.Self {
		var current WorkerLease
		leaseRevision, err := c.Store.Get(ctx, WorkerKey(leader.Name), &current)
		if err != nil {
			return err
		}
		if current.Holder == leader.Holder {
			if !c.leaderWatch.Expired(time.Now(), leaseRevision, current.TTL) {
				return nil
			}
			if err := c.revoke(ctx, leader.Name, leaseRevision); err != nil {
				return err
			}
		}
	}
	if _, err = c.Store.Swap(ctx, leaderKey, revision, c.Self); err != nil {
		return err
	}
	if c.stopBell, err = WorkerBell(c.Store).Listen(c.news.Notify); err != nil {
		return err
	}
	c.Log.Info("leading the fleet")
	c.view, c.watches = NewView(true), map[string]*lease.Watch{}
	return nil
}

func (c *Candidate) resign() {
	if c.view != nil {
		c.stopBell()
		c.overview.Store(nil)
		c.view, c.watches = nil, nil
	}
}

func (c *Candidate) revoke(ctx context.Context, name string, revision uint64) error {
	err := lease.Revoke(ctx, c.Store, WorkerKey(name), revision)
	if err == nil {
		c.lost.Add(1)
		c.Log.Warn("a worker's lease has run out", zap.String("lost", name))
		c.news.Notify()
	}
	return err
}

func (c *Candidate) lead(ctx context.Context) error {
	v := c.view
	changed, err := v.Sync(ctx, c.Store)
	c.stale = c.stale || changed
	if err != nil {
		return err
	}
	if v.Leader != c.Self || !v.Holds(c.Self) {
		c.resign()
		return nil
	}
	errs := []error{c.expel(ctx)}
	if c.stale {
		c.stale = false
		c.overview.Store(v.overview())
		for _, change := range Reconcile(v) {
			if err := c.write(ctx, change); err != nil {
				c.stale, errs = true, append(errs, err)
			}
		}
	}
	for _, row := range v.ended {
		errs = append(errs, c.Store.Forget(ctx, row.Key, row.Revision))
	}
	v.ended = nil
	return errors.Join(errs...)
}

// expel ends the leases that have run out.
func (c *Candidate) expel(ctx context.Context) error {
	maps.DeleteFunc(c.watches, func(key string, _ *lease.Watch) bool { return c.view.rows[key].Revision == 0 })
	now := time.Now()
	expired := func(key string, ttl time.Duration) (revision uint64, is bool) {
		if c.watches[key] == nil {
			c.watches[key] = new(lease.Watch)
		}
		revision = c.view.rows[key].Revision
		return revision, c.watches[key].Expired(now, revision, ttl)
	}
	var errs []error
	for name, w := range c.view.Workers {
		if revision, is := expired(WorkerKey(name), w.TTL); is && name != c.Self.Name {
			errs = append(errs, c.revoke(ctx, name, revision))
		}
	}
	for name, s := range c.view.Successors {
		if revision, is := expired(successorPrefix+name, s.TTL); is {
			errs = append(errs, lease.Revoke(ctx, c.Store, successorPrefix+name, revision))
		}
	}
	return errors.Join(errs...)
}

func (c *Candidate) write(ctx context.Context, change Change) error {
	if change.Finished {
		if err := runstate.Finish(ctx, c.Store, change.Name, c.view.Assignments[change.Name].Epoch); err != nil {
			return err
		}
	}
	if change.Death {
		if err := crash.Mark(ctx, c.Store, change.Name); err != nil {
			return err
		}
	}
	if change.Afresh {
		if err := runstate.Succeed(ctx, c.Store, change.Name, c.view.Assignments[change.Name].Epoch, change.Assignment.Epoch); err != nil {
			return err
		}
	}
	key, record := assignedPrefix+change.Name, any(change.Assignment)
	if change.Topology != nil {
		key, record = topologyPrefix+change.Name, change.Topology
	}
	if _, err := c.Store.Swap(ctx, key, c.view.rows[key].Revision, record); err != nil {
		return err
	}
	PlanBell(c.Store).Ring()
	log := c.Log.With(zap.String("topology", change.Name))
	if a := change.Assignment; a != nil && change.Why != "" {
		log.Info(string(a.Phase), zap.String("because", change.Why))
	} else if change.Why != "" {
		log.Info(change.Why)
	} else if a.Phase != Running && len(a.Unplaced) > 0 {
		log.Warn("some tasks have no worker", zap.Strings("reasons", Explain(a.Unplaced)))
	}
	return nil
}
