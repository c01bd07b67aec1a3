package window

import (
	"time"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// reminder is the value of the timer for a window's running row, whose number it has. It is
// stored as [number, at, due].
type reminder struct {
	// number is the window's, at the event time of a tuple in it, and due the timer's own time.
	number, at, due int64
}

func readReminder(stored value.Value) reminder {
	var number, at, due value.Value
	aggregate.Unpack(stored, &number, &at, &due)
	return reminder{aggregate.Integer(number), aggregate.Integer(at), aggregate.Integer(due)}
}

// remind sets a window's timer, unless it has one.
func (c *call) remind(r reminder) {
	if timers := c.key.store.State.ClockTimers(); timers.Get(uint64(r.number)).IsNull() {
		timers.Put(uint64(r.number), time.UnixMilli(r.due), value.Array(value.Int(r.number), value.Int(r.at), value.Int(r.due)))
	}
}

// renumber moves the timer of a window whose number has changed.
func (c *call) renumber(from, to uint64) {
	timers := c.key.store.State.ClockTimers()
	if stored := timers.Get(from); !stored.IsNull() {
		timers.Delete(from)
		r := readReminder(stored)
		c.remind(reminder{int64(to), r.at, r.due})
	}
}

// emitRunning emits the row of a window that is still open, with the time of a tuple in it.
func (c *call) emitRunning(number, at int64) {
	if c.watermark == topology.Forever && c.ownTime == nil {
		return
	}
	if window := c.kind.find(c, number); window != nil {
		c.emitRow(window, false, at)
	}
}
