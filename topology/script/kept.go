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
	topology.Written
	bytes   int
	expires time.Time
}

func weigh(emissions []topology.Emission) int {
	const overhead = 256
	return size(emissions) + len(emissions)*overhead
}

func size(emissions []topology.Emission) (bytes int) {
	for i := range emissions {
		bytes += emissions[i].Fields.Size()
	}
	return bytes
}

// Written returns what a bolt from [Wrap] has written for a tuple whose script is yet to
// succeed, or nil. Parked with the tuple, it spares the next run that write.
func Written(b topology.Bolt, t *topology.Tuple) *topology.Written {
	if w, wrapped := b.(*bolt); wrapped && w.kept != nil {
		w.kept.mu.Lock()
		defer w.kept.mu.Unlock()
		if known := w.kept.byID[t.ID]; known != nil {
			return &known.Written
		}
	}
	return t.Written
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
			entry.Changes, entry.bytes = append(entry.Changes, c), entry.bytes+c.Key.Value.Size()+c.Value.Size()
		}
		if !k.reserve(entry.bytes, now) {
			return false
		}
		entry.Rows, k.byID[id] = slices.Clone(rows), entry
		for i := range rows {
			entry.Rows[i].Fields = rows[i].Fields.Clone()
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
