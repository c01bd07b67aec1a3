// Package delay is the bolt that keeps each tuple until a time, unless it is cancelled first.
package delay

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// CancelledStream carries the tuples that were cancelled while they waited.
const CancelledStream = "cancelled"

// Config is the settings of a delay bolt. It needs one of For and Until.
type Config struct {
	For    time.Duration     `gale:"for" min:"1ms" doc:"How long each tuple waits, from its arrival."`
	Until  expr.Selector     `gale:"until" doc:"The time until which a tuple waits, as epoch milliseconds or ISO 8601 with an offset."`
	Key    expr.Selector     `gale:"key" doc:"What a cancellation finds its tuples by. Without it, the fields of the inputs do. Only cancel needs a key."`
	Cancel topology.InputRef `gale:"cancel" doc:"The input whose tuples cancel the waiting ones of their key."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "delay", Doc: doc, Timers: true}
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	switch {
	case c.For == 0 && !c.Until.IsSet():
		problems.Addf("for", `a delay needs "for" (a length of time) or "until" (a time from each tuple)`)
	case c.For != 0 && c.Until.IsSet():
		problems.Addf("until", `cannot go with "for"; keep one`)
	}
	return problems
}

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Passes: true}, {Name: CancelledStream, Passes: true}}
}

// Keeps implements [topology.Stateful].
func (c Config) Keeps() topology.Keeping {
	keeping := topology.KeyedBy(c.Key)
	keeping.Shape, keeping.Defers = "delay/1", true
	if !c.Cancel.IsSet() {
		keeping.Keyless = topology.AnyKey
	}
	return keeping
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	return &bolt{Config: c, clock: task.Clock}, nil
}

// bolt keeps each tuple in a timer, whose number is the tuple's stamp.
type bolt struct {
	Config
	clock clockwork.Clock
	// stamp is the last tuple's time of arrival, in Unix nanoseconds. No two have the same, so
	// tuples that are due in one millisecond still leave in their order.
	stamp int64
}

func (d *bolt) Execute(ctx context.Context, b *topology.Batch) error {
	// Timers fire to the millisecond, so rounding up keeps a tuple from leaving early.
	d.stamp = max(d.stamp, d.clock.Now().Add(time.Millisecond-1).Truncate(time.Millisecond).UnixNano())
	for i, t := range b.All() {
		switch timers := b.State(i).Timers(); {
		case t.IsTimer():
			b.Emit(i, topology.DefaultStream, t.Get("value"))
		case d.Cancel.Names(t.Parent):
			for stamp, waiting := range timers.From(0) {
				timers.Delete(stamp)
				b.Emit(i, CancelledStream, waiting)
			}
		default:
			if err := d.keep(ctx, t, timers); err != nil {
				b.Fail(i, err)
			}
		}
	}
	return nil
}

func (d *bolt) keep(ctx context.Context, t *topology.Tuple, timers topology.Timers) error {
	d.stamp++
	for later := range timers.From(uint64(d.stamp)) { // the key may have been on a worker whose clock is ahead
		d.stamp = int64(later) + 1
	}
	due := time.Unix(0, d.stamp).Add(d.For)
	if d.Until.IsSet() {
		until, err := d.until(ctx, t)
		if err != nil {
			return fmt.Errorf("until: %w", err)
		}
		if until.After(due) {
			due = until
		}
	}
	timers.Put(uint64(d.stamp), due, t.Fields)
	return nil
}

func (d *bolt) until(ctx context.Context, t *topology.Tuple) (time.Time, error) {
	v, err := d.Until.One(ctx, t.Scope())
	if err != nil {
		return time.Time{}, err
	}
	return isotime.Read(v)
}

// ReadState implements [topology.StateReader].
func (*bolt) ReadState(state topology.State) (value.Value, error) {
	var waiting []value.Value
	for _, tuple := range state.Timers().From(0) {
		waiting = append(waiting, tuple)
	}
	if waiting == nil {
		return value.Null, nil
	}
	return value.Array(waiting...), nil
}
