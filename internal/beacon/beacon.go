// Package beacon lets goroutines wait, in a select, for something to change.
package beacon

import "sync"

// Beacon wakes everyone who waits on it. The zero Beacon is ready for use.
type Beacon struct {
	mu   sync.Mutex
	next chan struct{}
}

// Changed returns a channel that the next Notify closes. Call it before looking
// at what may change, so that no change is missed.
func (b *Beacon) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

// Notify wakes the waiters.
func (b *Beacon) Notify() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}
