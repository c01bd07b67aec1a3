package script

import (
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology"
)

const (
	maxKeptBytes = 64 << 20
	// Nobody says when a tuple is given up, so rows that have waited this long
	// for its retry make room for others.
	keepFor = time.Hour
)

// keeper holds what a bolt that writes emitted for the tuples whose script failed,
// so that a retry runs the script alone. It is safe for concurrent use.
type keeper struct {
	clock clockwork.Clock

	mu   sync.Mutex
	room int // in bytes
	byID map[topology.ID]*kept
}

type kept struct {
	rows    []topology.Emission
	changes []topology.Change
	bytes   int
	expires time.Time
}

func weigh(emissions []topology.Emission) (bytes int) {
	const overhead = 256
	for i := range emissions {
		bytes += emissions[i].Fields.Size() + overhead
	}
	return bytes
}

// rows returns what is kept for a tuple, or nil, and the changes to state that came with it.
func (k *keeper) rows(id topology.ID) ([]topology.Emission, []topology.Change) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if known := k.byID[id]; known != nil {
		return known.rows, known.changes
	}
	return nil, nil
}

// keep reports whether there is room for the rows. A call may never be retried, so its
// rows stay only until the room is needed.
func (k *keeper) keep(id topology.ID, rows []topology.Emission, changes []topology.Change, called bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.clock.Now()
	entry := k.byID[id]
	if entry == nil {
		entry = &kept{bytes: weigh(rows)}
		for _, c := range changes {
			// The key is in the batch, which the next one reuses.
			c.Key, c.Value = &topology.StateKey{Value: c.Key.Value.Clone()}, c.Value.Clone()
			entry.changes, entry.bytes = append(entry.changes, c), entry.bytes+c.Key.Value.Size()+c.Value.Size()
		}
		if !k.reserve(entry.bytes, now) {
			return false
		}
		entry.rows, k.byID[id] = slices.Clone(rows), entry
		for i := range rows {
			entry.rows[i].Fields = rows[i].Fields.Clone()
		}
	}
	if !called {
		entry.expires = now.Add(keepFor)
	}
	return true
}

func (k *keeper) reserve(bytes int, now time.Time) bool {
	for id, entry := range k.byID {
		if bytes <= k.room {
			break
		}
		if now.After(entry.expires) {
			k.drop(id)
		}
	}
	if bytes > k.room {
		return false
	}
	k.room -= bytes
	return true
}

func (k *keeper) forget(id topology.ID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.drop(id)
}

func (k *keeper) drop(id topology.ID) {
	if entry := k.byID[id]; entry != nil {
		k.room += entry.bytes
		delete(k.byID, id)
	}
}
