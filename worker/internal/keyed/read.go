package keyed

import (
	"context"
	"errors"
	"math"

	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// This file lets a call read a task's state while the task goes on.
//
// A reader copies cells from the table, where a turn's changes are whole or absent, but may not
// be durable yet. So it calls AwaitStored before it tells anyone of them.

// ErrAway says that the task cannot answer for its state now, and that another may soon have it.
var ErrAway = errors.New("the task does not have its state")

// CellsOfKey returns a key's part 0, or with all, its other parts and its timers too.
func (s *State) CellsOfKey(ctx context.Context, key turn.Key, all bool) (cells []state.Cell, err error) {
	err = s.look(ctx, func() {
		if !all {
			if v, due := s.table.Get(&key, 0); !v.IsNull() {
				cells = append(cells, state.Cell{Key: key, Value: v, Due: due})
			}
			return
		}
		for kind := turn.Values; kind <= turn.EventTimers; kind++ {
			key := key.Of(kind)
			for cell, found := s.table.Next(&key, 0); found; cell, found = s.table.Next(&key, cell.Part+1) {
				cells = append(cells, cell)
				if cell.Part == math.MaxUint64 {
					break
				}
			}
		}
	})
	return cells, err
}

// CellsOfGroup returns the cells of one of the task's key groups. Those on disk stay there.
func (s *State) CellsOfGroup(ctx context.Context, group int) (cells []state.Cell, err error) {
	err = s.look(ctx, func() { cells = s.table.CellsOf(group, func(state.Cell) bool { return true }) })
	return cells, err
}

// look calls read with mu held, once the table is loaded.
func (s *State) look(ctx context.Context, read func()) error {
	select {
	case <-s.loaded:
	case <-s.broken:
	case <-s.loading.Done():
	case <-ctx.Done():
		return s.gaveUp("its state is still being loaded")
	}
	if !s.run.Lease.Open() || !s.lockUnlessRepairing() {
		return ErrAway
	}
	defer s.mu.Unlock()
	if s.table == nil || s.table.Err() != nil {
		return ErrAway
	}
	read()
	if s.table.Err() != nil {
		return ErrAway
	}
	return nil
}

// AwaitStored returns nil once all that was read so far is durable, if the lease still holds.
// Past the lease, another worker may have changed the state.
func (s *State) AwaitStored(ctx context.Context) error {
	var record uint64
	if err := s.look(ctx, func() {
		record = s.cuts
		if s.table.Dirty() {
			record++
		}
	}); err != nil {
		return err
	}
	switch {
	case !s.awaitRecord(ctx, record):
		return s.gaveUp("its latest changes are still being stored")
	case !s.run.Lease.Open() || s.run.Aborted():
		return ErrAway
	}
	return nil
}

// gaveUp returns the error of a wait whose context has ended, by its deadline or by a stop.
func (s *State) gaveUp(why string) error {
	if !s.run.Work.Going() {
		return ErrAway
	}
	return topology.Unavailable(errors.New(why))
}
