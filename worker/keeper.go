package worker

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/state"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// mostExpiring bounds the expired values that are on their way through a bolt.
const mostExpiring = 4096

// keeper is the stage of a bolt's task. A value's Due is when it expires if the bolt
// goes by event time, and otherwise when it was set, so that a new ttl applies to it.
type keeper struct {
	*stage
	task *boltTask
	plan *topology.StatePlan // nil for a bolt that only ticks
	// turns is shared by the turns that are running, and a tick has it alone.
	turns sync.RWMutex

	// The stage's mu guards the rest.
	expiring  map[topology.ID]state.Cell // by the id of their tuples
	watermark int64                      // as the bolt sees it; it moves only between turns
	claim     int64                      // all that was due by this watermark is emitted
	restored  bool
	over      bool
	ticks     ticks
}

func newKeeper(s *station, t *boltTask) *keeper {
	c := s.c
	k := &keeper{task: t, plan: c.Bolt.State, expiring: map[topology.ID]state.Cell{}, watermark: topology.Beginning, claim: topology.Beginning}
	role := stageRole{logName: state.LogName(state.Keyed, c.Ref, ""), loading: c.in.dispatch, route: routeKept, roomy: t.nudge}
	if k.plan != nil {
		// A run that finishes leaves a bolt that goes by event time nothing but its watermark.
		role.logName, role.afresh = state.LogName(state.Keyed, c.Ref, k.plan.Signature), k.plan.Afresh || c.timed()
		role.options.Timers = c.timed() || k.plan.TTL > 0
	}
	if k.plan == nil || t.index == 0 || !newKeyer(c).single() { // the others have no key to tick for
		k.ticks.every = c.Bolt.Tick
	}
	k.over = c.timed() && c.in.replayOnly && c.in.finishedRun // its windows have all fired
	k.stage, t.keeper = newStage(s, t.index, role), k
	return k
}

func routeKept(out *outputs, parent *backlog.Entry, stored *wire.Stored) {
	if port := stored.Parent; port.Component == "" && port.Stream == topology.ErrorStream {
		out.emit(parent, out.stream(port.Stream), stored.Fields, -1, 0)
		return
	}
	e := emissionOf(stored)
	out.pass(parent, &e, 0)
}

func emissionOf(row *wire.Stored) topology.Emission {
	e := topology.Emission{Component: row.Parent.Component, Stream: row.Parent.Stream, Fields: row.Fields, Task: row.Task - 1}
	if row.Reason != "" {
		e.Err = errors.New(row.Reason)
	}
	return e
}

// admit reports whether the task may take a turn. It first moves the watermark, and
// gives the task the values that expire by it. No turn of such a bolt is running.
func (k *keeper) admit() bool {
	k.mu.Lock()
	var expired []backlog.Entry
	roomy := k.hasRoom()
	if roomy && k.c.gauge != nil {
		expired = k.advance(k.c.gauge)
	}
	k.mu.Unlock()
	if t := k.task; len(expired) > 0 {
		t.mu.Lock()
		t.backlog.Push(expired)
		t.mu.Unlock()
	}
	return roomy
}

// advance is called with mu held. The end is not stored, since a later run may bring more.
func (k *keeper) advance(g *gauge) (expired []backlog.Entry) {
	in := k.c.in
	if !in.replayOnly {
		k.table.SetTimes(g.watermark.Load(), g.latest.Load())
	}
	watermark, latest := k.table.Times()
	if k.watermark = watermark; k.over {
		k.watermark = topology.Forever
	}
	now := in.opts.Clock.Now().UnixMilli()
	for _, cell := range k.table.Due(nil, k.watermark, min(batchTuples, mostExpiring-len(k.expiring))) {
		e := backlog.Entry{Born: now}
		e.Parent, e.Fields = &topology.ExpiredPort, value.Object(
			value.Field("key", cell.Key.Value), value.Field("part", value.Trusted(strconv.FormatUint(cell.Part, 10))), value.Field("value", cell.Value))
		e.ID = in.epoch.Named(k.c.qualified()).Child(topology.ID(xxh3.HashString128(e.Fields.JSON())), uint64(cell.Due))
		e.Origin, e.Key = topology.Origin{ID: e.ID, Time: cell.Due - 1}, cell.Key.Hash
		if cell.Key.ID == onlyKey.ID {
			e.Key = 0
		}
		if cell.Due == topology.Forever {
			if e.Origin.Time = max(watermark, latest); e.Origin.Time == topology.Beginning {
				e.Origin.Time = now
			}
		}
		k.expiring[e.ID], expired = cell, append(expired, e)
	}
	return expired
}

