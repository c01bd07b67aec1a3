package js

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/limits"
)

const lookEvery = 10 * time.Millisecond

// watchdog stops a run that passes a limit, or whose context ends. It samples: a
// timer looks in now and then, and lapses when it finds nothing running. So a
// short run costs two locks, and never reads the clock.
type watchdog struct {
	vm      *goja.Runtime
	stopped atomic.Bool // says that there is a verdict
	seen    atomic.Bool // the timer has met this run, and started its meter

	mu      sync.Mutex
	timer   *time.Timer
	armed   bool
	ctx     context.Context // of the run, and nil between runs
	paused  bool
	meter   limits.Meter
	verdict error
}

func (w *watchdog) enter(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ctx = ctx
	if w.seen.Load() {
		w.seen.Store(false)
		w.meter = limits.Meter{}
	}
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(lookEvery, w.look)
	case !w.armed:
		w.timer.Reset(lookEvery)
	}
	w.armed = true
}

// leave ends the run, and returns why it was stopped. No interrupt comes after it.
func (w *watchdog) leave() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ctx = nil
	return w.verdict
}

func (w *watchdog) pause() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.paused = true
	w.meter.BeginWait()
	return w.ctx
}

// resume stops the run if its context has ended, or with an error.
func (w *watchdog) resume(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.paused = false
	w.meter.EndWait()
	w.stop(cmp.Or(w.ctx.Err(), err))
}

func (w *watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx == nil || w.verdict != nil {
		w.armed = false
		return
	}
	switch {
	case w.ctx.Err() != nil:
		w.stop(w.ctx.Err())
	case !w.seen.Load():
		w.seen.Store(true)
		w.meter = limits.NewMeter(w.ctx)
		w.meter.Resume()
	case w.paused:
		w.meter.Resume()
	default:
		w.stop(w.meter.Check())
	}
	w.timer.Reset(lookEvery)
}

func (w *watchdog) stop(verdict error) {
	if verdict != nil && w.verdict == nil {
		w.verdict = verdict
		w.stopped.Store(true)
		w.vm.Interrupt(verdict)
	}
}

// poll is for loops in Go, which goja cannot interrupt. A script cannot catch its panic.
func (w *watchdog) poll() {
	if w.stopped.Load() {
		panic("stopped")
	}
}
