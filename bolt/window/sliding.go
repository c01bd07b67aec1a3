package window

import (
	"iter"
	"slices"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// sliding is windows that overlap, by time or by count. A tuple changes only its slice, and a
// window is merged from a [tree] of slices when its row is wanted.
//
// A key's windows fire one after another. One value at part.Timers is due when the next does, and
// each firing sets it again. By count, tuples fire the windows, and that value is due when the input ends.
//
// The first release stored each sliding window whole, at its number. Such a pane is one more piece of its window.
type sliding struct {
	grid    *grid.Grid
	byCount bool
}

// treeOf returns the key's slices, with their head.
func (s *sliding) treeOf(k *key) *tree {
	if k.header == nil {
		h := readHead(k.store.Get(part.Head))
		if s.byCount && h.next == none {
			h.seen = aggregate.Integer(k.store.Get(0)) // where the first release counted
		}
		k.header = newTree(k, h, s.grid.Slices(0).To)
	}
	return k.header.(*tree)
}

func (s *sliding) add(c *call, at int64) (number int64, open bool, err error) {
	t := s.treeOf(c.key)
	slice, firstOpen := s.grid.Slice(t.head.seen), int64(-none)
	if !s.byCount {
		slice, firstOpen = s.grid.Slice(at), s.grid.FirstOpen(max(c.watermark, earliest))
	}
	windows := s.grid.Windows(slice)
	number = max(windows.From, firstOpen)
	if number >= windows.To {
		return 0, false, errLate
	}
	place, waits := nodePart(0, slice), number > windows.From && t.head.next < number
	if waits {
		place = t.head.holding(slice, number).part()
	}
	p := c.key.findOrNew(place)
	err = s.accept(c, t, at, p, number)
	if err != nil {
		return 0, false, err
	}

	c.changed = p.add(at, at, c.inputs, c.key.store)
	for i := range c.layout.columns {
		if tally := c.layout.columns[i].tally; tally != nil && !c.inputs[i].Value.IsNull() {
			tally.Add(&c.inputs[i], windows, number, c.key.store)
			c.changed = true
		}
	}
	if waits {
		t.hold(slice, number, p)
	} else {
		t.put(slice, p, p.tuples == 1)
	}
	// A value that has come due is gone if its turn has failed, so one that is overdue may be missing.
	if number < t.head.next || t.head.next < firstOpen && c.key.store.Get(part.Timers).IsNull() {
		t.head.next, c.key.headerChanged = min(number, t.head.next), true
		s.arm(t)
		if s.byCount {
			c.key.store.Delete(0) // the head has taken over its count
		}
	}
	if s.byCount {
		t.head.seen, c.key.headerChanged = t.head.seen+1, true
		if t.head.seen == number*s.grid.Step {
			s.fire(c, t)
			return 0, false, nil
		}
	}
	return number, true, nil
}

// accept checks a tuple against its slice. Where strings are ordered, it also checks it against
// its first open window, since it might not go with the values of another slice.
func (s *sliding) accept(c *call, t *tree, at int64, slice *pane, first int64) error {
	err := c.accept(at, slice)
	if err != nil {
		return err
	}
	ordersText := t.head.ordersText
	for i := range c.inputs {
		ordersText = ordersText || c.inputs[i].OrdersText()
	}
	if !ordersText {
		return nil
	}
	err = c.layout.try(c.inputs, c.key.store.State.Key(), s.window(t, first))
	if err == nil && !t.head.ordersText {
		t.head.ordersText, c.key.headerChanged = true, true
	}
	return err
}

// due returns the watermark at which window n fires by itself.
func (s *sliding) due(n int64) int64 {
	if s.byCount {
		return topology.Forever
	}
	return s.grid.End(n)
}

// arm sets the value that is due when the next window is, if there is one.
func (s *sliding) arm(t *tree) {
	if n := t.head.next; n != none {
		t.key.store.Set(part.Timers, value.Int(n), dueAt(s.due(n)))
	}
}

// window merges window n, into a pane that the next call reuses. It has no tuples if there are none.
func (s *sliding) window(t *tree, n int64) *pane {
	w := t.key.keys.blank()
	w.merge(t.key.find(uint64(n)), t.key.store)
	if n >= t.head.next { // an earlier one had closed before its slices got their tuples
		t.merge(w, s.grid.Slices(n))
	}
	for _, h := range t.head.held {
		if h.from <= n && s.grid.Slices(n).Has(h.slice) {
			w.merge(t.key.find(h.part()), t.key.store)
		}
	}
	if w.number = n; !s.byCount {
		w.start, w.end = s.grid.Start(n), s.grid.End(n)
	}
	return w
}

// after returns the first window after n that has a slice or held tuples, or none.
func (s *sliding) after(t *tree, n int64) int64 {
	next := int64(none)
	if t.key.find(nodePart(0, s.grid.Slices(n).To-1)) != nil { // this spares a busy key the scan
		return n + 1
	}
	if slice := t.first(s.grid.Slices(n + 1).From); slice != none {
		next = max(n+1, s.grid.Windows(slice).From)
	}
	for _, h := range t.head.held {
		if first := max(n+1, h.from); s.grid.Slices(first).Has(h.slice) {
			next = min(next, first)
		}
	}
	return next
}

// fire emits the next window's row, and deletes what no later window needs.
func (s *sliding) fire(c *call, t *tree) {
	n, k := t.head.next, c.key
	if w := s.window(t, n); w.tuples > 0 || w.err != nil {
		at := w.end - 1
		if s.byCount {
			at = 0
		}
		c.emitRow(w, true, at)
	}
	if whole := k.find(uint64(n)); whole != nil {
		whole.release(k.store)
		k.remove(whole.part)
	}
	next := s.after(t, n)
	for slice := s.grid.Slices(n).From; slice < s.grid.Slices(n+1).From; slice++ {
		t.drop(slice)
	}
	for i := range c.layout.columns {
		if tally := c.layout.columns[i].tally; tally != nil {
			tally.Advance(n, next, k.store)
		}
	}
	t.head.next, k.headerChanged = next, true
	t.admitHeld()
}

func (s *sliding) expire(c *call, at uint64, stored value.Value) {
	t := s.treeOf(c.key)
	switch n := int64(at); {
	case stored.Kind() == value.KindArray && t.head.next <= n && s.after(t, n-1) == n:
		c.key.store.Set(at, stored, 0) // a whole window, which is to fire with its slices
	case stored.Kind() == value.KindArray:
		c.closeStored(at, stored)
	case at == part.Timers:
		// Where a key has many windows, a turn that catches up fires several from what it has read once.
		// Otherwise it fires one, which keeps the rows of different keys about in order of time.
		for range min(max(s.grid.Length/s.grid.Step/16, 1), 64) {
			if t.head.next != none && s.due(t.head.next) <= c.watermark && c.keys.spent() <= 2*turnBytes {
				s.fire(c, t)
			}
		}
		s.arm(t)
	}
}

func (s *sliding) find(c *call, number int64) *pane {
	t := s.treeOf(c.key)
	if number < t.head.next || s.due(number) <= c.watermark {
		return nil
	}
	return s.window(t, number)
}

func (s *sliding) all(c *call) iter.Seq[*pane] {
	return func(yield func(*pane) bool) {
		t := s.treeOf(c.key)
		sliced, whole := t.head.next, slices.Collect(wholeWindows(c.key.store.State))
		for sliced != none || len(whole) > 0 {
			n := sliced
			if len(whole) > 0 && whole[0] <= n {
				n, whole = whole[0], whole[1:]
			}
			if w := s.window(t, n); w.tuples > 0 && !yield(w) {
				return
			}
			if n == sliced {
				sliced = s.after(t, n)
			}
		}
	}
}
