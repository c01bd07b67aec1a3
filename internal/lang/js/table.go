package js

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/dop251/goja"
)

// member is one member of an object. It has its JSON, the value that a script holds, or both.
type member struct {
	name  string
	text  string
	live  goja.Value
	inner container // set if live is an object or an array that was made of text
	place uint32    // of text, as in [value.Part]

	// These two are for the changes of an [object].
	moved  bool // it was deleted, so it has lost the place that the source gives it
	placed bool // the source has this name, and gives it its place

	removed bool // from its table
}

// table keeps members in the order in which they were added, and finds them by name. A pointer to
// a member lasts until the next add or remove.
type table struct {
	members []member
	hashed  *hashed // nil while a search is quicker
}

// hashed has the places of a table's members, counted from 1, by open addressing. Building a Go map
// for each wide row would cost several times as much.
type hashed struct {
	places  []int32
	removed int
}

const maxSearch = 12

var seed = maphash.MakeSeed()

func (t *table) find(name string) *member {
	if t.hashed == nil {
		for i := range t.members {
			if t.members[i].name == name {
				return &t.members[i]
			}
		}
		return nil
	}
	places := t.hashed.places
	for at := maphash.String(seed, name); ; at++ {
		place := places[at&uint64(len(places)-1)]
		if place == 0 {
			return nil
		}
		if m := &t.members[place-1]; m.name == name && !m.removed {
			return m
		}
	}
}

// add appends a member whose name the table does not have.
func (t *table) add(name string) *member {
	if len(t.members) == cap(t.members) {
		t.members = slices.Grow(t.members, 3)
	}
	last := len(t.members)
	t.members = t.members[:last+1] // spare room is always zero
	t.members[last].name = name
	switch {
	case t.hashed != nil && 2*len(t.members) <= len(t.hashed.places):
		t.hash(last)
	case len(t.members) > maxSearch:
		t.rebuild()
	}
	return &t.members[len(t.members)-1]
}

func (t *table) remove(m *member) {
	*m = member{removed: true}
	if t.hashed != nil {
		if t.hashed.removed++; t.hashed.removed <= len(t.members)/2 {
			return
		}
	}
	t.rebuild()
}

// rebuild drops the removed members, and hashes the others if they are many.
func (t *table) rebuild() {
	t.members, t.hashed = slices.DeleteFunc(t.members, func(m member) bool { return m.removed }), nil
	if len(t.members) > maxSearch {
		room := min(cap(t.members), 8*len(t.members))
		t.hashed = &hashed{places: make([]int32, 2<<bits.Len(uint(room)))}
		for i := range t.members {
			t.hash(i)
		}
	}
}

func (t *table) hash(i int) {
	places := t.hashed.places
	at, mask := maphash.String(seed, t.members[i].name), uint64(len(places)-1)
	for places[at&mask] != 0 {
		at++
	}
	places[at&mask] = int32(i + 1)
}

// nameFilter is a Bloom filter, which shows without allocating that the names of an object differ.
type nameFilter [128]uint64

// add reports false if the name may have been added before.
func (f *nameFilter) add(name string) (fresh bool) {
	hash := maphash.String(seed, name)
	word, mask := &f[hash%uint64(len(f))], uint64(1)<<(hash>>8&63)|1<<(hash>>16&63)|1<<(hash>>24&63)
	fresh = *word&mask != mask
	*word |= mask
	return fresh
}
