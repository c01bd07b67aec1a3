package keyed

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/join"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/tracking"
)

var errUnsteadyKey = errors.New("its key is not the same each time that it is worked out")

// Join pairs the events of some key groups, and sends the pairs to the bolt's tasks. It runs
// no code that could wait, so its senders do its work, and it holds nothing to park.
type Join struct {
	*store
	plan *topology.JoinPlan

	// The store's mu guards these.
	join  *join.Join
	ended bool
}

// NewJoin returns one task of a bolt's join.
func NewJoin(opts Options) *Join {
	return &Join{plan: opts.Domain.Node.Bolt.Join, store: newStore(opts, role{loading: opts.Tracker.Run.Life})}
}

// Room implements [route.Target]. No shuffle leads to a join.
func (j *Join) Room() int { return route.FirstRoom }

// ready reports whether the table is loaded. The caller holds mu.
func (j *Join) ready() bool {
	if j.join == nil && j.table != nil {
		j.join = join.New(j.plan, j.table)
	}
	return j.join != nil
}

// Put implements [route.Target].
func (j *Join) Put(entries []backlog.Entry) {
	keys, errs := make([]turn.Key, len(entries)), make([]error, len(entries))
	var scratch []byte
	for i := range entries {
		keys[i], errs[i] = join.Key(j.run.Life, j.plan, &entries[i].Tuple, &scratch)
	}
	if !j.lockWithRoom() {
		if j.run.Life.Going() { // the bolt's task parks them, so that the drain can end
			j.Routes.Bolt(j.c.Node).Targets[j.Index].Put(entries)
		}
		return
	}
	defer control.Poke(j.wake)
	defer j.mu.Unlock()
	now := j.liveNow()
	for i := range entries {
		e, group := &entries[i], grouping.Group(keys[i].Hash)
		j.shares = append(j.shares, e.Share)
		if errs[i] == nil && !j.table.Owns(group) {
			errs[i] = errUnsteadyKey
		}
		switch {
		case errs[i] != nil:
			j.traceEnd(&e.Tuple, trace.Failed, errs[i])
			reason := "join: " + j.c.Secrets.Scrub(errs[i]).Error()
			j.table.Emit(j.table.FirstGroup(), new(wire.JoinOutput(wire.JoinFailed, e.Tuple, reason, time.UnixMilli(e.Born))))
		case j.table.Seen(group, &e.Tuple):
			j.c.Repeats.Add(1)
			j.c.TraceStep(trace.Join, &e.Tuple, j.Index, trace.Repeat, 0)
		default:
			j.table.Consume(group, &e.Tuple)
			if joined, fired := j.add(now, &keys[i], &e.Tuple); fired {
				joined.Source = value.Null // it is the same as Fields
				j.table.Emit(group, new(wire.JoinOutput(wire.Joined, joined, "", time.UnixMilli(e.Born))))
			}
		}
	}
}

// lockWithRoom returns with mu held, unless the run's life has ended, or the run has halted
// with a join that cannot be read.
func (j *Join) lockWithRoom() bool {
	var broken <-chan struct{}
	for halt := j.run.Dispatch.Done(); j.run.Life.Going(); {
		written := j.written.Changed()
		j.mu.Lock()
		if j.ready() && j.table.Err() == nil && (halt == nil || j.hasRoom()) {
			return true
		}
		j.mu.Unlock()
		select {
		case <-written:
		case <-halt:
			halt, broken = nil, j.broken
		case <-broken:
			return false
		case <-j.run.Life.Done():
		}
	}
	return false
}

// Send sends the join's outputs on, and returns when the last is done.
func (j *Join) Send() {
	router := j.Routes.NewRouter(j.c, j.Index)
	toBolt, unmatched := router.ByKey(j.c.Node, j.Index), router.Stream(topology.UnmatchedStream)
	j.send(router, func(parent *backlog.Entry, output *wire.Stored) {
		switch {
		case output.JoinOutcome() == wire.Joined:
			parent.Source = parent.Fields
			router.Forward(&toBolt, parent)
			return
		case output.JoinOutcome() == wire.Unmatched && unmatched.Subscribed():
			parent.Origin.Time = 0 // it comes now, and a window must not find it late
			router.Emit(parent, unmatched, withParent(&parent.Tuple), -1, 0)
		default:
			router.Reject(parent, parent.Tuple, errors.New(output.Reason), 0)
		}
		router.Done(parent)
	})
}

// withParent returns an event's fields as the stream of the unmatched has them.
func withParent(event *topology.Tuple) value.Value {
	if event.Fields.Has(topology.UnmatchedParent) {
		return event.Fields
	}
	return event.Fields.With(topology.UnmatchedParent, value.String(event.Parent.Component))
}

// Follow implements [tracking.Follower]. It gives up on the events that have waited too long.
func (j *Join) Follow(v tracking.View) {
	j.follow(v, func() (int64, bool) {
		// After the end, what a replay or a call brings gets its time to be matched.
		all := v.Over && !j.ended || v.Finishing
		for j.ready() && j.join.Overdue(all) && j.hasRoom() {
			for _, event := range j.join.Expire(nil, all, route.BatchTuples) {
				reason := j.whyUnmatched(&event, all)
				j.traceEnd(&event, trace.Unmatched, errors.New(reason))
				j.table.Emit(j.table.FirstGroup(), new(wire.JoinOutput(wire.Unmatched, event, reason, v.Now)))
			}
		}
		j.hurry = j.join.Overdue(all)
		j.ended = j.ended || v.Over && !j.hurry
		return topology.Beginning, j.ended
	})
}

const otherTools = "a join uses each event once, so for many pairs or event time see the bolt match, for a lookup table, and for a timeout delay"

func (j *Join) whyUnmatched(event *topology.Tuple, ended bool) string {
	others := slices.DeleteFunc(slices.Clone(j.plan.Parents), func(ref string) bool { return ref == event.Parent.Component })
	partners := "its partners from " + strings.Join(others, ", ")
	if key, err := j.plan.Key.One(j.run.Life, event.Scope()); err == nil && !key.IsNull() {
		partners += fmt.Sprintf(", with the key %.100s,", key)
	}
	if ended {
		return fmt.Sprintf("join: for an event from %s, the input ended before %s had all come; %s", event.Parent.Component, partners, otherTools)
	}
	return fmt.Sprintf("join: for an event from %s, %s did not all come within %v; %s", event.Parent.Component, partners, j.plan.Within, otherTools)
}

// Quiet implements [tracking.Follower].
func (j *Join) Quiet(over bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.ready() && j.sent() && !j.join.Overdue(over)
}

// AddTo adds the task's part to its bolt's status.
func (j *Join) AddTo(status *observe.ComponentStatus) { status.Joining += int64(j.addTo(status).Cells) }
