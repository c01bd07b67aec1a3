package state

import (
	"cmp"

	"github.com/galestream/gale/topology"
)

// entry is a cell or a remembered id, with its due. Empty data mean that there is none.
type entry struct {
	data string
	// change is its place in Table.changed, if the change there has its id, and the bit used.
	change uint32
	// timer is the serial of its timer, or taken, or zero.
	timer uint32
}

const (
	// used marks an entry that was wanted again since the last eviction from its group.
	used     = 1 << 31
	noChange = used - 1
)

// backend holds the entries of one key group. Each is either in memory or on disk, and never in
// both: it is moved to memory when it is wanted, and back when memory runs short. So the table
// works on memory alone, and only find, next and each look further. The zero backend is empty.
type backend struct {
	// entries may also have empty ones, each of which says that the disk has none for its id.
	entries entries
	cold    *cold // nil until something goes to disk
	// These count the entries in both places.
	cells, timers, ids int
	entryBytes         int64
}

// drop deletes all entries.
func (b *backend) drop() {
	if b.cold != nil {
		b.cold.Drop()
	}
	*b = backend{}
}

// memory is about what the entries take there.
func (b *backend) memory() int64 {
	return b.entryBytes - b.cold.size() + b.entries.overhead()
}

// find returns an entry, which is in memory from then on.
func (t *Table) find(number int, id topology.ID) entry {
	for g := t.group(number); ; t.repair() {
		if e, found := g.entries.get(id); found || g.cold == nil {
			return e
		}
		if e, err := t.fetch(number, id); err == nil {
			return e
		}
	}
}

// replace puts an entry in the place of old, which find has just given. Either may be empty.
func (t *Table) replace(number int, id topology.ID, old, e entry) {
	g := t.group(number)
	t.count(g, old.data, -1)
	t.count(g, e.data, 1)
	if e.data == "" {
		g.entries.delete(id)
		return
	}
	g.entries.put(id, e)
	if old.data == "" {
		t.grown += entryBytes + keyBytes
	}
	t.grown += int64(len(e.data) - len(old.data))
}

// next returns the first entry whose id has the Hi of from, and at least its Lo.
func (t *Table) next(number int, from topology.ID) (topology.ID, string) {
	for g := t.group(number); ; t.repair() {
		id, data := g.entries.next(from)
		if g.cold == nil {
			return id, data
		}
		if id, data, err := g.cold.nextBefore(from, id, data); err == nil {
			return id, data
		}
	}
}

// each gives every entry, in no fixed order, and moves none. After an error nothing that it
// gave counts, and the table must be repaired.
func (b *backend) each(f func(id topology.ID, data string)) error {
	for id, e := range b.entries.all() {
		if e.data != "" {
			f(id, e.data)
		}
	}
	if b.cold == nil {
		return nil
	}
	return b.cold.each(f)
}

func lessID(a, b topology.ID) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

func compareIDs(a, b topology.ID) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}