func (k *keeper) follow(v view) {
	for k.sweep(v.now) {
	}
	k.stage.follow(v, func() (int64, bool) {
		if k.over = k.over || v.over; k.c.gauge != nil {
			watermark, latest := k.table.Times()
			if !k.restored {
				k.c.gauge.restore(watermark, latest)
			}
			if k.restored = true; len(k.expiring) == 0 && !k.table.HasDue(watermark) {
				k.claim = watermark
			}
		}
		if k.hurry = false; k.over && k.ticks.every < k.c.Bolt.Tick { // so that its groups hold up no later owner's seal
			k.table.Seal(true)
		}
		return k.claim, k.ended()
	})
	if v.over || k.c.gauge != nil {
		k.task.nudge()
	}
}

// ended reports whether the bolt has had all that the end of its input brings. The
// caller holds mu.
func (k *keeper) ended() bool {
	return k.over && (k.ticks.every == 0 || k.table.Sealed()) && (k.c.gauge == nil || len(k.expiring) == 0 && !k.table.HasDue(topology.Forever))
}

// sweep deletes some values that have outlived the ttl, and reports whether there were any.
func (k *keeper) sweep(now time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.plan == nil || k.plan.TTL == 0 || k.table == nil || k.table.Stats().PendingBytes >= maxRecordBytes {
		return false
	}
	cells := k.table.Due(nil, now.Add(-k.plan.TTL).UnixMilli(), 1024)
	for _, cell := range cells {
		k.table.Set(state.Cell{Key: cell.Key, Part: cell.Part})
	}
	return len(cells) > 0
}

func (k *keeper) quiet(over bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.sent() && len(k.expiring) == 0 && (!over || k.ended())
}

func (k *keeper) addTo(s *ComponentStatus) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.table == nil {
		return
	}
	stats := k.table.Stats()
	s.StateIDs += int64(stats.IDs)
	s.StateKeys, s.StateBytes, s.Pending = s.StateKeys+int64(stats.Cells), s.StateBytes+stats.Bytes, s.Pending+stats.Outputs
	if watermark, _ := k.table.Times(); watermark != topology.Beginning {
		s.Watermark = max(s.Watermark, watermark)
	}
}

// kept is a keeper's state as one executor's batch reads it.
type kept struct {
	keeper *keeper
	keyer  *keyer
	// stale is the latest time at which a value that has outlived the ttl was set.
	stale int64
}

// Load implements [topology.StoredState].
func (s *kept) Load(key *topology.StateKey, part uint64) value.Value {
	s.keeper.mu.Lock()
	defer s.keeper.mu.Unlock()
	if v, due := s.keeper.table.Get(key, part); due > s.stale {
		return v
	}
	return value.Null
}

// Locate implements [topology.StoredState].
func (s *kept) Locate(v value.Value) topology.StateKey {
	key := s.keyer.locate(v)
	if !s.keeper.owns(key.Hash) {
		return topology.StateKey{}
	}
	return key
}

func (k *keeper) owns(hash uint64) bool {
	return grouping.Owner(grouping.Group(hash), k.station.tasks) == k.index
}

// Keys implements [topology.StoredState].
func (s *kept) Keys() iter.Seq[value.Value] {
	s.keeper.mu.Lock()
	defer s.keeper.mu.Unlock()
	var keys []value.Value
	for cell := range s.keeper.table.Cells() {
		if cell.Part == 0 && cell.Due > s.stale {
			keys = append(keys, cell.Key.Value)
		}
	}
	return slices.Values(keys)
}
