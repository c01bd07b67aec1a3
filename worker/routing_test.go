package worker_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

func TestGroupings(t *testing.T) {
	const total = 3000
	source := &broker{total: total, keys: 50}
	b, _ := newTopology(source)
	b.SetBolt("relay", topology.Func(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		out.Forward("default")
		out.EmitDirect(number(t)%4, "direct", t.Fields)
		return nil
	}, anyFields, topology.Stream{Name: "direct"})).Parallelism(2).FieldsGrouping("in", []string{"k"})
	var shuffle, local, fields, partial, all, global, direct, custom sink
	b.SetBolt("shuffle", shuffle.config()).Parallelism(4).ShuffleGrouping("relay")
	b.SetBolt("local", local.config()).Parallelism(4).LocalOrShuffleGrouping("relay")
	b.SetBolt("fields", fields.config()).Parallelism(4).FieldsGrouping("relay", []string{"k"})
	b.SetBolt("partial", partial.config()).Parallelism(4).PartialKeyGrouping("relay", []string{"k"})
	b.SetBolt("all", all.config()).Parallelism(4).AllGrouping("relay")
	b.SetBolt("global", global.config()).Parallelism(4).GlobalGrouping("relay")
	b.SetBolt("direct", direct.config()).Parallelism(4).DirectGrouping("relay", "direct")
	b.SetBolt("custom", custom.config()).Parallelism(4).CustomGrouping("relay", func(_ value.Value, tasks int) []int { return []int{tasks - 1} })
	newRig(t, worker.Options{}).run(b)

	if _, acked := source.counts(); acked != total {
		t.Errorf("%d messages were acknowledged", acked)
	}
	ids := map[topology.ID]bool{}
	for _, s := range []*sink{&shuffle, &local, &fields, &partial, &all, &global, &direct, &custom} {
		if s != &all {
			s.wantOnce(t, total)
		}
		for _, d := range s.all() {
			ids[d.ID] = true
		}
	}
	if len(ids) != 11*total {
		t.Errorf("%d deliveries have only %d ids", 11*total, len(ids))
	}
	if len(shuffle.byTask()) != 4 || len(local.byTask()) != 4 || len(partial.byTask()) != 4 {
		t.Errorf("a task got nothing: %v, %v, %v", shuffle.byTask(), local.byTask(), partial.byTask())
	}
	fields.wantKeyOrder(t)
	for _, d := range fields.all() {
		if want := grouping.Owner(grouping.Group(grouping.Key(d.Get("k"))), 4); d.task != want {
			t.Fatalf("key %v reached task %d, want %d", d.Get("k"), d.task, want)
		}
	}
	for _, d := range direct.all() {
		if d.task != number(&d.Tuple)%4 {
			t.Fatalf("message %d reached task %d", number(&d.Tuple), d.task)
		}
	}
	got := fmt.Sprint(all.byTask(), global.byTask(), custom.byTask())
	if want := "map[0:3000 1:3000 2:3000 3:3000] map[0:3000] map[3:3000]"; got != want {
		t.Errorf("all, global and custom gave %s, want %s", got, want)
	}
}

func TestGroupingThatNamesNoTaskMakesADeadLetter(t *testing.T) {
	b, _ := newTopology(&broker{total: 3})
	var out sink
	b.SetBolt("out", out.config()).Parallelism(2).CustomGrouping("in", func(fields value.Value, _ int) []int {
		n, _ := fields.Get("n").Int()
		return []int{int(n)}
	})
	r := newRig(t, worker.Options{})
	r.run(b)
	out.wantOnce(t, 2)
	if dead := r.dead(); len(dead) != 1 || dead[0].Component != "out" || !strings.Contains(dead[0].Reason, "chose task 2") {
		t.Errorf("dead letters: %+v", dead)
	}
}

func TestOthersTakeTheShareOfASlowTask(t *testing.T) {
	const total = 10_000
	release := make(chan struct{})
	out := sink{answer: func(_ context.Context, task int, _ *topology.Tuple) error {
		if task == 3 {
			<-release
		}
		return nil
	}}
	b, _ := newTopology(&broker{total: total})
	b.SetBolt("out", out.config()).Parallelism(8).ShuffleGrouping("in")
	newRig(t, worker.Options{}).start(b)
	defer out.await(t, total)
	defer close(release)
	out.await(t, total-16)
}

