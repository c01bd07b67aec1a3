package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
)

// This file has what keeps a worker's restart from causing more handovers than it must.
//
// After a crash, the new process must wait for the old one's lease to run out. It announces
// itself meanwhile, and the leader keeps the tasks for it instead of giving them to others.
//
// After a stop in good order, others have the tasks already. The worker then takes tasks in any
// handover that comes, such as the next of a rolling restart, but causes none until it has settled.

// SettleTime is how long a worker is [Worker.Settling] after it has joined.
const SettleTime = 10 * time.Second

// Successor is the lease of a process that waits for a worker's name. Its value is the holder of
// that name. It is never renewed, so a successor that does not come holds the tasks up only for so long.
type Successor = lease.Record[string]

// Join takes the lease of a worker's name, as [lease.Acquire] does.
func Join(ctx context.Context, s *store.Store, ttl time.Duration, w Worker) (*lease.Lease[Worker], error) {
	var old WorkerLease
	if _, err := s.Get(ctx, WorkerKey(w.Name), &old); err != nil {
		return nil, err
	}
	if old.Holder == "" {
		return lease.Acquire(ctx, s, WorkerKey(w.Name), ttl, w, nil)
	}
	// It lasts until the old lease has run out, and then as long as the worker may take to report.
	successor, err := lease.Acquire(ctx, s, successorPrefix+w.Name, old.TTL+ttl, old.Holder, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	held, err := lease.Acquire(ctx, s, WorkerKey(w.Name), ttl, w, nil)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = successor.Release(ctx) // otherwise it runs out
	}
	return held, err
}

// returning reports whether a lost member's successor is on its way: it has announced itself, and
// has yet to say of each topology what it can run.
func (v *View) returning(name string) bool {
	successor, w := v.Successors[name], v.Workers[name]
	if successor == nil || v.Holds(Member{name, successor.Value}) {
		return false
	}
	missed, unchecked := false, false
	for topology, t := range v.Topologies {
		a := v.Assignments[topology]
		missed = missed || a != nil && a.Index(successor.Value) >= 0
		unchecked = unchecked || w == nil || !t.Killed && len(w.Value.Reports[topology].Refusals) == 0
	}
	return missed && unchecked
}

// awaitsSuccessor reports whether a member is lost, and about to be replaced under its name.
func (v *View) awaitsSuccessor(a *Assignment) bool {
	return slices.ContainsFunc(a.Members, func(m Member) bool { return v.returning(m.Name) && v.Successors[m.Name].Value == m.Holder })
}

// awaitsSettling reports whether the only reason for next is to give tasks back to workers that are still settling.
func (v *View) awaitsSettling(name string, a, next *Assignment) bool {
	newcomers := slices.DeleteFunc(slices.Clone(next.Members), func(m Member) bool { return slices.Contains(a.Members, m) })
	hasSettled := func(m Member) bool { return !slices.Contains(a.Left, m.Name) || !v.Workers[m.Name].Value.Settling }
	if len(newcomers) == 0 || slices.ContainsFunc(newcomers, hasSettled) || len(a.Unplaced) > 0 || len(v.leavers(a)) > 0 {
		return false
	}
	for ref, workers := range a.Workers {
		if slices.ContainsFunc(workers, func(w string) bool { return v.Workers[w].Value.Reports[name].Refusals[a.Revision][ref] != "" }) {
			return false
		}
	}
	return true
}

// leavers returns the members that are leaving the fleet in good order, or as many as a record has room for.
func (v *View) leavers(a *Assignment) (names []string) {
	for _, m := range a.Members {
		if v.Holds(m) && v.Workers[m.Name].Value.Leaving && len(names) < mostLeavers {
			names = append(names, m.Name)
		}
	}
	return names
}
