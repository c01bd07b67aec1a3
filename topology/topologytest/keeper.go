package topologytest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Keeper drives a bolt that keeps state, as the only task of its component, and holds
// that state in memory. No ttl applies.
type Keeper struct {
	// Watermark is what the bolt is told. Raising it expires nothing until [Keeper.Expire].
	Watermark int64
	// ByEventTime has the timers of [topology.State.Timers] go by the watermark.
	ByEventTime bool
	// Writes counts the values that the bolt has set or deleted, and Written their bytes.
	Writes, Written int

	bolt  topology.Bolt
	cells cells
}

// Input is a tuple with what a worker would have worked out for it.
type Input struct {
	// Key and Fields are JSON. Without a Key it is null.
	Key, Fields string
	// Time is its event time, in Unix milliseconds.
	Time int64
	// From, if set, is the stream that it came on.
	From topology.Port
}

// NewKeeper returns a Keeper with no state, whose watermark is [topology.Beginning].
func NewKeeper(bolt topology.Bolt) *Keeper {
	return &Keeper{Watermark: topology.Beginning, bolt: bolt, cells: cells{}}
}

// Execute is [Execute] with state. A tuple that fails leaves no change. It also fails
// if it sets a value above [topology.MaxStateBytes].
func (k *Keeper) Execute(ctx context.Context, inputs ...Input) []Outcome {
	tuples, keys := make([]topology.Tuple, len(inputs)), make([]turn.Key, len(inputs))
	for i, in := range inputs {
		tuples[i] = newTuple(cmp.Or(in.From, parent), value.MustParse(in.Fields))
		tuples[i].Origin.Time = in.Time
		keys[i] = k.cells.Locate(value.MustParse(cmp.Or(in.Key, "null")))
	}
	return k.run(ctx, tuples, keys)
}

// Tick gives the bolt a tick. As under a fields grouping, the tick has no key of its own.
func (k *Keeper) Tick(ctx context.Context, at time.Time, ended bool) Outcome {
	fields := value.Object(value.Field("time", value.String(at.UTC().Format(time.RFC3339Nano))), value.Field("ended", value.Bool(ended)))
	return k.run(ctx, []topology.Tuple{newTuple(topology.TickPort, fields)}, make([]turn.Key, 1))[0]
}

// Expire raises the watermark, and gives the bolt each value and each timer by event time that is
// then due, earliest first. [topology.Forever] is the end of the input.
func (k *Keeper) Expire(ctx context.Context, watermark int64) []Outcome {
	k.Watermark = max(k.Watermark, watermark)
	return k.fire(ctx, func(c *turn.Cell) bool { return c.Key.Kind != turn.ClockTimers && c.Due != 0 && c.Due <= k.Watermark })
}

// Fire gives the bolt each timer by the clock that is due at a time, earliest first.
func (k *Keeper) Fire(ctx context.Context, now time.Time) []Outcome {
	return k.fire(ctx, func(c *turn.Cell) bool {
		return c.Key.Kind == turn.ClockTimers && c.Time().UnixMilli() <= now.UnixMilli()
	})
}

func (k *Keeper) fire(ctx context.Context, isDue func(*turn.Cell) bool) (outcomes []Outcome) {
	for {
		due := slices.DeleteFunc(k.cells.sorted(), func(c turn.Cell) bool { return !isDue(&c) })
		if len(due) == 0 {
			return outcomes
		}
		for _, c := range due {
			if k.cells[c.Key.Cell(c.Part)] != c { // one before it has changed it
				continue
			}
			delete(k.cells, c.Key.Cell(c.Part))
			t := newTuple(topology.TimerPort, c.Fields(k.Watermark == topology.Forever))
			if t.Origin.Time = c.Time().UnixMilli(); c.Key.Kind == turn.Values {
				t.Parent, t.Origin.Time = &topology.ExpiredPort, c.Due-1
			}
			outcomes = append(outcomes, k.run(ctx, []topology.Tuple{t}, []turn.Key{c.Key.Of(turn.Values)})...)
			if c.Key.Kind != turn.Values { // it may have set one that comes before the rest
				break
			}
		}
	}
}

