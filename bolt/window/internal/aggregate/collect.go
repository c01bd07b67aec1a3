package aggregate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "collect", New: func(Options) Accumulator { return new(list) }})
}

// chunkBytes is the size at which a list moves to a part of its own, so that adding
// to a window rewrites no more than this, however much it has collected.
const chunkBytes = 512

// list is stored as [bytes, [links], [time, value, ...]]. Each link is an earlier list, or the
// number of the part that has one. So values that have the same time stay in order of arrival.
type list struct {
	// bytes is what its values take in a row, those behind its links included.
	bytes int64
	// links and items are the texts of two arrays, without their brackets.
	links, items []byte
}

func (l *list) Load(stored value.Value) error {
	l.bytes, l.links, l.items = 0, l.links[:0], l.items[:0]
	if !stored.IsNull() {
		var bytes, links, items value.Value
		Unpack(stored, &bytes, &links, &items)
		l.bytes, l.links, l.items = Integer(bytes), append(l.links, inner(links)...), append(l.items, inner(items)...)
	}
	return nil
}

// inner returns the text between the brackets of an array, or the quotes of a string.
func inner(v value.Value) string { return v.JSON()[1 : v.Size()-1] }

func (l *list) AppendStored(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, '['), l.bytes, 10)
	dst = append(append(dst, ",["...), l.links...)
	return append(append(append(dst, "],["...), l.items...), "]]"...)
}

func (l *list) Try(in *Input) (Size, error) {
	stored := len(l.links) + len(l.items) + 4*integerBytes
	if stored+in.Value.Size() > topology.MaxStateBytes {
		return Size{}, fmt.Errorf("the value is too large to collect; the most is about %d MiB", topology.MaxStateBytes>>20)
	}
	return Size{max(stored, chunkBytes), int(l.bytes) + in.Value.Size() + len("[,]")}, nil
}

func (l *list) Add(in *Input, store *Store) bool {
	l.bytes += int64(in.Value.Size()) + 1
	l.items = append(append(strconv.AppendInt(separate(l.items), in.Time, 10), ','), in.Value.JSON()...)
	if len(l.links)+len(l.items) < chunkBytes {
		return true
	}
	text := l.AppendStored(nil)
	chunk := part.Chunks + xxh3.HashSeed(text, store.Owner)%part.Span
	for !store.Get(chunk).IsNull() {
		chunk++
	}
	store.Set(chunk, value.Trusted(string(text)), 0)
	l.links, l.items = strconv.AppendUint(l.links[:0], chunk, 10), l.items[:0]
	return true
}

func (l *list) Merge(other Accumulator, _ *Store) {
	later := other.(*list)
	l.bytes += later.bytes
	if len(later.links) > 0 {
		if len(l.items) > 0 { // they arrived before what the later list links to
			l.links, l.items = (&list{items: l.items}).AppendStored(separate(l.links)), l.items[:0]
		}
		l.links = append(separate(l.links), later.links...)
	}
	if len(later.items) > 0 {
		l.items = append(separate(l.items), later.items...)
	}
}

func (l *list) AppendResult(dst []byte, store *Store) ([]byte, error) {
	type item struct {
		time  int64
		value value.Value
	}
	var items []item // the last to arrive first
	whole := l.walk(store, func(_ uint64, some value.Value) {
		from := len(items)
		for i, element := range some.Elements() {
			if i%2 == 0 {
				items = append(items, item{time: Integer(element)})
			} else {
				items[len(items)-1].value = element
			}
		}
		slices.Reverse(items[from:])
	})
	if !whole {
		return dst, errors.New("the values that the window collected are no longer in the bolt's state")
	}
	slices.Reverse(items)
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.time, b.time) })
	dst = append(dst, '[')
	for _, it := range items {
		dst = append(separate(dst), it.value.JSON()...)
	}
	return append(dst, ']'), nil
}

// Release implements [Releaser].
func (l *list) Release(store *Store) {
	if len(l.links) == 0 {
		return
	}
	l.walk(store, func(chunk uint64, _ value.Value) {
		if chunk != 0 {
			store.Delete(chunk)
		}
	})
}

// walk visits the items of the list and of all that it links to, the last to arrive first, each
// with its part or zero. It reports whether all were there.
func (l *list) walk(store *Store, visit func(chunk uint64, items value.Value)) (whole bool) {
	whole = true
	for todo := []value.Value{value.Trusted(string(l.AppendStored(nil)))}; len(todo) > 0; {
		next, chunk := todo[len(todo)-1], uint64(0)
		todo = todo[:len(todo)-1]
		if next.Kind() == value.KindNumber {
			chunk = uint64(Integer(next))
			next = store.Get(chunk)
			whole = whole && !next.IsNull()
		}
		var bytes, links, items value.Value
		Unpack(next, &bytes, &links, &items)
		visit(chunk, items)
		for _, link := range links.Elements() {
			todo = append(todo, link)
		}
	}
	return whole
}
