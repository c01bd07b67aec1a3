package tupleid

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Map is a map whose keys are ids, such as those of tuples or of keys. An id is a hash
// already, so a lookup costs one multiplication and reads two places in memory, where Go's
// own map hashes again and reads five. The zero Map is empty.
//
// A pointer to a value lasts until an id is added or deleted.
type Map[V any] struct {
	items []item[V]
	// slots is a hash table with linear probing, whose length is a power of two. A slot is zero, or
	// has an id's hash in its upper half and the number of its item, counted from 1, in its lower.
	slots []uint64
	// seed keeps anyone from choosing ids that collide.
	seed ID
}

type item[V any] struct {
	id    ID
	value V
}

const numberMask = 1<<32 - 1

// Len returns the number of ids.
func (m *Map[V]) Len() int { return len(m.items) }

// Get returns an id's value, or the zero value.
func (m *Map[V]) Get(id ID) (value V) {
	if found := m.Find(id); found != nil {
		return *found
	}
	return value
}

// Find returns the place of an id's value, or nil.
func (m *Map[V]) Find(id ID) *V {
	if len(m.items) == 0 {
		return nil
	}
	if slot, _ := m.probe(id); m.slots[slot] != 0 {
		return &m.items[m.slots[slot]&numberMask-1].value
	}
	return nil
}

// Add returns the place of an id's value. If the id is new, it is added with the zero value.
func (m *Map[V]) Add(id ID) (value *V, isNew bool) {
	if 4*len(m.items) >= 3*len(m.slots) {
		m.rebuild(max(2*len(m.slots), 4)) // which moves no item
	}
	slot, hash := m.probe(id)
	if isNew = m.slots[slot] == 0; isNew {
		m.items = append(m.items, item[V]{id: id})
		m.slots[slot] = hash | uint64(len(m.items))
	}
	return &m.items[m.slots[slot]&numberMask-1].value, isNew
}

// Set gives an id a value.
func (m *Map[V]) Set(id ID, value V) {
	place, _ := m.Add(id)
	*place = value
}

// Delete removes an id, if it is there.
func (m *Map[V]) Delete(id ID) {
	if len(m.items) == 0 {
		return
	}
	gap, _ := m.probe(id)
	number, last := m.slots[gap]&numberMask, len(m.items)-1
	if number == 0 {
		return
	}
	// The last item takes the place of the deleted one.
	moved, hash := m.probe(m.items[last].id)
	m.slots[moved], m.items[number-1] = hash|number, m.items[last]
	m.items[last] = item[V]{}
	m.items = m.items[:last]
	// A later slot moves back into the gap, unless that would put it before its hash's own place.
	mask := uint64(len(m.slots) - 1)
	for next := (gap + 1) & mask; m.slots[next] != 0; next = (next + 1) & mask {
		if (next-m.slots[next]>>32)&mask >= (next-gap)&mask {
			m.slots[gap], gap = m.slots[next], next
		}
	}
	m.slots[gap] = 0
}

// DeleteFunc removes the ids for which drop returns true. For many ids it is quicker than Delete.
func (m *Map[V]) DeleteFunc(drop func(ID, *V) bool) {
	before, kept := len(m.items), 0
	for i := range m.items {
		if it := &m.items[i]; !drop(it.id, &it.value) {
			m.items[kept] = *it
			kept++
		}
	}
	if kept < before {
		m.truncate(kept)
	}
}

// Clear removes all ids.
func (m *Map[V]) Clear() {
	if len(m.items) > 0 {
		m.truncate(0)
	}
}

// All gives each id with the place of its value, in no fixed order. The loop must not add or delete.
func (m *Map[V]) All() iter.Seq2[ID, *V] {
	return func(yield func(ID, *V) bool) {
		for i := range m.items {
			if !yield(m.items[i].id, &m.items[i].value) {
				return
			}
		}
	}
}

// truncate keeps the first n items. The map keeps its room for reuse, unless that is far more than it has just needed.
func (m *Map[V]) truncate(n int) {
	size := len(m.slots)
	roomy := size > 64 && size > 16*len(m.items)
	clear(m.items[n:])
	m.items = m.items[:n]
	if roomy {
		m.items, size = slices.Clone(m.items), size/4
	}
	m.rebuild(size)
}

// probe returns the slot that has an id, or else the free one in which it belongs. It also returns the
// hash, as the upper half of a slot.
func (m *Map[V]) probe(id ID) (slot, hash uint64) {
	hash, mask := m.hash(id), uint64(len(m.slots)-1)
	for slot = hash >> 32 & mask; ; slot = (slot + 1) & mask {
		if s := m.slots[slot]; s == 0 || s&^numberMask == hash && m.items[s&numberMask-1].id == id {
			return slot, hash
		}
	}
}

func (m *Map[V]) hash(id ID) uint64 {
	// The parts of one key differ in few bits, so the product is mixed once more.
	hi, lo := bits.Mul64(id.Hi^m.seed.Hi, id.Lo^m.seed.Lo)
	hi, lo = bits.Mul64(hi^lo, 0x9e3779b97f4a7c15)
	return (hi ^ lo) &^ numberMask
}

func (m *Map[V]) rebuild(size int) {
	if size == len(m.slots) {
		clear(m.slots)
	} else {
		m.slots, m.seed = make([]uint64, size), ID{rand.Uint64(), rand.Uint64()}
	}
	mask := uint64(size - 1)
	for i := range m.items {
		hash := m.hash(m.items[i].id)
		slot := hash >> 32 & mask
		for m.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		m.slots[slot] = hash | uint64(i+1)
	}
}
