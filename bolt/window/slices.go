package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology/value"
)

const (
	// A node of the tree covers 2^fanBits nodes of the level below.
	fanBits = 2
	// levelParts is the room for each level. Half of it is for slices below zero.
	levelParts = 1 << 52
	// none stands for a slice or a window if there is no further one.
	none = math.MaxInt64
)

// tree merges runs of one key's slices in a number of steps that is logarithmic in their length.
//
// The slices are its level 0, and tuples change only those. A node on a higher level is what some
// neighbouring slices come to. It is a cache: it is stored when a window first needs it, and
// deleted when one of its slices changes or goes. So each node is merged about once, and is then
// read by all the windows that contain it.
type tree struct {
	key  *key
	head *head
	// top is the highest level. Its nodes are short enough to be used several times.
	top int
	// gaps are what scans have found, in order. Each has no slice, and ends at one or at none.
	gaps []grid.Range
}

func newTree(k *key, h *head, slicesPerWindow int64) *tree {
	t := &tree{key: k, head: h}
	for width(t.top+2) <= slicesPerWindow {
		t.top++
	}
	return t
}

// stored makes a tree its key's [header], so that it lasts for the batch.
func (t *tree) stored() (uint64, value.Value) { return part.Head, t.head.encode() }

// width returns how many slices a node covers.
func width(level int) int64 { return 1 << (fanBits * level) }

// nodePart returns the part of the node that has a slice. Those of one level are in order.
func nodePart(level int, slice int64) uint64 {
	return part.Slices + uint64(level)*levelParts + uint64(slice>>(fanBits*level)+levelParts/2)
}

// first returns the first slice with tuples from this one on, or none.
func (t *tree) first(from int64) int64 {
	i, _ := slices.BinarySearchFunc(t.gaps, from, func(gap grid.Range, from int64) int { return cmp.Compare(gap.To, from) })
	if i < len(t.gaps) && t.gaps[i].From <= from {
		return t.gaps[i].To
	}
	first := t.scan(from)
	if i < len(t.gaps) && t.gaps[i].To == first {
		t.gaps[i].From = from
	} else {
		t.gaps = slices.Insert(t.gaps, i, grid.Range{From: from, To: first})
	}
	return first
}

func (t *tree) scan(from int64) int64 {
	for at := range t.key.store.State.Part(nodePart(0, from)).Parts() {
		if at >= part.Slices+levelParts {
			break
		}
		return from + int64(at-nodePart(0, from))
	}
	return none
}

// merge adds a window's slices to a pane. The last may still be filling, so no node is made of that.
func (t *tree) merge(into *pane, window grid.Range) {
	t.gather(into, window.From, window.To-1, t.top)
	into.merge(t.key.find(nodePart(0, window.To-1)), t.key.store)
}

// gather adds a run of slices to a pane, by the largest nodes up to a level that fit in it.
func (t *tree) gather(into *pane, from, to int64, top int) {
	ahead := from // no slice lies between from and this
	for level := 0; from < to; from += width(level) {
		level = top
		for from%width(level) != 0 || from+width(level) > to {
			level--
		}
		end := from + width(level)
		if end <= ahead {
			continue
		}
		node := t.key.find(nodePart(level, from))
		into.merge(node, t.key.store)
		if node != nil || t.top == 0 { // a short window is quicker to look up than to scan
			continue
		}
		ahead = t.first(from)
		if ahead < end {
			t.build(into, level, from)
		}
	}
}

// build adds a node to a pane that has slices but is not stored. It is worth storing if it has several.
func (t *tree) build(into *pane, level int, from int64) {
	slice, end := t.first(from), from+width(level)
	if t.first(slice+1) >= end {
		into.merge(t.key.find(nodePart(0, slice)), t.key.store)
		return
	}
	node := t.key.keys.load(value.Null)
	t.gather(node, from, end, level-1)
	into.merge(node, t.key.store)
	if !t.key.keys.layout.fits(node) {
		return
	}
	node.part = nodePart(level, from)
	t.key.put(node, 0)
	if end > t.head.nodesEnd {
		t.head.nodesEnd, t.key.headerChanged = end, true
	}
}

// put takes a slice that has changed.
func (t *tree) put(slice int64, p *pane, isNew bool) {
	t.key.put(p, 0)
	if isNew {
		t.key.saveNow(p)
		t.gaps = t.gaps[:0]
	}
	t.dropNodes(slice)
}

// drop deletes a slice that is in no more open windows.
func (t *tree) drop(slice int64) {
	if p := t.key.find(nodePart(0, slice)); p != nil {
		p.release(t.key.store)
		t.key.remove(p.part)
		t.dropNodes(slice)
	}
}

func (t *tree) dropNodes(slice int64) {
	for level := 1; level <= t.top && slice < t.head.nodesEnd; level++ {
		if node := t.key.find(nodePart(level, slice)); node != nil {
			t.key.remove(node.part)
		}
	}
}

// hold takes a pane that has changed, which is where [head.holding] has said.
func (t *tree) hold(slice, from int64, p *pane) {
	t.key.put(p, 0)
	if p.tuples == 1 {
		t.head.held, t.key.headerChanged = append(t.head.held, t.head.holding(slice, from)), true
	}
}

// admitHeld moves tuples to their slices once the windows have fired that they do not count in.
func (t *tree) admitHeld() {
	t.head.held = slices.DeleteFunc(t.head.held, func(h held) bool {
		if h.from > t.head.next {
			return false
		}
		slice := t.key.findOrNew(nodePart(0, h.slice))
		slice.merge(t.key.find(h.part()), t.key.store)
		t.key.remove(h.part())
		t.put(h.slice, slice, true)
		return true
	})
}
