package topology

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

// MaxOvertime is how many timers in a row may each set the next once the input has ended.
const MaxOvertime = 100

// Timers are those of one key. They are stored as its state is: with what their tuple emits, and
// only if that does not fail. When its time has come, a timer is deleted, and comes to the bolt as
// a tuple with that key; see [Tuple.IsTimer]. A key's timers fire in the order of their times, and one whose
// time has passed fires soon. The bolt's type must have [BoltInfo.Timers].
//
// A timer has a name, or else a number and a value.
type Timers struct{ cells State }

// Timers returns the key's timers. They go by the watermark on a bolt that goes by event time,
// and otherwise by the clock.
func (s State) Timers() Timers {
	if s.batch.ledger.State.Timed {
		return s.timers(turn.EventTimers)
	}
	return s.ClockTimers()
}

// ClockTimers returns the key's timers that go by the clock, on any bolt.
func (s State) ClockTimers() Timers { return s.timers(turn.ClockTimers) }

func (s State) timers(kind turn.Kind) Timers {
	if s.Exists() {
		s.key = new(s.key.Of(kind))
	}
	return Timers{s.Part(0)}
}

// Set sets the timer of that name, or moves it.
func (t Timers) Set(name string, at time.Time) { t.Put(xxh3.HashString(name), at, value.String(name)) }

// Clear deletes the timer of that name, if there is one. It will not fire, even if its time has come.
func (t Timers) Clear(name string) { t.Delete(xxh3.HashString(name)) }

// Has reports whether there is a timer of that name.
func (t Timers) Has(name string) bool { return !t.Get(xxh3.HashString(name)).IsNull() }

// Put sets or moves timer n, which carries a value that is not null. Those of one key and one
// time fire in the order of their numbers.
func (t Timers) Put(n uint64, at time.Time, v value.Value) {
	tuple := t.cells.batch.Tuple(t.cells.input)
	timer := turn.Timer{SetBy: tuple.ID.Lo, Value: v}
	if tuple.IsTimer() && tuple.Get("ended").Truthy() {
		before, _ := tuple.Get("overtime").Int()
		timer.Overtime = before + 1
	}
	if timer.Overtime > MaxOvertime {
		t.cells.batch.Fail(t.cells.input, fmt.Errorf(
			"since the input ended, %d timers have each set the next, so the run might never end; set no timer in one that has ended, as context.ended tells a script", MaxOvertime))
		return
	}
	due := at.UnixMilli()
	if t.cells.key.Kind == turn.ClockTimers {
		const farthest = math.MaxInt64/1_000_000 - 1 // in the year 2262
		due = min(max(due, 0), farthest)*1_000_000 + int64(at.Nanosecond()%1_000_000)
	}
	t.cells.Part(n).SetUntil(timer.Encode(), cmp.Or(due, 1))
}

// Get returns the value of timer n, or null.
func (t Timers) Get(n uint64) value.Value { return turn.TimerValue(t.cells.Part(n).Get()) }

// Delete is [Timers.Clear] for timer n.
func (t Timers) Delete(n uint64) { t.cells.Part(n).Delete() }

// From gives the numbers and values of the timers from n on, in order. The loop may delete timers.
func (t Timers) From(n uint64) iter.Seq2[uint64, value.Value] {
	return func(yield func(uint64, value.Value) bool) {
		for number, stored := range t.cells.Part(n).Parts() {
			if !yield(number, turn.TimerValue(stored)) {
				return
			}
		}
	}
}

// Timer is one that has fired.
type Timer struct {
	// Name is that of [Timers.Set], and Value that of [Timers.Put].
	Name  string
	Value value.Value
	// Time is the one that it was set for.
	Time time.Time
	// Ended says that the input has ended. By event time, it also says that no tuple was as late as Time.
	Ended bool
}

// IsTimer reports whether the tuple is a timer that has fired.
func (t *Tuple) IsTimer() bool { return t.Parent != nil && *t.Parent == TimerPort }

// Timer returns the timer of a tuple for which [Tuple.IsTimer] is true.
func (t *Tuple) Timer() Timer {
	timer := Timer{Value: t.Get("value"), Ended: t.Get("ended").Truthy()}
	timer.Name, _ = timer.Value.Text()
	timer.Time, _ = time.Parse(time.RFC3339Nano, t.Get("time").Plain()) // the engine wrote it
	return timer
}

// CameDue reports whether the tuple is a timer or an expired value.
func (t *Tuple) CameDue() bool {
	return t.Parent != nil && t.Parent.Component == "" && (t.Expired() || t.IsTimer())
}
