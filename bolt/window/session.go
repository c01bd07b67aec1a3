package window

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology/value"
)

// sessions are windows that last from their first tuple until a gap after their last. While the
// watermark is held, a key can have any number open, so they are found without a list of them.
//
// A session's level is how often the gap can be doubled within its length. Time is cut
// into slots of that doubled width, and the session is stored at the slot of its start.
// Sessions never overlap, so no two share a slot, and a tuple can touch only those in
// the few slots around it on each level. A session's number is its part.
type sessions struct{ gap int64 }

// summary is what part 0 says of a key's sessions, stored as [levels, horizon, closed].
type summary struct {
	// levels is above the level of each.
	levels int64
	// horizon is the greatest end of any, and closed that of any whose row was emitted.
	horizon, closed int64
}

var noSessions = summary{0, earliest, earliest}

func (s *summary) stored() (uint64, value.Value) {
	if *s == noSessions {
		return 0, value.Null
	}
	return 0, value.Array(value.Int(s.levels), value.Int(s.horizon), value.Int(s.closed))
}

func summaryOf(k *key) *summary {
	if k.header == nil {
		s := noSessions
		if stored := k.store.Get(0); !stored.IsNull() {
			var levels, horizon, closed value.Value
			aggregate.Unpack(stored, &levels, &horizon, &closed)
			s = summary{aggregate.Integer(levels), aggregate.Integer(horizon), aggregate.Integer(closed)}
		}
		k.header = &s
	}
	return k.header.(*summary)
}

func setSummary(k *key, to summary) {
	s := summaryOf(k)
	*s, k.headerChanged = to, k.headerChanged || *s != to
}

func slotPart(level, slot int64) uint64 {
	return part.Sessions + uint64(level)*part.Span + uint64(slot)%part.Span
}

// touched appends the sessions that a tuple at this time belongs to: at most two.
func (s sessions) touched(found []*pane, k *key, at int64) []*pane {
	for level := range summaryOf(k).levels {
		width := s.gap << level
		for slot := grid.FloorDiv(at, width) - 2; slot*width < at+s.gap; slot++ {
			if p := k.find(slotPart(level, slot)); p != nil && p.start < at+s.gap && at < p.end {
				found = append(found, p)
			}
		}
	}
	return found
}

func (s sessions) add(c *call, at int64) (number int64, open bool, err error) {
	was := *summaryOf(c.key)
	touched := s.touched(make([]*pane, 0, 2), c.key, at)
	// Closed sessions are forgotten after a gap, so an older tuple may not start one
	// or move the start of one: that might overlap them.
	timely := at+s.gap > c.watermark
	start, end := at, at+s.gap
	for _, p := range touched {
		if p.end <= c.watermark {
			return 0, false, errLate
		}
		timely, start, end = timely || p.start <= at, min(start, p.start), max(end, p.end)
	}
	if !timely || at < was.closed {
		return 0, false, errLate
	}
	level := int64(bits.Len64(uint64((end-start)/s.gap))) - 1
	place := slotPart(level, grid.FloorDiv(start, s.gap<<level))
	if len(touched) == 0 {
		touched = append(touched, c.key.findOrNew(place))
	}
	err = c.accept(at, touched...)
	if err != nil {
		return 0, false, err
	}

	joined := touched[0]
	if len(touched) > 1 {
		joined.merge(touched[1], c.key.store)
		s.leave(c, touched[1], place)
	}
	if joined.part != place {
		s.leave(c, joined, place)
		joined.part = place
	}
	c.changed = joined.add(start, end, c.inputs, c.key.store) || len(touched) > 1
	c.key.put(joined, dueAt(end))
	setSummary(c.key, summary{max(was.levels, level+1), max(was.horizon, end), was.closed})
	return int64(place), true, nil
}

// leave takes a session from its part. A running row that it is waiting to emit keeps its time.
func (s sessions) leave(c *call, session *pane, to uint64) {
	c.key.remove(session.part)
	if c.emit.Every > 0 && session.part != to {
		c.renumber(session.part, to)
	}
}

func (s sessions) find(c *call, number int64) *pane {
	if p := c.key.find(uint64(number)); p != nil && p.end > c.watermark {
		return p
	}
	return nil
}

func (s sessions) all(c *call) iter.Seq[*pane] {
	var open []*pane
	for at := range c.key.store.State.Part(part.Sessions).Parts() {
		open = append(open, c.key.find(at))
	}
	slices.SortFunc(open, func(a, b *pane) int { return cmp.Compare(a.start, b.start) })
	return slices.Values(open)
}

// expire takes a session, or the timer that its key's last one has set to forget the key.
func (s sessions) expire(c *call, at uint64, stored value.Value) {
	if stored.Kind() != value.KindArray {
		s.forget(c)
		return
	}
	end, is := c.closeStored(at, stored).end, *summaryOf(c.key)
	if end <= is.closed || s.forget(c) {
		return
	}
	is.closed = end
	setSummary(c.key, is)
	if end == is.horizon {
		c.key.store.Set(part.Timers+uint64(end)%part.Span, value.Bool(true), dueAt(end+s.gap))
	}
}

// forget deletes the summary if every tuple that belongs to one of its
// sessions is late by its time alone, and reports whether it is gone.
func (s sessions) forget(c *call) bool {
	if is := summaryOf(c.key); is.levels > 0 && is.horizon+s.gap > c.watermark {
		return false
	}
	setSummary(c.key, noSessions)
	return true
}
