package worker_test

import (
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// fork sends every message to a healthy sink, and to another by way of a queue.
func fork(source *broker, healthy, other *sink) (*topology.Builder, *topology.BoltDeclarer) {
	b, in := newTopology(source)
	in.MaxPending(100)
	b.SetBolt("healthy", healthy.config()).ShuffleGrouping("in")
	return b, b.SetBolt("other", other.config()).Retry(quickRetry).FieldsGrouping("in", byK)
}

func TestDurableInputLetsItsSiblingGoOnAcrossRestarts(t *testing.T) {
	r, source, gate := newRig(t, worker.Options{}), &broker{keys: 30, endless: true}, shutValve()
	healthy, other := &sink{}, &sink{answer: gate.err}
	b, bolt := fork(source, healthy, other)
	bolt.Durable()
	for range 3 {
		source.total += 2000
		stop := r.start(b)
		healthy.await(t, source.total)
		source.awaitAcked(t, source.total)
		r.awaitStatus("other", "has the backlog, and no more in memory than a window", func(c worker.ComponentStatus) bool {
			return c.Backlog >= int64(source.total-100) && c.Backlog <= int64(source.total) && c.Held+c.Queued <= 100 && c.Unhealthy != ""
		})
		stop()
	}
	gate.shut.Store(false)
	source.endless = false
	bolt.Parallelism(3)
	if left := r.run(b).Status.Component("other").Backlog; left != 0 {
		t.Errorf("it finished with a backlog of %d", left)
	}
	healthy.wantOnce(t, source.total)
	other.wantOnce(t, source.total)
	other.wantKeyOrder(t)
}

func TestFullBacklogSlowsItsSpoutAndDropsNothing(t *testing.T) {
	r, source, gate := newRig(t, worker.Options{}), &broker{total: 5000, keys: 30}, shutValve()
	other := &sink{answer: gate.err}
	b, bolt := fork(source, &sink{}, other)
	bolt.Durable().MaxBacklog(50_000)
	r.start(b)
	r.awaitStatus("other", "is full", func(c worker.ComponentStatus) bool { return c.Backlog > 400 })
	r.awaitStatus("in", "is held back", func(c worker.ComponentStatus) bool { return c.Pending == 100 })
	if taken, _ := source.counts(); taken > 1000 {
		t.Errorf("%d messages were taken", taken)
	}
	gate.shut.Store(false)
	other.await(t, source.total)
	other.wantOnce(t, source.total)
}

func TestBacklogOfAnInputThatIsNoLongerDurableIsDeliveredFirst(t *testing.T) {
	r, source, gate := newRig(t, worker.Options{}), &broker{total: 2000, keys: 30, endless: true}, shutValve()
	other := &sink{answer: gate.err}
	b, bolt := fork(source, &sink{}, other)
	bolt.Durable()
	stop := r.start(b)
	source.awaitAcked(t, source.total)
	stop()
	gate.shut.Store(false)
	source.total, source.endless = 3000, false
	b, _ = fork(source, &sink{}, other)
	r.run(b)
	other.wantOnce(t, source.total)
	other.wantKeyOrder(t)
}

func TestStateDropsTheRepeatsInABacklog(t *testing.T) {
	const total, keys = 2000, 20
	r, source, gate, out := newRig(t, worker.Options{}), newPartitions(2), shutValve(), &sink{}
	source.addNumbered(0, total, keys)
	source.forgetful, source.endless = true, true
	b, _ := source.topology()
	b.SetBolt("gate", gate.config()).Retry(quickRetry).FieldsGrouping("in", byK).Durable()
	b.SetBolt("count", counter(nil)).Parallelism(2).State(0).FieldsGrouping("gate", byK)
	b.SetBolt("out", out.config()).ShuffleGrouping("count")
	stop := r.start(b)
	r.awaitStatus("in", "is stored", func(c worker.ComponentStatus) bool { return c.Acked == total })
	stop()
	source.with(func() { source.forgetful = false })
	stop = r.start(b)
	source.awaitCommitted(t, 1)
	source.awaitReports(t)
	gate.shut.Store(false)
	r.awaitStatus("count", "has had both copies", func(c worker.ComponentStatus) bool { return c.Acked == 2*total })
	out.await(t, total)
	stop()
	out.wantCounted(t, total, keys)
}