func TestSlowSinkSlowsItsSpout(t *testing.T) {
	for name, c := range map[string]struct {
		source *broker
		want   int
	}{
		"by count": {&broker{total: 5000}, 1000},
		"by bytes": {&broker{total: 100, padding: strings.Repeat("x", 2<<20)}, 32},
	} {
		t.Run(name, func(t *testing.T) {
			out := sink{answer: func(context.Context, int, *topology.Tuple) error { return errDown }}
			b, _ := newTopology(c.source)
			b.SetBolt("out", out.config()).ShuffleGrouping("in").Retry(quickRetry)
			r := newRig(t, worker.Options{})
			stop := r.start(b)
			c.source.awaitTaken(t, c.want)
			var tries int64
			r.awaitStatus("out", "has tried them", func(s worker.ComponentStatus) bool { tries = s.Retried; return tries >= int64(c.want) })
			r.awaitStatus("out", "has probed a while", func(s worker.ComponentStatus) bool { return s.Retried > tries+20 })
			if taken, acked := c.source.counts(); taken != c.want || acked != 0 {
				t.Errorf("%d taken and %d acknowledged, want %d and 0", taken, acked, c.want)
			}
			stop()
		})
	}
}

func TestMessageIsAcknowledgedOnlyWhenEveryBranchIsDone(t *testing.T) {
	for _, positional := range []bool{false, true} {
		t.Run(fmt.Sprint("positional=", positional), func(t *testing.T) {
			source := &broker{total: 500, positional: positional}
			release := make(chan struct{})
			var quick sink
			slow := sink{concurrency: 4, answer: func(_ context.Context, _ int, t *topology.Tuple) error {
				if number(t) == 10 {
					<-release
				}
				return nil
			}}
			b, in := newTopology(source)
			in.MaxPending(100)
			b.SetBolt("relay", relay()).ShuffleGrouping("in")
			b.SetBolt("quick", quick.config()).ShuffleGrouping("in")
			b.SetBolt("slow", slow.config()).ShuffleGrouping("relay")
			newRig(t, worker.Options{}).start(b)

			// A position cannot pass the stuck message; single acknowledgements can.
			wantTaken, wantAcked := 500, 499
			if positional {
				wantTaken, wantAcked = 110, 10
			}
			slow.await(t, wantTaken-1)
			source.awaitAcked(t, wantAcked)
			if taken, acked := source.counts(); taken != wantTaken || acked != wantAcked {
				t.Errorf("%d taken and %d acknowledged, want %d and %d", taken, acked, wantTaken, wantAcked)
			}
			close(release)
			source.awaitAcked(t, 500)
			quick.wantOnce(t, 500)
		})
	}
}

func TestIDsLastForARunAndChangeWithTheNext(t *testing.T) {
	r := newRig(t, worker.Options{})
	ids := func(source *broker, id expr.Selector) (ids []topology.ID) {
		var out sink
		b, in := newTopology(source)
		in.ID(id)
		b.SetBolt("out", out.config()).ShuffleGrouping("in")
		if source.endless {
			stop := r.start(b)
			out.await(t, source.total)
			stop()
		} else {
			r.run(b)
		}
		for _, d := range out.all() {
			ids = append(ids, d.ID)
		}
		return ids
	}
	first := ids(&broker{total: 2, endless: true}, expr.Selector{})
	if replayed := ids(&broker{total: 2}, expr.Selector{}); !slices.Equal(first, replayed) || first[0] == first[1] {
		t.Errorf("ids %v were replayed as %v", first, replayed)
	}
	if fresh := ids(&broker{total: 2}, expr.Selector{}); fresh[0] == first[0] {
		t.Error("a fresh run reused an id")
	}
	if named := ids(&broker{total: 3, keys: 2}, expr.JQ(".k")); named[0] != named[2] || named[0] == named[1] {
		t.Errorf("the identities 0, 1, 0 gave %v", named)
	}
}
