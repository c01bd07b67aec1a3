package worker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/galestream/gale/spout/start"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

// asking emits {"rows":n} for each tuple.
func asking(rows int64) topology.BoltConfig {
	return topology.Func(func(_ context.Context, _ *topology.Tuple, out topology.Emitter) error {
		out.Emit("default", value.Object(value.Field("rows", value.Int(rows))))
		return nil
	}, anyFields)
}

func TestManyRowsAreStoredAndAStopNeitherRepeatsThemNorRunsTheQueryAgain(t *testing.T) {
	const total = 6000
	q := newQuery()
	out := sink{concurrency: 8, answer: func(context.Context, int, *topology.Tuple) error { time.Sleep(time.Millisecond); return nil }}
	b := topology.NewBuilder("test")
	b.SetSpout("begin", start.Config{})
	b.SetBolt("ask", asking(total)).ShuffleGrouping("begin")
	b.SetBolt("query", q).ShuffleGrouping("ask")
	b.SetBolt("out", out.config()).ShuffleGrouping("query")
	r := newRig(t, worker.Options{Drain: 20 * time.Millisecond})
	for round := range 3 {
		stop := r.start(b)
		out.await(t, 1+round*1000)
		if stop().Finished {
			t.Fatal("it finished before the stop, so this shows nothing")
		}
	}
	r.run(b)
	if out.wantOnce(t, total); q.runs.Load() != 1 {
		t.Errorf("the query ran %d times", q.runs.Load())
	}
	if r.run(b); len(out.all()) != 2*total {
		t.Errorf("a fresh run gave %d rows", len(out.all())-total)
	}
}

func TestRowsOfATryThatFailsLateAreNotSent(t *testing.T) {
	var out sink
	tries := 0
	b, _ := newTopology(&broker{total: 1})
	b.SetBolt("query", rowsConfig{topology.Func(func(_ context.Context, _ *topology.Tuple, out topology.Emitter) error {
		for n := range int64(1000) {
			out.Emit("default", value.Object(value.Field("n", value.Int(n))))
		}
		if tries++; tries == 1 {
			return topology.Retry(errors.New("the connection was lost"))
		}
		return nil
	}, anyFields)}).ShuffleGrouping("in").Retry(quickRetry)
	b.SetBolt("out", out.config()).ShuffleGrouping("query")
	newRig(t, worker.Options{}).run(b)
	out.wantOnce(t, 1000)
}

type rowsConfig struct{ topology.BoltConfig }

func (rowsConfig) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "rows", Rows: true} }

func TestBundledTuplesWaitForTheirCommonResult(t *testing.T) {
	source := &broker{total: 100}
	down := newOutage()
	out := sink{answer: down.answer}
	b, _ := newTopology(source)
	b.SetBolt("sum", batchConfig{func(b *topology.Batch) error {
		var all []int
		for i := range b.All() {
			all = append(all, i)
		}
		b.Bundle(all)
		b.Emit(0, "default", value.Object(value.Field("n", value.Int(int64(len(all))))))
		return nil
	}}).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("sum").Retry(quickRetry)
	r := newRig(t, worker.Options{})
	r.start(b)
	r.awaitStatus("out", "has probed a while", func(s worker.ComponentStatus) bool { return s.Retried > 20 })
	if _, acked := source.counts(); acked != 0 {
		t.Errorf("%d messages were acknowledged before their sum was delivered", acked)
	}
	down.Store(false)
	source.awaitAcked(t, 100)
	sum := 0
	for _, d := range out.all() {
		sum += number(&d.Tuple)
	}
	if sum != 100 {
		t.Errorf("the sums add up to %d", sum)
	}
}

func TestRejectedRowIsReplayedWithoutRunningItsBoltAgain(t *testing.T) {
	var out sink
	runs := 0
	b, _ := newTopology(&broker{total: 1})
	b.SetBolt("write", batchConfig{func(b *topology.Batch) error {
		runs++
		b.Emit(0, "default", value.MustParse(`{"n":0}`))
		b.Reject(0, "default", value.MustParse(`{"n":1}`), errors.New("odd"))
		return nil
	}}).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("write")
	r := newRig(t, worker.Options{})
	if result := r.run(b); result.DeadLetters != 1 || len(out.all()) != 1 {
		t.Fatalf("%d dead letters and %d rows", result.DeadLetters, len(out.all()))
	}
	r.replayAll(b)
	if out.wantOnce(t, 2); runs != 1 {
		t.Errorf("the bolt ran %d times", runs)
	}
}
