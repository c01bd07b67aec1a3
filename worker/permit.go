package worker

import (
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/beacon"
)

// permit lets a worker's tasks start tuples while its lease lasts. Past that it
// cannot tell an outage of the store from being cut off or frozen, when others may
// have its tasks; so they wait, holding what they have. A nil permit always holds.
type permit struct {
	start   time.Time
	until   atomic.Int64 // nanoseconds since start
	changed beacon.Beacon
}

func (p *permit) extend(to time.Time) {
	p.until.Store(int64(to.Sub(p.start)))
	p.changed.Notify()
}

func (p *permit) holds() bool { return p == nil || int64(time.Since(p.start)) < p.until.Load() }

func (p *permit) await(stop <-chan struct{}) {
	for !p.holds() {
		changed := p.changed.Changed()
		if p.holds() {
			return
		}
		select {
		case <-changed:
		case <-stop:
			return
		}
	}
}
