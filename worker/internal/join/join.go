// Package join pairs the events of a bolt's parents, and keeps those that wait for
// their partners in a [state.Table].
//
// Events first meet within their family, by key. If there are several families, the
// completed ones then meet in the order of their completion. What is stored names
// parents by reference, so it outlasts a change in the order of the inputs.
//
// The package has no clock, no lock and no goroutine.
package join

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Join is one task's share of a join. All that it knows is in its table.
type Join struct {
	// Waited has the traced events that the last Add took from those that were waiting.
	Waited []topology.Tuple

	plan    *topology.JoinPlan
	table   *state.Table
	parents []parent

	// These are scratch, the first three with an element a parent.
	events  []event
	lanes   []lane
	members []value.Member
	due     []state.Cell
}

type parent struct {
	name topology.ID
	// family is the parents that descend from the same messages, itself too, and strangers the rest.
	family, strangers []int
	// completed is where its events wait for the strangers. The lanes of one family
	// change together, so the events at one part of them belong together.
	completed turn.Key
}

// New returns the join on a table that has its cells on the clock [state.Live].
func New(plan *topology.JoinPlan, table *state.Table) *Join {
	n := len(plan.Parents)
	j := &Join{
		plan: plan, table: table, parents: make([]parent, n),
		events: make([]event, n), lanes: make([]lane, n), members: make([]value.Member, n),
	}
	for _, family := range plan.Families {
		var refs []string
		var strangers []int
		for i, ref := range plan.Parents {
			if slices.Contains(family, i) {
				refs = append(refs, ref)
			} else {
				strangers = append(strangers, i)
			}
		}
		slices.Sort(refs)
		familyName := topology.ID{}.Named(strings.Join(refs, " "))
		for _, i := range family {
			name := topology.ID{}.Named(plan.Parents[i])
			j.parents[i] = parent{name, family, strangers, turn.Key{ID: familyName.Child(name, 1), Hash: together}}
		}
	}
	return j
}

// Add takes a tuple with the key that [Key] gave it. If every other parent has an
// event for it, those are used up, and it returns the joined tuple. It has come at
// now, in live time, which the table's clock may have yet to reach.
func (j *Join) Add(now int64, key *turn.Key, t *topology.Tuple) (joined topology.Tuple, fired bool) {
	defer clear(j.events)
	j.Waited = nil
	own := slices.Index(j.plan.Parents, t.Parent.Component)
	j.events[own] = event{*t, now + j.plan.Within.Milliseconds()}
	byKey := func(i int) turn.Key {
		return turn.Key{ID: key.ID.Child(j.parents[i].name, 0), Hash: key.Hash}
	}
	completed := func(i int) turn.Key { return j.parents[i].completed }

	p := &j.parents[own]
	if !j.gather(p.family, own, byKey) {
		j.keep(own, byKey(own))
		return joined, false
	}
	if !j.gather(p.strangers, own, completed) {
		for _, i := range p.family {
			j.keep(i, completed(i))
		}
		return joined, false
	}
	return j.combine(key, t), true
}

// gather takes the first event of each of the parents but own, if all have one.
func (j *Join) gather(parents []int, own int, key func(parent int) turn.Key) bool {
	for _, i := range parents {
		if i != own {
			if j.lanes[i] = openLane(j.table, key(i)); j.lanes[i].empty() {
				return false
			}
		}
	}
	for _, i := range parents {
		if i != own {
			j.events[i] = j.lanes[i].take(j.lanes[i].head)
		}
	}
	return true
}

func (j *Join) keep(parent int, key turn.Key) {
	l := openLane(j.table, key)
	l.push(&j.events[parent])
}

// combine makes one tuple of the events, of which last came last.
func (j *Join) combine(key *turn.Key, last *topology.Tuple) topology.Tuple {
	defer clear(j.members)
	var id topology.ID
	for i, ref := range j.plan.Parents {
		id = id.Child(j.events[i].ID, uint64(i))
		j.members[i] = value.Field(ref, j.events[i].Fields)
	}
	first, fields := &j.events[0], value.Object(j.members...)
	joined := topology.Tuple{
		ID: id, Parent: first.Parent, Key: first.Key, Fields: fields, Source: fields,
		Origin: topology.Origin{
			ID: first.Origin.ID, Track: last.Origin.Track, Position: last.Origin.Position, Time: last.Origin.Time,
			Marks: turn.Marks{Lineage: first.Origin.Lineage, Number: first.Origin.Number, Parked: last.Origin.Parked, Recovered: last.Origin.Recovered},
		},
	}
	for i := range j.events {
		if e := &j.events[i]; e.Origin.Traced() && e.Parent.Component != last.Parent.Component {
			j.Waited = append(j.Waited, e.Tuple)
		}
	}
	if joined.Origin.Traced() || last.Origin.Traced() {
		joined.Origin.SetTrace(last.Origin.Trace())
	}
	if j.plan.Key.IsSet() {
		joined.Key = key.Hash
	}
	return joined
}

// Expire removes the events that have waited for the plan's Within, or with all every
// one, and appends them to dst, oldest first. A completed family goes whole with its
// oldest event, so it may append a few more than most.
func (j *Join) Expire(dst []topology.Tuple, all bool, most int) []topology.Tuple {
	for start := len(dst); len(dst)-start < most; {
		// One at a time, because it may take others with it.
		if j.due = j.table.Due(j.due[:0], state.Live, j.deadline(all), 1); len(j.due) == 0 {
			break
		}
		key, part := j.due[0].Key, j.due[0].Part
		j.due[0] = state.Cell{}
		own := slices.IndexFunc(j.parents, func(p parent) bool { return p.completed.ID == key.ID })
		if own < 0 {
			l := openLane(j.table, key)
			dst = append(dst, l.take(part).Tuple)
			continue
		}
		var family []event
		for _, i := range j.parents[own].family {
			// Part of it can have expired under a plan with other families.
			if l := openLane(j.table, j.parents[i].completed); l.has(part) {
				family = append(family, l.take(part))
			}
		}
		slices.SortStableFunc(family, func(a, b event) int { return cmp.Compare(a.due, b.due) })
		for _, e := range family {
			dst = append(dst, e.Tuple)
		}
	}
	return dst
}

// Overdue reports whether Expire would give something.
func (j *Join) Overdue(all bool) bool { return j.table.HasDue(state.Live, j.deadline(all)) }

func (j *Join) deadline(all bool) int64 {
	if all {
		return math.MaxInt64
	}
	return j.table.Now()
}
