package window

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// chunkBytes is the size at which a list moves to a part of its own, so that adding
// to a window rewrites no more than this, however much it has collected.
const chunkBytes = 512

// list is the partial result of collect, stored as [bytes, [links], [time, value, ...]].
// Each link is the part of an earlier list. Those parts have no due: they are deleted
// when the row is made.
type list struct {
	// bytes is what its values take in a row, those behind its links included.
	bytes int64
	// links and items are the texts of two arrays, without their brackets.
	links, items string
}

func listOf(v value.Value, time int64) value.Value {
	return value.Array(value.Int(int64(v.Size())+1), value.Array(), value.Array(value.Int(time), v))
}

func readList(v value.Value) (l list) {
	for i, element := range v.Elements() {
		switch text := element.JSON(); i {
		case 0:
			l.bytes = integer(element)
		case 1:
			l.links = text[1 : len(text)-1]
		default:
			l.items = text[1 : len(text)-1]
		}
	}
	return l
}

// append appends the list that has all of l and then all of m.
func (l list) append(dst []byte, m list) []byte {
	dst = strconv.AppendInt(append(dst, '['), l.bytes+m.bytes, 10)
	return append(appendJoined(appendJoined(dst, l.links, m.links), l.items, m.items), ']')
}

func appendJoined(dst []byte, a, b string) []byte {
	dst = append(append(dst, ",["...), a...)
	if a != "" && b != "" {
		dst = append(dst, ',')
	}
	return append(append(dst, b...), ']')
}

// merge appends the list that has all of l and then all of m, or a link to it if it
// is long. owner tells their window from the key's others.
func (l list) merge(dst []byte, m list, c *call, owner uint64) ([]byte, error) {
	from := len(dst)
	if dst = l.append(dst, m); len(dst)-from < chunkBytes {
		return dst, nil
	}
	if len(dst)-from > topology.MaxStateBytes {
		return dst, fmt.Errorf("the value is too large to collect; the most is about %d MiB", topology.MaxStateBytes>>20)
	}
	part := chunkParts + xxh3.HashSeed(dst[from:], owner)%partsOfAKind
	for !c.state.Part(part).Get().IsNull() {
		part++
	}
	c.set(part, value.Trusted(string(dst[from:])), 0)
	return list{bytes: l.bytes + m.bytes, links: strconv.FormatUint(part, 10)}.append(dst[:from], list{}), nil
}

// take returns the values in order of time, and deletes the parts that held them.
// A list's links come before its items, so values of one time stay as they arrived.
func (l list) take(state topology.State) (value.Value, error) {
	type item struct {
		time  int64
		value value.Value
	}
	var items []item // the last to arrive first
	for todo := []list{l}; len(todo) > 0; {
		l, todo = todo[len(todo)-1], todo[:len(todo)-1]
		from := len(items)
		for i, element := range value.Trusted("[" + l.items + "]").Elements() {
			if i%2 == 0 {
				items = append(items, item{time: integer(element)})
			} else {
				items[len(items)-1].value = element
			}
		}
		slices.Reverse(items[from:])
		for _, link := range value.Trusted("[" + l.links + "]").Elements() {
			chunk := state.Part(uint64(integer(link)))
			stored := chunk.Get()
			if stored.IsNull() {
				return value.Null, errors.New("the values that the window collected are no longer in the bolt's state")
			}
			todo = append(todo, readList(stored))
			chunk.Delete()
		}
	}
	slices.Reverse(items)
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.time, b.time) })
	values := make([]value.Value, len(items))
	for i, it := range items {
		values[i] = it.value
	}
	return value.Array(values...), nil
}
