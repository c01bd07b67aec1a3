package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// executor is one goroutine that runs a task's batches. The settings that every
// bolt takes are applied here, around Execute.
type executor struct {
	task   *boltTask
	turn   backlog.Turn
	tuples []topology.Tuple
	batch  topology.Batch

	// These are guarded by the task's mu.
	executing, abandoned bool
	born                 int64 // the least of the turn, or 0 without one
}

func (x *executor) run() {
	t := x.task
	for x.take() {
		if !x.awaitLeave() {
			if !x.giveBack(false) {
				return
			}
			continue
		}
		start := time.Now()
		panicked, err := x.execute()
		if panicked && len(x.tuples) > 1 {
			if !x.giveBack(true) {
				return
			}
		} else if !x.finish(err, time.Since(start)) {
			return
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retire()
}

// take waits for a turn. It returns false at the halt.
func (x *executor) take() bool {
	t, in := x.task, x.task.c.in
	clear(x.turn.Entries)
	clear(x.tuples)
	for !in.halted.Load() {
		t.tellProgress()
		now := in.opts.Clock.Now()
		t.mu.Lock()
		if in.halted.Load() {
			t.mu.Unlock()
			break
		}
		again := t.backlog.Take(now, t.maxBatch, &x.turn)
		taken := len(x.turn.Entries)
		t.running += taken
		x.executing, x.born = taken > 0, 0
		for i := range x.turn.Entries {
			if born := x.turn.Entries[i].Born; x.born == 0 || born < x.born {
				x.born = born
			}
		}
		more := t.backlog.Queued()+t.backlog.Held() > 0
		t.updateRoom()
		t.space.Broadcast()
		t.mu.Unlock()
		if taken > 0 {
			if more && t.c.Bolt.Concurrency > 1 {
				t.nudge()
			}
			return true
		}
		if again.IsZero() {
			select {
			case <-t.wake:
			case <-in.dispatch.Done():
			}
		} else {
			x.sleep(again.Sub(now), t.wake)
		}
	}
	return false
}

func (x *executor) sleep(d time.Duration, wake <-chan struct{}) {
	in := x.task.c.in
	timer := in.opts.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-wake:
	case <-in.dispatch.Done():
	}
}

// awaitLeave waits for the rate limit and the lease. It returns false if the halt came first.
func (x *executor) awaitLeave() bool {
	c := x.task.c
	if c.limiter != nil {
		now := c.in.opts.Clock.Now()
		if delay := c.limiter.ReserveN(now, len(x.turn.Entries)).DelayFrom(now); delay > 0 {
			x.sleep(delay, nil)
		}
	}
	c.in.permit.await(c.in.dispatch.Done())
	return !c.in.halted.Load()
}

func (x *executor) execute() (panicked bool, err error) {
	t, in := x.task, x.task.c.in
	x.tuples = x.tuples[:0]
	for i := range x.turn.Entries {
		x.tuples = append(x.tuples, x.turn.Entries[i].Tuple)
	}
	x.batch.Reset(x.tuples, &in.halted)
	var ctx context.Context = in.work
	if limit := t.c.Bolt.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	defer func() {
		if r := recover(); r != nil {
			panicked, err = true, topology.Panicked(r)
		}
	}()
	return false, t.bolt.Execute(ctx, &x.batch)
}

// giveBack returns the turn unrun. Like finish, it reports false if the executor
// was abandoned, and so must touch the task no more.
func (x *executor) giveBack(alone bool) bool {
	t := x.task
	t.mu.Lock()
	defer t.mu.Unlock()
	if x.abandoned {
		return false
	}
	x.executing = false
	t.running -= len(x.turn.Entries)
	t.backlog.Return(&x.turn, alone)
	return true
}

// finish acts on a turn's results: dead letters are stored, then emits are sent
// and shares returned, and only then may the keys' next tuples run.
func (x *executor) finish(err error, took time.Duration) bool {
	t, c := x.task, x.task.c
	results, emissions := x.batch.Finish(err)
	reached := x.review(results, emissions)

	now := c.in.opts.Clock.Now()
	t.mu.Lock()
	if x.abandoned {
		t.mu.Unlock()
		return false
	}
	x.executing = false
	c.retried.Add(int64(t.backlog.Settle(now, &x.turn, results)))
	t.updateHealth()
	t.mu.Unlock()

	var failures []wire.Stored
	for i, r := range results {
		if r.Err != nil {
			failures = append(failures, c.failure(x.turn.Entries[i].Tuple, t.index, r.Err))
		}
	}
	if c.report(failures) {
		x.route(results, emissions, failures)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.backlog.Release(&x.turn, results)
	t.running -= len(results)
	t.pace(reached, took)
	return true
}

// review fails the tuples whose emits are not allowed, and excuses those that a
// drain cut short. It returns how many the bolt reached.
func (x *executor) review(results []topology.Result, emissions []topology.Emission) (reached int) {
	t := x.task
	for _, e := range emissions {
		if r := &results[e.Input]; r.Err == nil {
			if err := t.out.check(e.Stream, e.Fields, !e.Forwarded); err != nil {
				r.Reached, r.Err = true, err
			}
		}
	}
	cancelled := t.c.in.work.Err() != nil
	for i := range results {
		r := &results[i]
		switch {
		case r.Err != nil && cancelled:
			*r = topology.Result{}
		case r.Err == context.DeadlineExceeded: //nolint:errorlint // only the bare error says too little
			r.Err = fmt.Errorf("not done within the timeout of %v: %w", t.c.Bolt.Timeout, r.Err)
		}
		if r.Reached {
			reached++
		}
	}
	return reached
}

func (x *executor) route(results []topology.Result, emissions []topology.Emission, failures []wire.Stored) {
	t := x.task
	byInput := func(a, b topology.Emission) int { return cmp.Compare(a.Input, b.Input) }
	if !slices.IsSortedFunc(emissions, byInput) {
		slices.SortStableFunc(emissions, byInput)
	}
	var acked, dropped int64
	t.emitting.Lock()
	defer t.emitting.Unlock()
	for i, r := range results {
		parent := &x.turn.Entries[i]
		succeeded := r.Reached && r.Err == nil
		for ; len(emissions) > 0 && emissions[0].Input == i; emissions = emissions[1:] {
			if e := &emissions[0]; succeeded {
				t.out.emit(parent, e.Stream, e.Fields, e.Task)
			}
		}
		switch {
		case succeeded:
			t.out.done(parent)
			acked++
			if r.Dropped {
				dropped++
			}
		case r.Reached:
			t.out.emitFailure(parent, &failures[0])
			failures = failures[1:]
		}
	}
	t.c.acked.Add(acked)
	t.c.dropped.Add(dropped)
	t.out.flush()
}
