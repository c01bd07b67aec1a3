package state

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/tupleid"
)

// entries is the part of a key group that is in memory. The ids of one key's cells differ only in
// their lower halves, and those cells are kept together and in order. So a bolt that reads several
// parts of a key finds them close by, and can scan them. The zero entries is empty.
type entries struct {
	byKey tupleid.Map[ofKey]
	// count is that of the entries, and trees that of the keys with a tree.
	count, trees int
}

// ofKey is the entries whose ids have one upper half. Most keys never have a second, and need no tree.
type ofKey struct {
	lo   uint64
	only entry
	tree *btree.Map[uint64, entry]
}

// About what an entry, a key and a tree take, beside the entries' data.
const entryBytes, keyBytes, treeBytes = 40, 40, 192

func (m *entries) overhead() int64 {
	return int64(m.count*entryBytes + m.byKey.Len()*keyBytes + m.trees*treeBytes)
}

func upper(id topology.ID) topology.ID { return topology.ID{Hi: id.Hi} }

func (m *entries) get(id topology.ID) (e entry, found bool) {
	switch k := m.byKey.Find(upper(id)); {
	case k != nil && k.tree != nil:
		return k.tree.Get(id.Lo)
	case k != nil && k.lo == id.Lo:
		return k.only, true
	}
	return entry{}, false
}

func (m *entries) put(id topology.ID, e entry) {
	k, isNew := m.byKey.Add(upper(id))
	if k.tree == nil && (isNew || k.lo == id.Lo) {
		k.lo, k.only = id.Lo, e
	} else {
		if k.tree == nil {
			k.tree = new(btree.Map[uint64, entry])
			k.tree.Set(k.lo, k.only)
			k.only = entry{}
			m.trees++
		}
		_, replaced := k.tree.Set(id.Lo, e)
		isNew = !replaced
	}
	if isNew {
		m.count++
	}
}

func (m *entries) delete(id topology.ID) {
	switch k := m.byKey.Find(upper(id)); {
	case k != nil && k.tree != nil:
		if _, deleted := k.tree.Delete(id.Lo); deleted {
			m.count--
		}
		if k.tree.Len() == 0 {
			m.trees--
			m.byKey.Delete(upper(id))
		}
	case k != nil && k.lo == id.Lo:
		m.count--
		m.byKey.Delete(upper(id))
	}
}

// next returns the first entry with data whose id has the Hi of from, and at least its Lo.
func (m *entries) next(from topology.ID) (id topology.ID, data string) {
	id.Hi = from.Hi
	switch k := m.byKey.Find(upper(from)); {
	case k != nil && k.tree != nil:
		k.tree.Ascend(from.Lo, func(lo uint64, e entry) bool {
			id.Lo, data = lo, e.data
			return data == ""
		})
	case k != nil && k.lo >= from.Lo:
		id.Lo, data = k.lo, k.only.data
	}
	return id, data
}

// all gives the entries in no fixed order. The loop may replace them, but must not add or delete any.
func (m *entries) all() iter.Seq2[topology.ID, entry] {
	return func(yield func(topology.ID, entry) bool) {
		going := true
		for id, k := range m.byKey.All() {
			if k.tree == nil {
				going = yield(topology.ID{Hi: id.Hi, Lo: k.lo}, k.only)
			} else {
				k.tree.Scan(func(lo uint64, e entry) bool {
					going = yield(topology.ID{Hi: id.Hi, Lo: lo}, e)
					return going
				})
			}
			if !going {
				return
			}
		}
	}
}
