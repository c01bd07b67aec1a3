package worker_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

func TestStopsUnderLoadRepeatNothingAndKeepOrder(t *testing.T) {
	const total = 4000
	source := &broker{total: total, keys: 16}
	var sibling sink
	slow := sink{concurrency: 4, answer: func(context.Context, int, *topology.Tuple) error {
		time.Sleep(time.Millisecond)
		return nil
	}}
	build := func(tasks int) *topology.Builder {
		b, _ := newTopology(source)
		b.SetBolt("step", topology.Func(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
			if out.Forward("default"); number(t)%20 == 0 {
				time.Sleep(time.Millisecond)
			}
			return nil
		}, anyFields)).Parallelism(tasks).FieldsGrouping("in", []string{"k"})
		b.SetBolt("slow", slow.config()).Parallelism(4-tasks).FieldsGrouping("step", []string{"k"})
		b.SetBolt("sibling", sibling.config()).ShuffleGrouping("in")
		return b
	}
	r := newRig(t, worker.Options{Drain: 20 * time.Millisecond}) // short, so that both bolts park
	var parked int64
	for round := range 8 {
		stop := r.start(build(1 + round%3))
		slow.await(t, min(len(slow.all())+100, total))
		parked += stop().Status.Component("slow").Parked
	}
	r.run(build(2))
	slow.wantOnce(t, total)
	slow.wantKeyOrder(t)
	sibling.wantOnce(t, total)
	if parked == 0 {
		t.Error("nothing was parked, so this showed nothing")
	}
}

func TestStopDuringAnOutageParksWithTheSameIDs(t *testing.T) {
	source := &broker{total: 300, keys: 7}
	down := newOutage()
	var firstIDs sync.Map
	out := sink{answer: func(ctx context.Context, _ int, t *topology.Tuple) error {
		if id, _ := firstIDs.LoadOrStore(number(t), t.ID); id != t.ID {
			return errors.New("the id changed")
		}
		return down.answer(ctx, 0, t)
	}}
	var healthy sink
	b, in := newTopology(source)
	in.MaxPending(100)
	b.SetBolt("out", out.config()).FieldsGrouping("in", []string{"k"}).Retry(quickRetry)
	b.SetBolt("healthy", healthy.config()).ShuffleGrouping("in")
	r := newRig(t, worker.Options{Drain: time.Second})
	for round := range 2 { // the parked tuples count against max_pending, so the second takes nothing new
		stop := r.start(b)
		healthy.await(t, 100)
		r.awaitStatus("out", "has probed a while", func(s worker.ComponentStatus) bool { return s.Held > 90 && s.Retried > 30 })
		result := stop()
		if _, acked := source.counts(); result.Finished || result.Status.Component("out").Parked != 100 || acked != 100 {
			t.Fatalf("stop %d: %d acknowledged; %+v", round, acked, result)
		}
	}
	down.Store(false)
	if result := r.run(b); result.DeadLetters != 0 {
		t.Errorf("dead letters: %+v", r.dead())
	}
	out.wantOnce(t, 300)
	out.wantKeyOrder(t)
	healthy.wantOnce(t, 300)
}

func TestTuplesParkedAtSeveralBoltsAllCountAgainstMaxPending(t *testing.T) {
	source := &broker{total: 300}
	down := newOutage()
	out := sink{answer: down.answer}
	b, in := newTopology(source)
	in.MaxPending(100)
	b.SetBolt("split", topology.Func(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		out.Forward([]string{"even", "odd"}[number(t)%2])
		return nil
	}, topology.Stream{Name: "even"}, topology.Stream{Name: "odd"})).ShuffleGrouping("in")
	for _, half := range []string{"even", "odd"} {
		b.SetBolt(half, out.config()).ShuffleGrouping("split", half).Retry(quickRetry)
	}
	r := newRig(t, worker.Options{Drain: time.Second})
	for round := range 2 {
		stop := r.start(b)
		for _, half := range []string{"even", "odd"} {
			r.awaitStatus(half, "has probed a while", func(s worker.ComponentStatus) bool { return s.Held > 45 && s.Retried > 80 })
		}
		stop()
		if taken, _ := source.counts(); taken != 100 {
			t.Fatalf("by stop %d, %d messages were taken and none delivered", round, taken)
		}
	}
	down.Store(false)
	r.run(b)
	out.wantOnce(t, 300)
}

