package window

import (
	"errors"
	"strconv"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/topology/value"
)

// paneBytes is the most that a stored pane takes beside its partial results.
const paneBytes = 64

// pane is the partial results of some tuples of one key: a window, or slices of sliding windows.
// It is stored as [start, end, tuples, partial results...].
type pane struct {
	// start and end are a window's bounds, if it has fixed ones. Otherwise they are the least and
	// the greatest time of its tuples.
	start, end, tuples int64
	// partials has one for each column, which is nil if that has a tally.
	partials []aggregate.Accumulator
	// number is that of a sliding window, by which tallies know it.
	number int64
	// err says that a stored pane could not be read. Whatever is merged from it has the error too.
	err error

	// These say where and whether it is to be saved.
	part    uint64
	due     int64
	unsaved bool
}

// load replaces the pane with a stored one. Null gives a pane without tuples.
func (p *pane) load(stored value.Value) {
	*p = pane{partials: p.partials}
	found := 0
	for i, element := range stored.Elements() {
		switch i {
		case 0:
			p.start = aggregate.Integer(element)
		case 1:
			p.end = aggregate.Integer(element)
		case 2:
			p.tuples = aggregate.Integer(element)
		default:
			p.loadPartial(found, element)
			found++
		}
	}
	if !stored.IsNull() && found != len(p.partials) {
		p.err = errors.New("the window was made with other aggregates than the bolt has now")
	}
	for column := found; column < len(p.partials); column++ {
		p.loadPartial(column, value.Null)
	}
}

func (p *pane) loadPartial(column int, stored value.Value) {
	if column >= len(p.partials) || p.partials[column] == nil {
		return
	}
	err := p.partials[column].Load(stored)
	if err != nil {
		p.err = err
	}
}

func (p *pane) appendStored(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, '['), p.start, 10)
	dst = strconv.AppendInt(append(dst, ','), p.end, 10)
	dst = strconv.AppendInt(append(dst, ','), p.tuples, 10)
	for _, partial := range p.partials {
		if partial == nil {
			dst = append(dst, ",null"...)
		} else {
			dst = partial.AppendStored(append(dst, ','))
		}
	}
	return append(dst, ']')
}

// add takes a tuple's inputs, and widens the pane to these bounds. It reports whether the tuple is
// the pane's first, or may have changed an aggregate.
func (p *pane) add(start, end int64, inputs []aggregate.Input, store *aggregate.Store) (changed bool) {
	changed = p.tuples == 0
	p.widen(start, end, 1)
	store.Owner = p.part
	for i, partial := range p.partials {
		if partial != nil && !inputs[i].Value.IsNull() {
			changed = partial.Add(&inputs[i], store) || changed
		}
	}
	return changed
}

// merge takes in a pane whose tuples arrived later. It may be nil.
func (p *pane) merge(later *pane, store *aggregate.Store) {
	switch {
	case later == nil:
	case later.err != nil:
		p.err = later.err
	case later.tuples > 0:
		p.widen(later.start, later.end, later.tuples)
		for i, partial := range p.partials {
			if partial != nil {
				partial.Merge(later.partials[i], store)
			}
		}
	}
}

func (p *pane) widen(start, end, tuples int64) {
	if p.tuples > 0 {
		start, end = min(start, p.start), max(end, p.end)
	}
	p.start, p.end, p.tuples = start, end, p.tuples+tuples
}

// release deletes what the pane has in other parts of the state.
func (p *pane) release(store *aggregate.Store) {
	for _, partial := range p.partials {
		if releaser, ok := partial.(aggregate.Releaser); ok {
			releaser.Release(store)
		}
	}
}
