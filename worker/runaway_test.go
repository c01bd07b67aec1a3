package worker_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/worker"
)

// limitTime lowers the time of a run. The test's end waits for the runs that were left behind.
func limitTime(t *testing.T, limit time.Duration) {
	old := limits.Time
	limits.Time = limit
	t.Cleanup(func() {
		await.Until(t, "the runs that were given up have ended", func() bool { return limits.Runaways() == 0 })
		limits.Time = old
	})
}

// hang stands for a step of jq or JavaScript that cannot be interrupted, and lasts as long as the test.
func hang(ctx context.Context, t *testing.T) {
	guard := limits.GuardOf(ctx)
	if err := guard.Enter(ctx); err == nil {
		<-t.Context().Done()
		guard.Leave()
	}
}

func wantOneRunaway(t *testing.T, r *rig, n int) {
	t.Helper()
	if dead := r.dead(); len(dead) != 1 || number(&dead[0].Tuple) != n || !strings.Contains(dead[0].Reason, "it ran for more than") {
		t.Errorf("the dead letters are %+v", dead)
	}
}

// locking is a bolt that holds a lock while it works, as the kafka and rabbitmq bolts do.
type locking struct {
	topology.BoltConfig
	work func(context.Context, *topology.Tuple)
}

func (locking) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "locking", Concurrency: 1}
}

func (c locking) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	lock := make(chan struct{}, 1)
	return topology.BoltFunc(func(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
		select {
		case lock <- struct{}{}:
			defer func() { <-lock }()
		default:
			return errors.New("the lock is taken")
		}
		c.work(ctx, t)
		out.Forward(topology.DefaultStream)
		return nil
	}), nil
}

func TestBoltGoesOnWithoutTheLockThatALostRunHolds(t *testing.T) {
	limitTime(t, 100*time.Millisecond)
	bolt := locking{relay(), func(ctx context.Context, tuple *topology.Tuple) {
		if number(tuple) == 3 {
			hang(ctx, t)
		}
	}}
	for name, step := range map[string]topology.BoltConfig{
		"task": bolt,
		"call": topology.Func(func(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
			if response := out.Call(ctx, topology.Call{Bolt: "callee", Mode: topology.CallList, Parameters: t.Fields}); !response.OK {
				return errors.New(response.Error.Error())
			}
			out.Forward(topology.DefaultStream)
			return nil
		}, anyFields),
	} {
		t.Run(name, func(t *testing.T) {
			r, out := newRig(t, worker.Options{}), &sink{}
			b, _ := newTopology(&broker{total: 8})
			b.SetBolt("callee", bolt)
			b.SetBolt("step", step).ShuffleGrouping("in")
			b.SetBolt("out", out.config()).ShuffleGrouping("step")
			r.run(b)
			out.wantOnce(t, 8, 3)
			wantOneRunaway(t, r, 3)
		})
	}
}

func TestLostRunRepeatsNoWriteThatHadPassedItsScript(t *testing.T) {
	limitTime(t, time.Second)
	var writes sync.Map
	r, out := newRig(t, worker.Options{}), &sink{}
	b, _ := newTopology(&broker{total: 8})
	b.SetBolt("write", writing{topology.Func(func(ctx context.Context, tuple *topology.Tuple, e topology.Emitter) error {
		if _, again := writes.Swap(number(tuple), nil); again {
			t.Errorf("%d was written again", number(tuple))
		}
		if number(tuple) == 5 {
			hang(ctx, t)
		}
		e.Forward(topology.DefaultStream)
		return nil
	}, anyFields)}).ShuffleGrouping("in").Script("const processRow = (n, row) => row")
	b.SetBolt("out", out.config()).ShuffleGrouping("write")
	r.run(b)
	out.wantOnce(t, 8, 5)
	wantOneRunaway(t, r, 5)
}

func TestCheckThatCannotBeStoppedRejectsItsRowAlone(t *testing.T) {
	limitTime(t, 100*time.Millisecond)
	var runs sync.Map
	r, out := newRig(t, worker.Options{}), &sink{}
	b, _ := newTopology(&broker{total: 8})
	b.SetBolt("step", topology.Func(func(_ context.Context, tuple *topology.Tuple, e topology.Emitter) error {
		if _, again := runs.Swap(number(tuple), nil); again {
			t.Errorf("%d was run again", number(tuple))
		}
		e.Forward(topology.DefaultStream)
		return nil
	}, anyFields)).ShuffleGrouping("in").Checks(expr.JQ(`.n != 6`),
		expr.JQ(`.n != 3 or jn(2e8; 1e9) < 1`)) // one step, in which a Bessel function loops 200 million times
	b.SetBolt("out", out.config()).ShuffleGrouping("step")
	result := r.run(b)
	out.wantOnce(t, 8, 3, 6)
	if contained := result.Status.Component("step").Contained; contained != 1 || len(r.dead()) != 2 {
		t.Errorf("%d runs were given up, and the dead letters are %+v", contained, r.dead())
	}
}
