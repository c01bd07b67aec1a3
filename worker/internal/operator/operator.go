// Package operator runs a batch through the operators of one bolt: the bolt's own code, then
// its script, and then its checks. They are always chained, within the bolt's timeout and rate
// limit. A bolt's tasks and the calls to it both go through here.
package operator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/route"
)

// Operator is one bolt on this worker. It is safe for concurrent use.
type Operator struct {
	*component.Component
	// Config has the bolt's settings, with their variables expanded. It is set before any
	// task is opened, unless no worker can run the bolt.
	Config topology.BoltConfig

	limiter  *rate.Limiter // nil without a rate limit
	inquest  *inquest      // nil unless a worker has lately died
	maxBatch atomic.Int64  // as an opened bolt gives it, or zero
}

// New returns a bolt's operator, whose tasks here have their part of its rate limit.
func New(c *component.Component) *Operator {
	o := &Operator{Component: c}
	if c.Bolt.RateLimit > 0 && c.Unplaced == "" {
		limit := c.Bolt.RateLimit * float64(c.Here) / float64(c.Parallelism)
		// A hundredth of a second's worth at once keeps the rate even, and batches possible.
		o.limiter = rate.NewLimiter(rate.Limit(limit), int(min(max(limit/100, 1), 1<<20)))
	}
	return o
}

// Open opens one instance of the bolt.
func (o *Operator) Open(task *topology.Task) (instance *Instance, err error) {
	err = component.Safely(func() error {
		opened, err := o.Config.Open(o.Run.Life, task)
		if err != nil {
			return err
		}
		if sized, ok := opened.(topology.Batcher); ok {
			o.maxBatch.Store(int64(sized.MaxBatch()))
		}
		if instance, err = NewInstance(opened, o.Node.Component, o.Writes(), task); err != nil {
			return errors.Join(err, component.Close(opened))
		}
		if o.Bolt.Info.Scripted && instance.script != nil {
			o.maxBatch.Store(int64(instance.script.TurnSize()))
		}
		return nil
	})
	return instance, err
}

// MaxBatch returns the most tuples for one Execute of a bolt that has been opened.
func (o *Operator) MaxBatch() int {
	most := route.BatchTuples
	for _, given := range []int{o.Bolt.Info.MaxBatch, int(o.maxBatch.Load())} {
		if given > 0 {
			most = given
		}
	}
	if o.limiter != nil {
		most = min(most, o.limiter.Burst())
	}
	return most
}

// TurnSize returns how many tuples a turn may have now, given the most that its task takes.
func (o *Operator) TurnSize(most int) int {
	if o.inquest.noting() {
		return min(most, notedTuples)
	}
	return most
}

// Writes reports whether the bolt changes anything outside Gale.
func (o *Operator) Writes() bool { return !o.Bolt.ReadOnly && topology.Writes(o.Config) }

// NewNumbering returns the way in which one input's emits are told apart.
func (o *Operator) NewNumbering() route.Numbering {
	querier, ok := o.Config.(topology.Querier)
	return route.Numbering{ByContent: ok && querier.Queries()}
}

// Limited reports whether the bolt has a rate limit.
func (o *Operator) Limited() bool { return o.limiter != nil }

// AwaitRate waits until the rate limit, if there is one, allows n more tuples, or until ctx
// ends. It returns false at once if the deadline of ctx would come first.
func (o *Operator) AwaitRate(ctx context.Context, n int) bool {
	if o.limiter == nil || n == 0 {
		return true
	}
	now := o.Run.Clock.Now()
	reservation := o.limiter.ReserveN(now, n)
	delay := reservation.DelayFrom(now)
	if deadline, limited := ctx.Deadline(); !limited || delay <= time.Until(deadline) {
		o.Run.SleepUntil(ctx, now.Add(delay))
		if ctx.Err() == nil {
			return true
		}
	}
	reservation.CancelAt(o.Run.Clock.Now())
	return false
}

// check rejects a row that fails one of the bolt's checks. The row becomes the dead letter,
// and not its input, so that a replay does not write again.
func (o *Operator) check(ctx context.Context, inputs []topology.Tuple, e *turn.Emission) {
	for _, check := range o.Bolt.Checks {
		if e.Err != nil || e.Component != "" {
			return
		}
		scope := inputs[e.Input].Scope().With(e.Fields)
		if holds, err := check.Test(ctx, scope); err != nil {
			e.Err = fmt.Errorf("a check could not be made: %w", err)
		} else if !holds {
			e.Err = fmt.Errorf("a check failed: %s", check.Explain(ctx, scope))
		}
	}
}
