package keyed

import (
	"context"
	"errors"
	"time"

	jetstream "github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/worker/internal/graph"
)

// This file has the life of a store's table: how it is loaded, repaired and left.

// leavePatience is how long the last record may take. Without it, the next start reads the state again.
const leavePatience = 5 * time.Second

// Storage is where a worker keeps state. Each field may be nil, as in [state.Options].
type Storage struct {
	Cache *cache.Cache
	Warm  *state.Warm
	Loads *state.Loads
}

// Shares returns the key groups of the tasks that a graph has here.
func Shares(g *graph.Graph, storage Storage) (shares []state.Share) {
	for _, domain := range g.Stores {
		for index := range domain.Tasks {
			if domain.Kind != graph.Queue && domain.Node.Homes[index] == g.Me {
				shares = append(shares, shareOf(domain, index, storage))
			}
		}
	}
	return shares
}

func shareOf(domain *graph.Domain, index int, storage Storage) state.Share {
	share := state.Share{Options: state.Options{Task: index, Tasks: domain.Tasks, Cache: storage.Cache, Warm: storage.Warm, Loads: storage.Loads}}
	switch bolt := domain.Node; {
	case domain.Kind == graph.Join:
		share.Log = state.LogName(state.Join, bolt.Ref, bolt.Bolt.Join.Signature)
	case bolt.Bolt.State != nil:
		share.Log = state.LogName(state.Keyed, bolt.Ref, bolt.Bolt.State.Signature)
	default: // it only ticks
		share.Log = state.LogName(state.Keyed, bolt.Ref, "")
	}
	share.Clock = clockOf(domain)
	return share
}

// clockOf returns the clock on which a store's values are due.
func clockOf(domain *graph.Domain) state.Clock {
	switch plan := domain.Node.Bolt.State; {
	case domain.Kind == graph.Join:
		return state.Live
	case plan != nil && plan.Expires:
		return state.Event
	case plan != nil && plan.TTL > 0:
		return state.Aged
	}
	return state.None
}

// read repeats a read of the log for as long as its error may pass. Any other fails the run.
func (s *store) read(ctx context.Context, what string, try func() error) (err error) {
	if !s.c.PersistWithin(ctx, what, func() error {
		s.run.Lease.Pass(ctx)
		err = try()
		if err != nil && (ctx.Err() != nil || jetstream.Passing(err) || errors.Is(err, jetstream.ErrFenced) || errors.Is(err, cache.ErrLost)) {
			return err
		}
		return nil
	}) {
		return ctx.Err()
	}
	if err != nil {
		s.run.Fail(s.c.Blame(err))
		close(s.broken)
	}
	return err
}

// load is no part of opening the task, since a generation that never runs must fence
// nobody, and since it may take long. It returns nil if the state was not loaded.
func (s *store) load() (log *state.Log) {
	var table *state.Table
	share, run := shareOf(s.Domain, s.Index, s.Storage), state.Run{Epoch: s.run.Epoch, Round: s.run.Round, Afresh: s.afresh}
	if err := s.read(s.loading, "loading its state", func() (err error) {
		log, table, err = state.Open(s.loading, s.run.Store, s.run.Topology, share.Log, share.Options, run)
		return err
	}); err != nil {
		return nil
	}
	table.Repair = func() error { return s.repair(log) }
	s.mu.Lock()
	s.table, s.recovered = table, table.LastRef()
	s.mu.Unlock()
	close(s.loaded)
	return log
}

// repair is called by the table, with mu held. So the task stands still until it returns.
func (s *store) repair(log *state.Log) error {
	const what = "the cache"
	s.repairing.Store(true)
	defer s.repairing.Store(false)
	s.c.Outages.Set(what, errors.New("its part of the worker's cache was lost, and is being read again from the store"))
	defer s.c.Outages.Set(what, nil)
	return s.read(s.run.Life, "reading its state again", func() error { return log.Repair(s.run.Life, s.table) })
}

// lockUnlessRepairing locks mu for a caller that serves other tasks too, and so should not wait long.
func (s *store) lockUnlessRepairing() bool {
	if s.repairing.Load() {
		return false
	}
	s.mu.Lock()
	return true
}

// leave ends the table. If the worker goes on with the topology, its groups stay warm. That
// takes a last record, also after an abort: to the sources, it is as if a crash had come just after it.
func (s *store) leave(log *state.Log) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.run.Continues() || !s.run.Lease.Open() {
		s.table.Release()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leavePatience)
	defer cancel()
	_ = log.Leave(ctx, s.table) // the next start reads what was not left
}
