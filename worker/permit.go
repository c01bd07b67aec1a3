package worker

import (
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/beacon"
)

// permit is what a worker's lease lets its tasks do. A nil permit allows everything.
//
// Past the lease, spouts take nothing new. Bolts go on while the store is known to
// be unreachable, since then nobody can have been given their tasks. But a worker
// that was frozen knows nothing, and waits to hear whether it still has any.
type permit struct {
	start   time.Time
	changed beacon.Beacon
	// Both are in nanoseconds since start.
	heldUntil, cutOffUntil atomic.Int64
}

func (p *permit) extend(until *atomic.Int64, to time.Time) {
	until.Store(int64(to.Sub(p.start)))
	p.changed.Notify()
}

func (p *permit) holds() bool { return int64(time.Since(p.start)) < p.heldUntil.Load() }

func (p *permit) mayWork() bool {
	return int64(time.Since(p.start)) < max(p.heldUntil.Load(), p.cutOffUntil.Load())
}

func (p *permit) awaitIntake(stop <-chan struct{}) { p.await((*permit).holds, stop) }
func (p *permit) awaitWork(stop <-chan struct{})   { p.await((*permit).mayWork, stop) }

func (p *permit) await(allowed func(*permit) bool, stop <-chan struct{}) {
	for p != nil && !allowed(p) {
		changed := p.changed.Changed()
		if allowed(p) {
			return
		}
		select {
		case <-changed:
		case <-stop:
			return
		}
	}
}
