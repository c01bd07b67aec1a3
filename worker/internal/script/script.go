// Package script is the operator that runs a bolt's JavaScript on rows, and lets it keep state
// and call other bolts. It neither retries nor stores a row: a [Policy] says what becomes of
// one that fails.
package script

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Operator is the script of one task. It is safe for concurrent use, and each concurrent
// [Session] has its own copy of the script's variables.
type Operator struct {
	// Streams are those that the script may emit on.
	Streams []topology.Stream
	// Batches says that the script has the function process.
	Batches bool

	plan   *topology.BoltPlan
	task   *topology.Task
	about  value.Value // context.task
	vars   value.Value
	script *jscode.Script
	// perRow, ticks and timers say that the script has processRow, tick and onTimer.
	perRow, ticks, timers bool
	// taken numbers the tuples of a script bolt.
	taken atomic.Int64
	// fitting is how many rows process may get, so that what it returns stays near maxBatchBytes.
	fitting atomic.Int64

	mu   sync.Mutex
	idle []*engine
}

// Open loads the script of c, and runs its top level.
func Open(c *topology.Component, task *topology.Task) (*Operator, error) {
	script, err := jscode.Compile(c.Bolt.Script.File, c.Bolt.Script.Line, c.Bolt.Script.Source)
	if err != nil {
		return nil, err
	}
	o := &Operator{plan: c.Bolt, task: task, script: script, vars: varsOf(task), about: value.Object(
		value.Field("topology", value.String(task.Topology)), value.Field("component", value.String(task.Component)),
		value.Field("index", value.Int(int64(task.Index))), value.Field("parallelism", value.Int(int64(task.Parallelism))),
	)}
	for _, stream := range c.Streams {
		if stream.Name != topology.ErrorStream && (c.Bolt.Join == nil || stream.Name != topology.UnmatchedStream) {
			o.Streams = append(o.Streams, stream)
		}
	}
	first, err := newEngine(context.Background(), o)
	if err != nil {
		return nil, err
	}
	o.perRow, o.Batches, o.ticks = first.processRow != nil, first.process != nil, first.tick != nil
	o.idle, o.timers = []*engine{first}, first.onTimer != nil
	o.fitting.Store(unmeasured)
	if o.Batches && o.plan.Info.Scripted {
		o.fitting.Store(firstBatch)
	}
	return o, nil
}

// BatchSize returns the most rows that the function process gets at once.
func BatchSize(plan *topology.BoltPlan, ledger *turn.Ledger) int {
	return cmp.Or(ledger.BatchSize, plan.BatchSize, topology.DefaultBatchSize)
}

// TurnSize returns the most tuples that [Operator.Execute] should get. It hands back those that it
// has no time for, which is costly, so it takes many only where process wants them.
func (o *Operator) TurnSize() int {
	const usual = 1024
	if !o.Batches {
		return usual
	}
	size := BatchSize(o.plan, new(turn.Ledger))
	return min(size*max(usual/size, 1), o.plan.Info.MaxBatch)
}

// Begin starts a session that emits into a batch. Call its End afterwards.
func (o *Operator) Begin(ctx context.Context, batch *topology.Batch, ledger *turn.Ledger, policy Policy) *Session {
	s := &Session{Operator: o, ctx: ctx, batch: batch, ledger: ledger, policy: policy, size: BatchSize(o.plan, ledger)}
	o.mu.Lock()
	defer o.mu.Unlock()
	if last := len(o.idle) - 1; last >= 0 {
		s.engine, o.idle[last], o.idle = o.idle[last], nil, o.idle[:last]
	}
	return s
}

// End frees the session's runtime for another.
func (s *Session) End() {
	if s.engine != nil && !s.engine.Spoiled() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle = append(s.idle, s.engine)
	}
}

func varsOf(task *topology.Task) value.Value {
	if task.Plan == nil || task.Plan.Spec.Vars.IsNull() {
		return value.Object()
	}
	return task.Plan.Spec.Vars
}