func TestParkedTuplesBeyondATasksLimitsKeepTheirOrder(t *testing.T) {
	const total = 45_000 // more than a task holds, so that a start cannot read them all
	down := newOutage()
	out := sink{answer: down.answer}
	b, _ := newTopology(&broker{total: 1})
	b.SetBolt("many", topology.Func(func(_ context.Context, _ *topology.Tuple, out topology.Emitter) error {
		for n := range total {
			out.Emit("default", value.Object(value.Field("n", value.Int(int64(n)))))
		}
		return nil
	}, anyFields)).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).FieldsGrouping("many", []string{"k"}).Retry(quickRetry)
	r := newRig(t, worker.Options{Drain: time.Second})
	for round := range 2 {
		stop := r.start(b)
		r.awaitStatus("out", "is full", func(s worker.ComponentStatus) bool { return s.Held+s.Queued >= 32768+4096 })
		if parked := stop().Status.Component("out").Parked; (parked == total) != (round == 0) {
			t.Fatalf("stop %d parked %d", round, parked)
		}
	}
	down.Store(false)
	r.run(b)
	out.wantOnce(t, total)
	out.wantKeyOrder(t)
}

func TestParkedTuplesOfARemovedBoltBecomeDeadLetters(t *testing.T) {
	source := &broker{total: 5}
	r := newRig(t, worker.Options{})
	b, _ := newTopology(source)
	b.SetBolt("old", (&sink{answer: newOutage().answer}).config()).ShuffleGrouping("in")
	stop := r.start(b)
	source.awaitTaken(t, 5)
	stop()

	b, _ = newTopology(source)
	b.SetBolt("new", relay()).ShuffleGrouping("in")
	result := r.run(b)
	if dead := r.dead(); len(dead) != 5 || result.DeadLetters != 5 || dead[0].Component != "old" || !strings.Contains(dead[0].Reason, `no longer has a component "old"`) {
		t.Errorf("dead letters: %+v", dead)
	}
}

func TestBoltThatHangsDoesNotHangTheDrain(t *testing.T) {
	for name, heeds := range map[string]bool{"heeding its context": true, "ignoring it": false} {
		t.Run(name, func(t *testing.T) {
			source := &broker{total: 5}
			var hang atomic.Bool
			hang.Store(true)
			hanging, release := make(chan struct{}), make(chan struct{})
			defer close(release)
			out := sink{answer: func(ctx context.Context, _ int, _ *topology.Tuple) error {
				if !hang.Swap(false) {
					return nil
				}
				if close(hanging); heeds {
					<-ctx.Done()
				} else {
					<-release
				}
				return errors.New("cut short")
			}}
			b, _ := newTopology(source)
			b.SetBolt("out", out.config()).ShuffleGrouping("in")
			r := newRig(t, worker.Options{Drain: 100 * time.Millisecond})
			stop := r.start(b)
			<-hanging
			if parked := stop().Status.Component("out").Parked; parked != 5 {
				t.Errorf("%d were parked, want 5", parked)
			}
			r.run(b)
			out.wantOnce(t, 5)
		})
	}
}

func TestTopologyRunsOnceAtATime(t *testing.T) {
	source := &broker{total: 1, endless: true}
	b, _ := newTopology(source)
	b.SetBolt("out", relay()).ShuffleGrouping("in")
	r := newRig(t, worker.Options{})
	r.start(b)
	source.awaitAcked(t, 1)
	if _, err := r.Run(t.Context(), r.plan(b)); !errors.Is(err, worker.ErrRunning) {
		t.Errorf("a second run: %v", err)
	}
}
