// Package window is the bolt that groups each key's tuples into windows, by time, by
// count or by session, and emits a row of aggregates for each.
//
// A pane holds the partial results of some tuples: a whole window, or a slice of sliding ones.
// Each kind of window, in a file of its own, decides which pane takes a tuple and when a row is due.
// The functions are in internal/aggregate, and the bounds of windows in internal/grid.
package window

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/timezone"
)

//go:embed doc.md
var doc string

// LateStream carries the tuples that came after their windows had closed.
const LateStream = "late"

// Config is the settings of a window bolt. It needs one of Size, Length, Count and Gap, or else Emit.
type Config struct {
	Key expr.Selector `gale:"key" doc:"What tuples are grouped by. Without it they all share their windows, under the key null."`
	// Size is short for a Length that is a duration. Settings from a file fill in Length.
	Size      time.Duration
	Length    Length         `gale:"size" short:"Size" doc:"The length of a window by time, such as 5m, 1d, 1w or 1mo."`
	Slide     Slide          `gale:"slide" doc:"How far each window is from the one before: a length of time with size, a number of tuples with count. Without it windows do not overlap."`
	Timezone  string         `gale:"timezone" doc:"The zone whose calendar and clocks size follows, such as Europe/Berlin, or a fixed offset such as +05:30. Without it, UTC."`
	Count     int            `gale:"count" min:"1" max:"1000000000" doc:"The number of tuples in a window by count."`
	Gap       time.Duration  `gale:"gap" min:"1ms" doc:"How long a key must have no tuple for its session to end."`
	Emit      Emit           `gale:"emit" doc:"Also emits a window's running row: after each tuple, after each that changes an aggregate, or at most this often. Without size, count or gap, the window never closes."`
	Time      expr.Selector  `gale:"time" doc:"A tuple's event time, as epoch milliseconds or ISO 8601 with an offset. Without it, the time that its source gave it, such as a Kafka record's timestamp, or else its arrival."`
	Lag       *time.Duration `gale:"lag" default:"10s" doc:"How far out of order a partition's tuples may be. The watermark stays this far behind the slowest partition."`
	Idle      time.Duration  `gale:"idle" default:"1m" min:"1ms" doc:"How long a partition must be caught up and quiet before windows close without it."`
	Aggregate Aggregates     `gale:"aggregate" doc:"The further fields of each row, such as {total: {sum: .body.amount}}."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "window", Doc: doc, Timers: true, MaxBatch: 1024}
}

func (c Config) size() Length { return cmp.Or(c.Length, Length{Time: c.Size}) }

// kinds returns those of the settings count, gap and size that are given.
func (c Config) kinds() (names []string) {
	for name, given := range map[string]bool{"size": c.size() != Length{}, "count": c.Count != 0, "gap": c.Gap != 0} {
		if given {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c Config) emitsRunning() bool { return c.Emit != Emit{} }

// endless reports whether the window never closes.
func (c Config) endless() bool { return len(c.kinds()) == 0 }

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	switch kinds := c.kinds(); {
	case len(kinds) == 0 && !c.emitsRunning():
		return setting.Problems{{Message: `a window needs "size" (a length of time), "count" (a number of tuples) or "gap" (for sessions); for running totals that never close, write emit: each`}}
	case len(kinds) > 1:
		problems.Addf(kinds[0], "cannot go with %q: a window is by time (size), by count or by session (gap); keep one", kinds[1])
		return problems
	}
	whole := func(name string, d time.Duration) {
		if d%time.Millisecond != 0 {
			problems.Addf(name, "must be a whole number of milliseconds, not %v", d)
		}
	}
	whole("size", c.size().Time)
	whole("gap", c.Gap)
	whole("slide", c.Slide.Time)
	if len(problems) == 0 && c.Slide != (Slide{}) {
		problems = c.checkSlide()
	}
	switch _, err := c.zone(); {
	case err != nil:
		problems.Addf("timezone", "%v", err)
	case c.Timezone != "" && c.size() == Length{}:
		problems.Addf("timezone", "applies only to windows by time; remove it, or give the window a size")
	}
	return append(problems, c.Aggregate.check(c.ownFields())...)
}

func (c Config) checkSlide() (problems setting.Problems) {
	switch size, slide := c.size(), c.Slide.length(); {
	case c.endless():
		problems.Addf("slide", "needs a size or a count, since a window without them never closes")
	case c.Gap != 0:
		problems.Addf("slide", "sessions do not slide; remove it, or use size or count instead of gap")
	case c.Count == 0 && slide == Length{}:
		problems.Addf("slide", "must be a duration with a unit, such as 30s or 5m, since the window has a size")
	case c.Count != 0 && c.Slide.Tuples == 0:
		problems.Addf("slide", "must be a number of tuples, since the window has a count")
	case (size.Months == 0) != (slide.Months == 0):
		problems.Addf("slide", "and size must both be in months, or neither, since months differ in length; write 30d for a rolling month")
	case slide.millis() > size.millis() || c.Slide.Tuples > c.Count:
		problems.Addf("slide", "is more than the %s, so the tuples between two windows would be in none; make it at most that", c.kinds()[0])
	}
	return problems
}

func (c Config) zone() (*time.Location, error) { return timezone.Load(cmp.Or(c.Timezone, "UTC")) }

// extent returns the length of a window and the step to the next, in tuples, months or milliseconds.
func (c Config) extent() (length, step int64) {
	size, slide := c.size(), c.Slide.length()
	length = cmp.Or(int64(c.Count), int64(size.Months), size.millis())
	return length, cmp.Or(int64(c.Slide.Tuples), int64(slide.Months), slide.millis(), length)
}

func (c Config) inWeeks() bool { return c.size().Weeks != 0 || c.Slide.Weeks != 0 }

// grid returns the windows of a config that has a size or a count.
func (c Config) grid(zone *time.Location) *grid.Grid {
	g, clocks := &grid.Grid{}, grid.Clocks{Zone: zone}
	g.Length, g.Step = c.extent()
	if c.inWeeks() {
		g.Shift = time.Date(1970, time.January, 5, 0, 0, 0, 0, time.UTC).UnixMilli() // a Monday
	}
	switch {
	case c.Count != 0:
		g.Shift = -g.Length // window n ends with the key's tuple number n×step
	case c.size().Months != 0:
		g.Axis = grid.Months{Clocks: clocks}
	case g.Step <= time.Hour.Milliseconds():
		// Daylight saving moves the clocks by whole steps, so these windows all have one length. The
		// offset is taken at a fixed date, since stored windows depend on it.
		g.Shift -= clocks.Offset(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	case zone != time.UTC:
		g.Axis = clocks
	}
	return g
}

// ownFields returns the fields that every row has before the aggregates.
func (c Config) ownFields() []string {
	if c.emitsRunning() {
		return []string{"key", "start", "end", "final"}
	}
	return []string{"key", "start", "end"}
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream {
	fields := c.ownFields()
	for _, a := range c.Aggregate {
		fields = append(fields, a.Name)
	}
	return []topology.Stream{{Name: topology.DefaultStream, Fields: fields}, {Name: LateStream, Passes: true}}
}

// Keeps implements [topology.Stateful].
func (c Config) Keeps() topology.Keeping {
	keeping := topology.Keeping{OwnKey: true, Key: c.Key, Shape: c.shape(), Private: true, EndsTimers: true, LastsWhole: c.endless()}
	if !c.endless() {
		keeping.Time = &topology.EventTime{Of: c.Time, Idle: c.Idle, Holds: c.holds(), Ahead: ".end"}
		if c.Lag != nil {
			keeping.Time.Lag = *c.Lag
		}
	}
	return keeping
}

// holds returns how long before the watermark a window may start whose row is still to come. It is
// zero where rows come in the order of their starts, since a bolt that follows then waits by itself.
func (c Config) holds() time.Duration {
	if !c.emitsRunning() && c.Slide == (Slide{}) {
		return 0
	}
	longest := time.Duration(c.size().millis()) * time.Millisecond
	if c.Timezone != "" && longest > time.Hour {
		longest += time.Hour // the clocks may go back
	}
	return longest
}

// shape has the settings that give stored windows their meaning.
func (c Config) shape() string {
	_, step := c.extent()
	shape := fmt.Sprintf("window/1 size=%d count=%d gap=%d slide=%d time=%s", c.size().millis(), c.Count, c.Gap.Milliseconds(), step, c.Time.Code())
	switch {
	case c.size().Months != 0:
		shape += " months"
	case c.inWeeks():
		shape += " weeks"
	}
	if c.Timezone != "" && c.Timezone != "UTC" {
		shape += " timezone=" + c.Timezone
	}
	for _, a := range c.Aggregate {
		shape += " " + a.shape()
	}
	return shape
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	if problems := c.Check(); len(problems) > 0 {
		return nil, problems
	}
	zone, _ := c.zone() // Check has loaded it
	w := &bolt{emit: c.Emit, clock: task.Clock, lateUnread: slices.Contains(task.Unread, LateStream), reach: c.size().millis() + c.Gap.Milliseconds()}
	var overlapping *grid.Grid
	switch length, step := c.extent(); {
	case c.endless():
		w.kind, w.ownTime = endless{}, &c.Time
	case c.Gap != 0:
		w.kind = sessions{gap: c.Gap.Milliseconds()}
	case step < length:
		overlapping = c.grid(zone)
		w.kind = &sliding{grid: overlapping, byCount: c.Count != 0}
	case c.Count != 0:
		w.kind = counted{length: length}
	default:
		w.kind = tumbling{grid: c.grid(zone)}
	}
	w.layout = newLayout(c.Aggregate, overlapping, zone, c.emitsRunning())
	return w, nil
}
