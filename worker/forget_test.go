package worker_test

import (
	"context"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/worker"
)

func TestStateForgetsTheIDsThatAStopLeavesInFlight(t *testing.T) {
	const total, keys = 200, 10
	first := topology.Func(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		out.Emit(topology.DefaultStream, t.Get("copy"))
		return nil
	}, anyFields)
	for name, begin := range map[string]func() *topology.Builder{
		"one track": func() *topology.Builder {
			b, _ := newTopology(&broker{total: total, keys: keys, endless: true})
			return b
		},
		"partitions": func() *topology.Builder {
			source := newPartitions(2)
			source.endless = true
			source.addNumbered(0, total, keys)
			b, _ := source.topology()
			return b
		},
	} {
		// What is held at the gate is parked before all stores, after the join, or after the state.
		for _, held := range []string{"in", "pair", "count"} {
			t.Run(name+"/after "+held, func(t *testing.T) {
				t.Parallel()
				r, b, out, gate := newRig(t, worker.Options{}), begin(), &sink{}, shutValve()
				after := func(ref string) string { return map[bool]string{true: "gate", false: ref}[ref == held] }
				b.SetBolt("gate", gate.config()).Retry(quickRetry).FieldsGrouping(held, byK)
				b.SetBolt("copy", relay()).FieldsGrouping("in", byK)
				b.SetBolt("pair", first).Join(expr.Selector{}, 0).FieldsGrouping("copy", byK).FieldsGrouping(after("in"), byK)
				b.SetBolt("count", counter(nil)).State(0).FieldsGrouping(after("pair"), byK)
				b.SetBolt("again", counter(nil)).State(0).FieldsGrouping(after("count"), byK)
				b.SetBolt("out", out.config()).ShuffleGrouping("again")
				for range 2 { // the second stop parks them again
					stop := r.start(b)
					r.awaitStatus("gate", "holds all", func(c worker.ComponentStatus) bool { return c.Held+c.Queued == total })
					stop()
				}
				gate.shut.Store(false)
				r.start(b)
				out.await(t, total)
				for _, ref := range []string{"pair", "count", "again"} {
					r.awaitStatus(ref, "remembers no id", func(c worker.ComponentStatus) bool { return c.StateIDs == 0 })
				}
				out.wantCounted(t, total, keys)
			})
		}
	}
}
