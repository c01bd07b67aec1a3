package grid

import (
	"sort"
	"time"
)

// day is in milliseconds. No zone's offset reaches it, and no zone changes its offset twice in two days.
const day = 24 * 60 * 60 * 1000

// Clocks is the [Axis] whose positions are what a zone's clocks show, as milliseconds since they
// showed 1970. When the clocks go back, the position stands still until they have caught up.
type Clocks struct{ Zone *time.Location }

// Position implements [Axis].
func (c Clocks) Position(at int64) int64 {
	offset, before := c.Offset(at), c.Offset(at-day)
	if before <= offset {
		return at + offset
	}
	return max(at+offset, c.change(at-day, at)-1+before)
}

// Time implements [Axis]. For a reading that the clocks skip, it is the moment at which they do.
func (c Clocks) Time(position int64) int64 {
	before, after := c.Offset(position-day), c.Offset(position+day)
	if before == after {
		return position - before
	}
	change := c.change(position-day, position+day)
	if position-before < change {
		return position - before
	}
	return max(change, position-after)
}

// Offset returns how many milliseconds the clocks are ahead of UTC at a time.
func (c Clocks) Offset(at int64) int64 {
	_, seconds := time.UnixMilli(at).In(c.Zone).Zone()
	return int64(seconds) * 1000
}

// change returns when the offset changes between two times that have different ones.
func (c Clocks) change(from, to int64) int64 {
	first := c.Offset(from)
	return from + int64(sort.Search(int(to-from), func(i int) bool { return c.Offset(from+int64(i)) != first }))
}

// Months is the [Axis] whose positions count a zone's months from January 1970.
type Months struct{ Clocks Clocks }

// Position implements [Axis].
func (m Months) Position(at int64) int64 {
	year, month, _ := time.UnixMilli(m.Clocks.Position(at)).UTC().Date()
	return int64(year-1970)*12 + int64(month-time.January)
}

// Time implements [Axis].
func (m Months) Time(position int64) int64 {
	return m.Clocks.Time(time.Date(1970, time.January+time.Month(position), 1, 0, 0, 0, 0, time.UTC).UnixMilli())
}
