package window

import (
	"iter"
	"math"

	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// whole is what the kinds share whose windows do not overlap, and are each one pane at its number.
type whole struct{}

func (whole) expire(c *call, part uint64, stored value.Value) { c.closeStored(part, stored) }

func (whole) find(c *call, number int64) *pane { return c.key.find(uint64(number)) }

func (whole) all(c *call) iter.Seq[*pane] {
	return func(yield func(*pane) bool) {
		for number := range wholeWindows(c.key.store.State) {
			if !yield(c.key.find(uint64(number))) {
				return
			}
		}
	}
}

// wholeWindows gives the numbers of a key's windows that are stored whole, in order.
func wholeWindows(state topology.State) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, from := range []uint64{math.MaxUint64 - part.Span + 1, 0} { // those below zero come first
			for at, stored := range state.Part(from).Parts() {
				if at-from >= part.Span {
					break
				}
				if stored.Kind() == value.KindArray && !yield(int64(at)) {
					return
				}
			}
		}
	}
}

// tumbling is windows by time, one after another. Each is due at its end.
type tumbling struct {
	whole
	grid *grid.Grid
}

func (t tumbling) add(c *call, at int64) (number int64, open bool, err error) {
	number = t.grid.Slice(at)
	window := c.key.findOrNew(uint64(number))
	start, end := window.start, window.end
	if window.tuples == 0 {
		start, end = t.grid.Start(number), t.grid.End(number)
	}
	if end <= c.watermark {
		return 0, false, errLate
	}
	err = c.accept(at, window)
	if err != nil {
		return 0, false, err
	}
	c.changed = window.add(start, end, c.inputs, c.key.store)
	c.key.put(window, dueAt(end))
	return number, true, nil
}

func (t tumbling) find(c *call, number int64) *pane {
	if window := t.whole.find(c, number); window != nil && window.end > c.watermark {
		return window
	}
	return nil
}

// counted is windows by count, one after another. A key has at most one, which is due when the input ends.
type counted struct {
	whole
	length int64
}

func (k counted) add(c *call, at int64) (number int64, open bool, err error) {
	const only = 1
	window := c.key.findOrNew(only)
	err = c.accept(at, window)
	if err != nil {
		return 0, false, err
	}
	c.changed = window.add(at, at, c.inputs, c.key.store)
	if window.tuples < k.length {
		c.key.put(window, topology.Forever)
		return only, true, nil
	}
	c.close(window)
	c.key.remove(only)
	return 0, false, nil
}

// endless is the one window of a key that never closes.
type endless struct{ whole }

func (endless) add(c *call, at int64) (number int64, open bool, err error) {
	window := c.key.findOrNew(0)
	err = c.accept(at, window)
	if err != nil {
		return 0, false, err
	}
	c.changed = window.add(at, at, c.inputs, c.key.store)
	c.key.put(window, 0)
	return 0, true, nil
}
