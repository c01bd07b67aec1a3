package keyed

import (
	"iter"

	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/route"
)

// view is a task's state as one executor's batch reads it. It implements [turn.StoredState].
type view struct {
	state *State
	keyer *route.Keyer
	// stale is the latest time at which a value that has outlived the ttl was set.
	stale int64
}

func (v *view) Load(key *turn.Key, part uint64) value.Value {
	v.state.mu.Lock()
	defer v.unlock()
	stored, due := v.state.table.Get(key, part)
	return v.unlessStale(key, part, stored, due)
}

func (v *view) unlessStale(key *turn.Key, part uint64, stored value.Value, due int64) value.Value {
	if due > v.stale || key.Kind != turn.Values || v.state.followsKey(part) {
		return stored
	}
	return value.Null
}

func (v *view) Next(key *turn.Key, from uint64) (part uint64, stored value.Value, found bool) {
	v.state.mu.Lock()
	defer v.unlock()
	cell, found := v.state.table.Next(key, from)
	return cell.Part, v.unlessStale(key, cell.Part, cell.Value, cell.Due), found
}

func (v *view) Locate(key value.Value) turn.Key {
	located := v.keyer.Locate(key)
	if !v.state.owns(located.Hash) {
		return turn.Key{}
	}
	return located
}

// Keys reads one key group at a time, so that the keys need not fit in memory.
func (v *view) Keys() iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		for group := v.state.table.FirstGroup(); v.state.table.Owns(group); group++ {
			for _, cell := range v.firstParts(group) {
				if !yield(cell.Key.Value) {
					return
				}
			}
		}
	}
}

func (v *view) firstParts(group int) []state.Cell {
	v.state.mu.Lock()
	defer v.unlock()
	return v.state.table.CellsOf(group, func(cell state.Cell) bool {
		return cell.Part == 0 && cell.Key.Kind == turn.Values && cell.Due > v.stale
	})
}

// unlock ends a read. The bolt must not go on with an answer from a table that has lost its
// entries. So the read then waits until nothing more can be stored or sent, and panics.
func (v *view) unlock() {
	err := v.state.table.Err()
	v.state.mu.Unlock()
	if err != nil {
		<-v.state.run.Life.Done()
		panic(err)
	}
}
