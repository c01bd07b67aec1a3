package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
)

// Invocation is one Execute call.
type Invocation struct {
	Instance *Instance
	Watch    *Watch
	Tuples   []topology.Tuple
	// Ledger has been reset for the tuples, and has the results afterwards.
	Ledger *turn.Ledger
	// Spill, which may be nil, is as in [turn.Host]. It stops the bolt by returning an error.
	Spill func([]turn.Emission) error
}

// Outcome is how an Execute call ended.
type Outcome struct {
	// Err is what it returned, and Stopped the error of a spill.
	Err, Stopped error
	TimedOut     bool
	// Lost says that Execute was given up and has not returned, so the instance may be left locked.
	Lost bool
	// Isolate says that the results are of no use if there are several tuples, since one of them
	// is at fault and it is not known which. They must run again, one at a time.
	Isolate bool
}

// Invoke runs a batch through a bolt within its timeout, and then makes its checks.
func (o *Operator) Invoke(ctx context.Context, call Invocation) (outcome Outcome) {
	watch := call.Watch
	if outcome = watch.screen(call.Tuples); outcome.Isolate || outcome.Err != nil {
		return outcome
	}
	ctx, cancel := context.WithCancelCause(limits.WithGuard(ctx, &watch.guard))
	defer cancel(nil)
	watch.call, watch.cancel = call, cancel
	host, steps := &call.Ledger.Host, &stepper{c: o.Component}
	if o.Bolt.Script != nil {
		host.Retry = steps.retry
	}
	if call.Spill != nil {
		host.Spill = func(emissions []turn.Emission) {
			if outcome.Stopped != nil {
				return
			}
			checking := limits.WithGuard(o.Run.Life, &watch.guard)
			for i := range emissions {
				o.check(checking, call.Tuples, &emissions[i])
			}
			if outcome.Stopped = call.Spill(emissions); outcome.Stopped != nil {
				cancel(outcome.Stopped)
			}
		}
	}
	if limit := o.Bolt.Timeout; o.Bolt.Info.Rows {
		host.Progress, host.Step = &steps.emitted, steps.run
		if limit > 0 {
			watchEmits(ctx, limit, steps, cancel)
		}
	} else if limit > 0 && !o.Bolt.Info.Async {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, limit)
		defer stop()
	}
	// A type without I/O computes all the time, except in a call. Of any other bolt, and of one
	// with a script, only the runs of jq and JavaScript count.
	info := &o.Bolt.Info
	computes := info.Concurrency == 0 && info.Integration == "" && !info.OnHost && !info.Async && o.Bolt.Script == nil
	if computes && watch.note.Prints != nil {
		host.Waiting = watch.waiting
		watch.beginOwn()
	}
	panicked := true
	outcome.Err = component.Safely(func() error {
		err := call.Instance.Execute(ctx, call.Tuples, call.Ledger)
		panicked = false
		return err
	})
	if computes {
		watch.endOwn()
	}
	outcome.Isolate, outcome.TimedOut = panicked, errors.Is(context.Cause(ctx), context.DeadlineExceeded)
	return watch.check(call, outcome)
}

// watchEmits cancels ctx when a whole limit has passed without an emit or a step, or
// up to a quarter more.
func watchEmits(ctx context.Context, limit time.Duration, steps *stepper, cancel context.CancelCauseFunc) {
	const looks = 4
	var look func(seen int64, quiet int)
	look = func(seen int64, quiet int) {
		timer := time.AfterFunc(limit/looks, func() {
			switch stepping, now := steps.running.Load() > 0, steps.emitted.Load(); {
			case stepping || now != seen:
				look(now, 0)
			case quiet+1 < looks:
				look(seen, quiet+1)
			default:
				cancel(context.DeadlineExceeded)
			}
		})
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	look(0, 0)
}

// Explain gives a tuple's error in the light of how the call ended. limit is the timeout to name, or zero.
func (o Outcome) Explain(err error, limit time.Duration) error {
	if o.Stopped != nil {
		return o.Stopped
	}
	_, classified := errors.AsType[*topology.Failure](err)
	if !o.TimedOut || classified || !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		return err
	}
	if limit == 0 {
		return context.DeadlineExceeded
	}
	return fmt.Errorf("not done within the timeout of %v: %w", limit, context.DeadlineExceeded)
}
