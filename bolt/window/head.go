package window

import (
	"slices"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology/value"
)

// head says how far a key's sliding windows have come. It is stored as
// [next, seen, nodesEnd, ordersText, [slice, from, slot]...].
type head struct {
	// next is the first window with tuples that has not fired, or none.
	next int64
	// seen counts the key's tuples, if the windows go by count.
	seen int64
	// nodesEnd is past the slices of all the tree's nodes.
	nodesEnd int64
	// ordersText says that an aggregate has had to order a string.
	ordersText bool
	held       []held
}

// held is a pane of tuples that came when some windows of their slice had closed, but had not
// yet fired. They stay out of the slice until those have.
type held struct {
	// from is the first window in which they count.
	slice, from int64
	slot        int64
}

func (h held) part() uint64 { return part.Held + uint64(h.slot) }

func readHead(stored value.Value) *head {
	h := &head{next: none, nodesEnd: -none}
	for i, element := range stored.Elements() {
		switch n := aggregate.Integer(element); i {
		case 0:
			h.next = n
		case 1:
			h.seen = n
		case 2:
			h.nodesEnd = n
		case 3:
			h.ordersText = element.Truthy()
		default:
			var slice, from, slot value.Value
			aggregate.Unpack(element, &slice, &from, &slot)
			h.held = append(h.held, held{aggregate.Integer(slice), aggregate.Integer(from), aggregate.Integer(slot)})
		}
	}
	return h
}

// encode returns null if the key has no windows left.
func (h *head) encode() value.Value {
	if h.next == none {
		return value.Null
	}
	elements := []value.Value{value.Int(h.next), value.Int(h.seen), value.Int(h.nodesEnd), value.Bool(h.ordersText)}
	for _, one := range h.held {
		elements = append(elements, value.Array(value.Int(one.slice), value.Int(one.from), value.Int(one.slot)))
	}
	return value.Array(elements...)
}

// holding returns where the tuples of a slice wait that count from a window on. It may be a new place.
func (h *head) holding(slice, from int64) held {
	if i := slices.IndexFunc(h.held, func(one held) bool { return one.slice == slice && one.from == from }); i >= 0 {
		return h.held[i]
	}
	if len(h.held) == 0 {
		return held{slice, from, 0}
	}
	return held{slice, from, h.held[len(h.held)-1].slot + 1}
}