// Get returns one part of the state of a key, which is JSON, or null.
func (k *Keeper) Get(key string, part uint64) value.Value {
	return k.cells.Load(new(k.cells.Locate(value.MustParse(key))), part)
}

// Set puts a value in the state, such as one that an earlier version of the bolt stored. A due
// that is not zero is that of [topology.State.SetUntil].
func (k *Keeper) Set(key string, part uint64, v value.Value, due int64) {
	located := k.cells.Locate(value.MustParse(key))
	k.cells[located.Cell(part)] = turn.Cell{Key: located, Part: part, Value: v, Due: due}
}

// Read returns the state of a key as a call would give it; see [topology.StateReader].
func (k *Keeper) Read(key string) (value.Value, error) {
	reader, presents := k.bolt.(topology.StateReader)
	if !presents {
		return k.Get(key, 0), nil
	}
	ledger := new(turn.Ledger).Reset(1, turn.Host{State: k.changes([]turn.Key{k.cells.Locate(value.MustParse(key))})})
	return reader.ReadState(topology.NewBatch(make([]topology.Tuple, 1), nil, ledger).State(0))
}

// Len returns how many values and timers the state has, in all parts of all keys.
func (k *Keeper) Len() int { return len(k.cells) }

func (k *Keeper) changes(keys []turn.Key) *turn.Changes {
	return &turn.Changes{Stored: k.cells, Keys: keys, Timed: k.ByEventTime, Watermark: k.Watermark}
}

func (k *Keeper) run(ctx context.Context, tuples []topology.Tuple, keys []turn.Key) (outcomes []Outcome) {
	for len(outcomes) < len(tuples) {
		changes := k.changes(keys[len(outcomes):])
		reached := executeOnce(ctx, k.bolt, tuples[len(outcomes):], turn.Host{State: changes})
		for _, c := range changes.List {
			if r := &reached[c.Input]; c.Value.Size() > topology.MaxStateBytes && r.Err == nil {
				r.Err, r.Emitted = fmt.Errorf("a value of state has %d bytes, and the most is %d", c.Value.Size(), topology.MaxStateBytes), nil
			}
		}
		for _, c := range changes.List {
			k.Writes, k.Written = k.Writes+1, k.Written+c.Value.Size()
			switch {
			case reached[c.Input].Err != nil:
			case c.Value.IsNull():
				delete(k.cells, c.Key.Cell(c.Part))
			default:
				k.cells[c.Key.Cell(c.Part)] = turn.Cell{Key: *c.Key, Part: c.Part, Value: c.Value, Due: c.Due}
			}
		}
		outcomes = append(outcomes, reached...)
	}
	return outcomes
}

// cells is a [turn.StoredState].
type cells map[topology.ID]turn.Cell

func (s cells) Load(key *turn.Key, part uint64) value.Value { return s[key.Cell(part)].Value }

func (s cells) Next(key *turn.Key, from uint64) (part uint64, v value.Value, found bool) {
	for _, c := range s {
		if c.Key.ID == key.ID && c.Part >= from && (!found || c.Part < part) {
			part, v, found = c.Part, c.Value, true
		}
	}
	return part, v, found
}

func (cells) Locate(key value.Value) turn.Key {
	return turn.NewKey(key, key.AppendCanonical(nil))
}

func (s cells) Keys() iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		for _, c := range s.sorted() {
			if c.Part == 0 && c.Key.Kind == turn.Values && !yield(c.Key.Value) {
				return
			}
		}
	}
}

// sorted gives the cells by due, and in the same order in every run.
func (s cells) sorted() []turn.Cell {
	return slices.SortedFunc(maps.Values(s), func(a, b turn.Cell) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Key.Value.JSON(), b.Key.Value.JSON()), cmp.Compare(a.Part, b.Part))
	})
}
