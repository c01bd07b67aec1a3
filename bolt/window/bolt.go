package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/topology/value"
)

// RFC 3339 can write the times from the year 0 up to the year 10000.
const earliest, latest = -62_167_219_200_000, 253_402_300_800_000

const (
	// turnBytes is how much a batch may read, write and emit before the rest of it is handed back.
	turnBytes = 4 << 20
	// mostReadBytes bounds the rows that one reading of a key's state gives.
	mostReadBytes = 4 << 20
)

type bolt struct {
	kind   kind
	layout *layout
	emit   Emit
	clock  clockwork.Clock
	// ownTime is the setting time if the bolt does not go by event time, and so must read that itself.
	ownTime *expr.Selector
	// reach is how far a window's bounds can be from its tuples, in milliseconds.
	reach      int64
	lateUnread bool
	calls      sync.Pool
}

// kind is a way to group tuples into windows. Its methods work on the key that the call is at.
type kind interface {
	// add puts the tuple in its windows, and returns the number of the one whose running row that
	// changes. It returns no number if the tuple has closed that window. An error comes before any change.
	add(c *call, at int64) (number int64, open bool, err error)
	// expire takes the value of a part that has come due.
	expire(c *call, part uint64, stored value.Value)
	// find returns a window by the number that add gave, or nil if it has closed.
	find(c *call, number int64) *pane
	// all gives the open windows, earliest first.
	all(c *call) iter.Seq[*pane]
}

// errLate says that all of a tuple's windows have closed.
var errLate = errors.New("late")

// call is one Execute or ReadState, at one of its tuples. Calls are reused, with their buffers.
type call struct {
	*bolt
	ctx       context.Context
	batch     *topology.Batch
	watermark int64
	keys      keys

	index int
	tuple *topology.Tuple
	key   *key
	// inputs has what the tuple gives each column.
	inputs []aggregate.Input
	// changed is set by [kind.add]. It is false only if the tuple left its window's aggregates as they were.
	changed bool
	text    []byte
}

func (w *bolt) begin(ctx context.Context, b *topology.Batch, watermark int64) *call {
	c, _ := w.calls.Get().(*call)
	if c == nil {
		c = &call{bolt: w, keys: keys{layout: w.layout}, inputs: make([]aggregate.Input, len(w.layout.columns))}
	}
	c.ctx, c.batch, c.watermark = ctx, b, watermark
	return c
}

func (c *call) end() {
	c.keys.reset()
	c.ctx, c.batch, c.tuple, c.key = nil, nil, nil, nil
	c.calls.Put(c)
}

func (w *bolt) Execute(ctx context.Context, b *topology.Batch) error {
	c := w.begin(ctx, b, b.Watermark())
	for i, t := range b.All() {
		state := b.State(i)
		c.index, c.tuple, c.key = i, t, c.keys.of(state)
		err := c.run()
		switch {
		case err == nil:
			c.key.succeeded(state)
		case !errors.Is(err, errLate):
			b.Fail(i, err)
		case w.lateUnread:
			b.Fail(i, c.lateness())
		default:
			b.Forward(i, LateStream)
		}
		if err != nil && ctx.Err() != nil || c.keys.spent() > turnBytes {
			break
		}
	}
	c.keys.save()
	c.end()
	return nil
}

func (c *call) run() error {
	switch t := c.tuple; {
	case t.Expired():
		part, _ := strconv.ParseUint(t.Get("part").JSON(), 10, 64) // the engine wrote it
		if stored := t.Get("value"); !aggregate.Expire(part, stored, c.key.store) {
			c.kind.expire(c, part, stored)
		}
	case t.IsTimer():
		if r := readReminder(t.Get("value")); c.emit != (Emit{}) { // an update may have removed the setting
			c.emitRunning(r.number, r.at)
		}
	default:
		return c.add()
	}
	return nil
}

