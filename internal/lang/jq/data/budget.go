package data

import (
	"context"
	"errors"

	"github.com/galestream/gale/internal/lang/limits"
)

// Budget keeps a run within the limits. Each loop, and each step whose work depends on the size of a
// value, spends from it. A step of the budget stands for some tens of nanoseconds, or of bytes.
//
// A run begins with some steps that are free: while it has those it reads no clock, and it is
// too short to harm anyone. After them it is under its context's [limits.Guard] and is metered.
type Budget struct {
	steps int // until the next check
	depth int
	ctx   context.Context
	// guarded says that the free steps are over, and within that the run has entered the guard.
	guarded, within bool
	guard           *limits.Guard
	meter           limits.Meter
}

const (
	stepsPerCheck = 1024
	// mostDepth bounds the stack. A unit of depth takes a few hundred bytes at most.
	mostDepth = 1 << 19
)

var (
	errNotFree = errors.New("the free steps are over")
	errTooDeep = errors.New("its calls or its values are nested too deeply; look for an endless loop")
)

// Stop is the panic that ends a run at once. No try catches it.
type Stop struct {
	Err error
	// Outside says that the error is the context's or the guard's, and not the query's.
	Outside bool
}

// Begin starts a run. One without a context is stopped when its free steps are over.
func (b *Budget) Begin(ctx context.Context, free int) {
	b.ctx, b.steps, b.depth = ctx, free, 0
}

// End must follow Begin. It does not return if the guard has given the run up.
func (b *Budget) End() {
	b.ctx = nil
	if b.guarded {
		b.Pause()
		b.guarded, b.guard = false, nil
	}
}

// Abort ends the run with an error.
func (b *Budget) Abort(err error) { panic(Stop{Err: err}) }

// Spend accounts for work that is about to be done.
func (b *Budget) Spend(steps int) {
	if b.steps -= steps; b.steps < 0 {
		b.check()
	}
}

// SpendBytes accounts for reading or writing n bytes.
func (b *Budget) SpendBytes(n int) {
	if b.steps -= n >> 5; b.steps < 0 {
		b.check()
	}
}

// Guard ends the free steps, before work whose length cannot be told.
func (b *Budget) Guard() {
	if !b.guarded {
		b.check()
	}
}

func (b *Budget) check() {
	if b.ctx == nil {
		b.Abort(errNotFree)
	}
	if !b.guarded {
		b.guarded, b.guard, b.meter = true, limits.GuardOf(b.ctx), limits.Meter{}
		b.Resume()
	} else if err := b.meter.Check(); err != nil {
		b.Abort(err)
	}
	if err := b.ctx.Err(); err != nil {
		panic(Stop{err, true})
	}
	b.steps = stepsPerCheck
}

// Pause stops the clock while the caller has a result.
func (b *Budget) Pause() {
	if b.within {
		b.within = false
		b.meter.Account()
		b.guard.Leave()
	}
}

// Resume undoes Pause.
func (b *Budget) Resume() {
	if !b.guarded {
		return
	}
	if err := b.guard.Enter(b.ctx); err != nil {
		panic(Stop{err, true})
	}
	b.within = true
	b.meter.Resume()
}

// Descend accounts for a recursion that takes so many frames of the stack. Call Ascend after it.
func (b *Budget) Descend(frames int) {
	if b.depth += frames; b.depth > mostDepth {
		b.Abort(errTooDeep)
	}
	b.Spend(1 + frames/4)
}

// Ascend undoes Descend.
func (b *Budget) Ascend(frames int) { b.depth -= frames }
