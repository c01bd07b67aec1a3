package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/bolt/script"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

// alarms is a topology whose bolt "timed" gives its messages to onTuple, and emits the name of
// each timer that onTimer lets through.
func alarms(source *broker, out *sink, onTuple func(int, topology.Timers) error, onTimer func(topology.Timer, topology.Timers) error) *topology.Builder {
	b, _ := newTopology(source)
	b.SetBolt("timed", topology.Func(func(_ context.Context, t *topology.Tuple, e topology.Emitter) error {
		if !t.IsTimer() {
			return onTuple(number(t), e.State().Timers())
		}
		e.Emit(topology.DefaultStream, value.Object(value.Field("name", value.String(t.Timer().Name))))
		return onTimer(t.Timer(), e.State().Timers())
	}, anyFields)).State(0).Retry(quickRetry).FieldsGrouping("in", byK)
	b.SetBolt("out", out.config()).ShuffleGrouping("timed")
	return b
}

func setEach(at time.Time, names ...string) func(int, topology.Timers) error {
	return func(_ int, timers topology.Timers) error {
		for i, name := range names {
			timers.Set(name, at.Add(time.Duration(i)*time.Millisecond))
		}
		return nil
	}
}

func TestTimerThatIsClearedOrMovedAfterItsTimeHasComeDoesNotFireThen(t *testing.T) {
	out := &sink{}
	newRig(t, worker.Options{}).run(alarms(&broker{total: 1}, out, setEach(yesterday, "first", "cleared", "moved", "last"),
		func(timer topology.Timer, timers topology.Timers) error {
			if timer.Name == "first" { // the others are in its batch
				timers.Clear("cleared")
				timers.Set("moved", today)
			}
			return nil
		}))
	out.wantColumn(t, "name", "first last moved")
}

func TestTimerThatIsClearedWhileItWaitsBehindItsKeyDoesNotFire(t *testing.T) {
	clock, out, gate := clockwork.NewFakeClockAt(today), &sink{}, shutValve()
	r := newRig(t, worker.Options{Clock: clock})
	r.start(alarms(&broker{total: 2, endless: true}, out, func(n int, timers topology.Timers) error {
		if n == 0 {
			return setEach(today.Add(time.Minute), "cleared", "kept")(n, timers)
		}
		timers.Clear("cleared")
		return gate.err(t.Context(), 0, nil)
	}, func(topology.Timer, topology.Timers) error { return nil }))
	r.awaitStatus("timed", "has its timers", func(c worker.ComponentStatus) bool { return c.Timers == 2 && c.Held == 1 })
	r.awaitStatus("timed", "holds them behind the tuple", func(c worker.ComponentStatus) bool {
		clock.Advance(time.Minute)
		return c.Held == 3
	})
	gate.shut.Store(false)
	r.awaitStatus("timed", "is done", func(c worker.ComponentStatus) bool {
		clock.Advance(time.Second)
		return c.Timers == 0
	})
	out.await(t, 1)
	out.wantColumn(t, "name", "kept")
}

func TestFailedTupleSetsNoTimerAndAFailedTimerIsADeadLetter(t *testing.T) {
	var mended atomic.Bool
	r, out := newRig(t, worker.Options{}), &sink{}
	b := alarms(&broker{total: 2}, out, func(n int, timers topology.Timers) error {
		if timers.Set([]string{"kept", "void"}[n], yesterday); n == 1 && !mended.Load() {
			return errors.New("bad tuple")
		}
		timers.Clear("void")
		return nil
	}, func(topology.Timer, topology.Timers) error {
		if !mended.Load() {
			return errors.New("bad timer")
		}
		return nil
	})
	if left := r.run(b).Status.Component("timed").Timers; left != 0 || len(r.dead()) != 2 || len(out.all()) != 0 {
		t.Fatalf("%d timers are left, and the dead letters are %+v", left, r.dead())
	}
	mended.Store(true)
	r.replayAll(b)
	out.wantColumn(t, "name", "kept")
}

func TestTimerThatSetsItselfForEverDoesNotKeepTheRunFromEnding(t *testing.T) {
	r, out := newRig(t, worker.Options{}), &sink{}
	r.run(alarms(&broker{total: 1}, out, setEach(yesterday, "again"), func(timer topology.Timer, timers topology.Timers) error {
		timers.Set("again", timer.Time)
		return nil
	}))
	if dead := r.dead(); len(dead) != 1 || !strings.Contains(dead[0].Reason, "context.ended") || len(out.all()) < topology.MaxOvertime {
		t.Errorf("it fired %d times, and the dead letters are %+v", len(out.all()), dead)
	}
	ids := map[topology.ID]bool{}
	for _, d := range out.all() {
		ids[d.ID] = true
	}
	if len(ids) != len(out.all()) {
		t.Errorf("%d firings have %d ids", len(out.all()), len(ids))
	}
}

func TestTimersOutlastAStopAndTheTTLAndFollowTheirKeys(t *testing.T) {
	const keys = 200
	clock, source, out := clockwork.NewFakeClockAt(today), &broker{total: keys, keys: keys, endless: true}, &sink{}
	build := func(tasks int) *topology.Builder {
		b, _ := newTopology(source)
		b.SetBolt("timed", script.Config{}).Parallelism(tasks).State(time.Minute).FieldsGrouping("in", byK).Script(`
			function processRow(rowNo, row, context) { context.timers.set("t", new Date(Date.now() + 3600000)); return null }
			function onTimer(name, context) { return {n: context.state.key, at: context.time} }`)
		b.SetBolt("out", out.config()).ShuffleGrouping("timed")
		return b
	}
	r := newRig(t, worker.Options{Clock: clock})
	stop := r.start(build(2))
	source.awaitAcked(t, keys)
	stop()
	clock.Advance(2 * time.Hour)
	source.endless = false
	r.run(build(3))
	if out.wantOnce(t, keys); out.all()[0].Get("at").Plain() != "2026-03-02T13:00:00Z" {
		t.Errorf("the first row is %v", out.all()[0].Fields)
	}
}

// All timers are due at once, as on a backlog. A key's timer "each" sets itself for every tenth
// millisecond, and so has to come between the key's other timers, which are on their way already.
func TestTimerThatATimerSetsFiresInItsPlace(t *testing.T) {
	const keys, others, last = 30, 40, 200
	r, out := newRig(t, worker.Options{}), &sink{}
	b, _ := newTopology(&broker{total: keys, keys: keys})
	b.SetBolt("timed", script.Config{}).EventTime(expr.JQ(fmt.Sprint(last)), time.Hour).FieldsGrouping("in", byK).Script(fmt.Sprintf(`
		function processRow(rowNo, row, context) {
			for (let i = 0; i < %d; i++) context.timers.set("other" + i, 5 * i + 3)
			context.timers.set("each", 10)
			return null
		}
		function onTimer(name, context) {
			const at = Date.parse(context.time)
			if (name == "each" && at < %d) context.timers.set(name, at + 10)
			return {k: context.state.key, at}
		}`, others, last))
	b.SetBolt("out", out.config()).ShuffleGrouping("timed")
	r.run(b)
	fired := map[string][]int64{}
	for _, d := range out.all() {
		at, _ := d.Get("at").Int()
		fired[d.Get("k").JSON()] = append(fired[d.Get("k").JSON()], at)
	}
	for key := range keys {
		if times := fired[fmt.Sprint(key)]; len(times) != others+last/10 || !slices.IsSorted(times) {
			t.Fatalf("the timers of key %d fired at %v", key, times)
		}
	}
}