func (c *call) add() error {
	at, err := c.time()
	switch {
	case err != nil:
		return fmt.Errorf("time: %w", err)
	case c.watermark == topology.Forever && c.ownTime == nil:
		return errLate
	case at < earliest+c.reach || at >= latest-c.reach:
		return fmt.Errorf("the time %d puts its window outside the years 0 to 9999; a number must be milliseconds since 1970", at)
	}
	number, open, err := c.kind.add(c, at)
	switch {
	case err != nil || !open:
	case c.emit.Each, c.emit.Changes && c.changed:
		c.emitRunning(number, at)
	case c.emit.Every > 0:
		c.remind(reminder{number, at, c.clock.Now().Add(c.emit.Every).UnixMilli()})
	}
	return err
}

// time returns the tuple's event time.
func (c *call) time() (int64, error) {
	switch given := c.tuple.Origin.Time; {
	case c.ownTime == nil || !c.ownTime.IsSet() && given != 0:
		return given, nil
	case !c.ownTime.IsSet():
		return c.clock.Now().UnixMilli(), nil
	}
	v, err := c.ownTime.One(c.ctx, c.tuple.Scope())
	if err != nil {
		return 0, err
	}
	at, err := isotime.Read(v)
	return at.UnixMilli(), err
}

// accept works out the tuple's inputs, and checks that the window made of these panes can take them.
func (c *call) accept(at int64, panes ...*pane) error {
	err := c.layout.read(c.ctx, c.tuple.Scope(), at, c.inputs)
	if err != nil {
		return err
	}
	return c.layout.try(c.inputs, c.key.store.State.Key(), panes...)
}

func (c *call) lateness() error {
	at := appendTime(nil, c.tuple.Origin.Time, time.UTC)
	if c.watermark == topology.Forever {
		return fmt.Errorf("the tuple is late: its time is %s, and all windows closed when the input ended", at)
	}
	return fmt.Errorf("the tuple is late: its time is %s, and the watermark has closed its window and is at %s; raise lag, or subscribe to the stream %q",
		at, appendTime(nil, c.watermark, time.UTC), LateStream)
}

// close emits the final row of a window that is stored whole, and deletes what else it has in the state.
func (c *call) close(window *pane) {
	c.emitRow(window, true, 0)
	window.release(c.key.store)
}

// closeStored is close for a window that has come due.
func (c *call) closeStored(part uint64, stored value.Value) *pane {
	c.key.forget(part)
	window := c.keys.load(stored)
	c.close(window)
	return window
}

// emitRow emits a row with an event time, or with the tuple's if that is zero. The state has changed
// by now, so a row that cannot be made whole is rejected, and the tuple does not fail.
func (c *call) emitRow(window *pane, final bool, at int64) {
	row, err := c.row(window, final)
	c.keys.bytes += row.Size()
	switch {
	case err != nil:
		c.batch.Reject(c.index, topology.DefaultStream, row, err)
	case c.ownTime != nil:
		c.batch.Emit(c.index, topology.DefaultStream, row)
	default:
		c.batch.EmitAt(c.index, topology.DefaultStream, row, at)
	}
}

func (c *call) row(window *pane, final bool) (value.Value, error) {
	return c.layout.row(&c.text, window, final, c.key.store)
}

// ReadState implements [topology.StateReader]. It lists the rows of the key's open windows.
func (w *bolt) ReadState(state topology.State) (value.Value, error) {
	c := w.begin(context.Background(), nil, topology.Beginning)
	defer c.end()
	c.key = c.keys.of(state)
	var rows []value.Value
	bytes := 0
	for window := range c.kind.all(c) {
		row, err := c.row(window, false)
		if err != nil {
			return value.Null, err
		}
		rows, bytes = append(rows, row), bytes+row.Size()
		if bytes >= mostReadBytes {
			break
		}
	}
	if len(rows) == 0 {
		return value.Null, nil
	}
	return value.Array(rows...), nil
}

// dueAt is the due of what ends at a time. Zero would mean never.
func dueAt(end int64) int64 { return cmp.Or(end, 1) }
