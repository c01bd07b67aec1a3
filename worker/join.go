package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/join"
	"github.com/galestream/gale/internal/state"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// What a join's output is, as its Task says.
const (
	outputJoined = iota
	outputUnmatched
	outputFailed
)

// joinTask pairs the events of some key groups, and sends the pairs to the bolt's
// tasks. It runs no code that could wait, so senders do its work, and it holds nothing to park.
type joinTask struct {
	*stage
	plan  *topology.JoinPlan
	keyer *keyer // send's

	join  *join.Join // guarded by mu, as is ended
	ended bool
}

func newJoinTask(s *station, index int) *joinTask {
	c := s.c
	t := &joinTask{plan: c.Bolt.Join, keyer: newKeyer(c)}
	t.stage = newStage(s, index, stageRole{
		logName: state.LogName(state.Join, c.Ref, t.plan.Signature), options: state.Options{Timers: true, LiveDue: true},
		loading: c.in.life, route: t.route,
	})
	return t
}

func (t *joinTask) local() bool { return true }
func (t *joinTask) room() int   { return firstShare }

// joinPlacer returns a function that gives the task of the join that a tuple is for.
// One whose key cannot be found goes to the first, to fail there.
func (c *component) joinPlacer() func(*topology.Tuple) (int, uint64) {
	var scratch []byte
	return func(t *topology.Tuple) (int, uint64) {
		if c.join.tasks == 1 {
			return 0, t.Key
		}
		key, _ := join.Key(c.in.life, c.Bolt.Join, t, &scratch)
		return grouping.Owner(grouping.Group(key.Hash), c.join.tasks), t.Key
	}
}

// ready is called with mu held.
func (t *joinTask) ready() bool {
	if t.join == nil && t.table != nil {
		t.join = join.New(t.plan, t.table)
	}
	return t.join != nil
}

func (t *joinTask) put(entries []backlog.Entry) {
	in := t.c.in
	keys, errs := make([]topology.StateKey, len(entries)), make([]error, len(entries))
	var scratch []byte
	for i := range entries {
		keys[i], errs[i] = join.Key(in.life, t.plan, &entries[i].Tuple, &scratch)
	}
	if !t.lockWithRoom() {
		if in.life.Err() == nil { // the bolt's task parks them, so that the drain can end
			t.c.tasks.targets[t.index].put(entries)
		}
		return
	}
	defer poke(t.wake)
	defer t.mu.Unlock()
	now := t.liveNow()
	for i := range entries {
		e, group := &entries[i], grouping.Group(keys[i].Hash)
		t.shares = append(t.shares, e.Edge)
		if errs[i] == nil && !t.table.Owns(group) {
			errs[i] = errUnsteadyKey
		}
		if errs[i] != nil {
			reason := "join: " + in.secrets.scrub(errs[i]).Error()
			t.table.Emit(t.table.FirstGroup(), wire.Stored{Tuple: e.Tuple, Task: outputFailed, Reason: reason, Time: time.UnixMilli(e.Born)})
		} else if t.table.Seen(group, &e.Tuple) {
			t.c.repeats.Add(1)
		} else {
			t.table.Consume(group, &e.Tuple)
			if joined, fired := t.join.Add(now, &keys[i], &e.Tuple); fired {
				joined.Source = value.Null // it is the same as Fields
				t.table.Emit(group, wire.Stored{Tuple: joined, Task: outputJoined, Time: time.UnixMilli(e.Born)})
			}
		}
	}
}

// lockWithRoom returns with mu held, unless the instance has ended, or has halted with
// a join that cannot be read.
func (t *joinTask) lockWithRoom() bool {
	in := t.c.in
	var broken <-chan struct{}
	for halt := in.dispatch.Done(); in.life.Err() == nil; {
		written := t.written.Changed()
		if t.mu.Lock(); t.ready() && (halt == nil || t.hasRoom()) {
			return true
		}
		t.mu.Unlock()
		select {
		case <-written:
		case <-halt:
			halt, broken = nil, t.broken
		case <-broken:
			return false
		case <-in.life.Done():
		}
	}
	return false
}

func (t *joinTask) route(out *outputs, parent *backlog.Entry, stored *wire.Stored) {
	switch unmatched := out.stream(topology.UnmatchedStream); {
	case stored.Task == outputJoined:
		parent.Source = parent.Fields
		joined, task := *parent, t.index
		if t.keyer != nil {
			task, joined.Key = t.keyer.place(&joined.Tuple)
		}
		joined.Edge = parent.Edge.Split()
		out.lastChild = out.fan(t.c.tasks).add(task, &joined)
	case stored.Task == outputUnmatched && len(unmatched.routes) > 0:
		parent.Origin.Time = 0 // it comes now, and a window must not find it late
		out.emit(parent, unmatched, parent.Fields, -1, 0)
	default:
		out.fail(parent, parent.Tuple, errors.New(stored.Reason), 0)
	}
}

func (t *joinTask) follow(v view) {
	t.stage.follow(v, func() (int64, bool) {
		// After the end, what a replay or a call brings gets its time to be matched.
		all := v.over && !t.ended || v.finishing
		for t.ready(); t.join.Overdue(all) && t.hasRoom(); {
			for _, event := range t.join.Expire(nil, all, batchTuples) {
				t.table.Emit(t.table.FirstGroup(), wire.Stored{Tuple: event, Task: outputUnmatched, Reason: t.whyUnmatched(&event, all), Time: v.now})
			}
		}
		t.hurry = t.join.Overdue(all)
		t.ended = t.ended || v.over && !t.hurry
		return topology.Beginning, t.ended
	})
}

func (t *joinTask) whyUnmatched(event *topology.Tuple, ended bool) string {
	others := slices.DeleteFunc(slices.Clone(t.plan.Parents), func(ref string) bool { return ref == event.Parent.Component })
	partners := "its partners from " + strings.Join(others, ", ")
	if key, err := t.plan.Key.One(t.c.in.life, event.Scope()); err == nil && !key.IsNull() {
		partners += fmt.Sprintf(", with the key %.100s,", key)
	}
	if ended {
		return fmt.Sprintf("join: for an event from %s, the input ended before %s had all come", event.Parent.Component, partners)
	}
	return fmt.Sprintf("join: for an event from %s, %s did not all come within %v", event.Parent.Component, partners, t.plan.Within)
}

func (t *joinTask) quiet(over bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ready() && t.sent() && !t.join.Overdue(over)
}

func (t *joinTask) addTo(s *ComponentStatus) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.table != nil {
		stats := t.table.Stats()
		s.StateIDs += int64(stats.IDs)
		s.Joining, s.StateBytes, s.Pending = s.Joining+int64(stats.Cells), s.StateBytes+stats.Bytes, s.Pending+stats.Outputs
	}
}
