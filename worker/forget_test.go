package worker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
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

// The update leaves a store with tuples of a spout whose floor now goes around it.
func TestWhatAStoreHeldIsCountedAfterAnUpdateRewiresItsSpout(t *testing.T) {
	for _, store := range []string{"state", "queue"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			r, source, other, out := newRig(t, worker.Options{}), &broker{total: 1, endless: true}, newPartitions(1), &sink{}
			other.endless = true
			gates := [2]*valve{shutValve(), shutValve()} // for the row that is parked, and the one that stays stored
			build := func(feeder string) *topology.Builder {
				b, in := newTopology(source)
				in.MaxPending(1)
				b.SetSpout("other", partitionsConfig{other})
				mid := b.SetBolt("mid", topology.Func(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
					out.Forward(topology.DefaultStream)
					out.Emit(topology.DefaultStream, t.Fields.With("n", value.Int(1)))
					return nil
				}, anyFields)).FieldsGrouping(feeder, byK)
				gate := b.SetBolt("gate", topology.Func(func(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
					out.Forward(topology.DefaultStream)
					return gates[number(t)].err(ctx, 0, t)
				}, anyFields)).Retry(quickRetry).FieldsGrouping("mid", byK)
				if store == "state" {
					mid.State(0)
				} else {
					gate.Durable()
				}
				if count := b.SetBolt("count", counter(nil)).State(0).FieldsGrouping("gate", byK); feeder != "in" {
					count.FieldsGrouping("in", byK)
				}
				b.SetBolt("out", out.config()).ShuffleGrouping("count")
				return b
			}
			stop := r.start(build("in"))
			r.awaitStatus("gate", "waits", func(c worker.ComponentStatus) bool { return c.Unhealthy != "" })
			stop()

			gates[0].shut.Store(false)
			r.start(build("other"))
			out.await(t, 1)
			other.awaitReports(t)
			gates[1].shut.Store(false)
			r.awaitStatus("count", "has had both", func(c worker.ComponentStatus) bool { return c.Acked == 2 })
			if r.Status()[0].Component("count").Repeats > 0 {
				t.Fatal("the stored row was dropped as a repeat")
			}
			out.await(t, 2)
			out.wantCounted(t, 2, 1)
		})
	}
}

// crashing is a broker that hears no acknowledgement, and whose stop is not clean.
type crashing struct{ brokerConfig }

func (c crashing) Open(context.Context, *topology.Task) (topology.Spout, error) {
	return crashingSpout{&brokerSpout{broker: c.broker}}, nil
}

type crashingSpout struct{ *brokerSpout }

func (crashingSpout) Ack(context.Context, []uint64) error { return nil }
func (crashingSpout) Close() error                        { return errors.New("crashed") }

func TestFirstMessageAfterAnEndCountsOnceThroughACrash(t *testing.T) {
	r, source, gate, out := newRig(t, worker.Options{}), &broker{total: 2}, &valve{}, &sink{}
	build := func(spout topology.SpoutConfig) *topology.Builder {
		b := topology.NewBuilder("test")
		b.SetSpout("in", spout)
		// The last tick stores the floor that the end tuple has raised.
		b.SetBolt("count", counter(nil)).State(0).Tick(time.Hour).GlobalGrouping("in").GlobalGrouping("in", topology.EndStream)
		b.SetBolt("side", gate.config()).Retry(quickRetry).ShuffleGrouping("in")
		b.SetBolt("out", out.config()).ShuffleGrouping("count")
		return b
	}
	r.run(build(source.config()))

	source.total, source.endless = 3, true
	gate.shut.Store(true)
	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	out.answer = func(context.Context, int, *topology.Tuple) error { crash(); return nil }
	if _, err := r.Run(ctx, r.plan(build(crashing{source.config()}))); err == nil {
		t.Fatal("the stop was clean")
	}

	source.endless = false
	gate.shut.Store(false)
	r.run(build(source.config()))
	out.wantColumn(t, "n", "0 1 null 2 null")
}
