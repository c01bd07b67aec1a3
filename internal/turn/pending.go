package turn

import (
	"fmt"
	"sync"
	"time"
)

const (
	// maxPendingBytes is the most that a bolt may emit for one pending tuple.
	maxPendingBytes = 64 << 20
	// emissionBytes is about what an emission takes beside its fields.
	emissionBytes = 128
)

// Pending is a tuple that a bolt has begun in one turn, and finishes at any later time. The tuple
// then takes a second turn, in which its [Answer] stands in for the bolt. So its script, its checks,
// its retries and its dead letter work as for any other tuple. Pending is safe for concurrent use.
type Pending struct {
	// Input is the tuple's index in its first turn.
	Input int

	inbox *Inbox        // nil if the first turn waits for the answer
	over  chan struct{} // nil unless it does
	began time.Time

	mu     sync.Mutex
	answer Answer
	bytes  int
	done   bool
}

// Answer is what a bolt has made of a pending tuple.
type Answer struct {
	Written
	Err  error
	Took time.Duration
}

// NewPending returns a tuple whose answer goes to an inbox. Without one, [Pending.Over] tells of it.
func NewPending(input int, inbox *Inbox, began time.Time) *Pending {
	p := &Pending{Input: input, inbox: inbox, began: began}
	if inbox == nil {
		p.over = make(chan struct{})
	}
	return p
}

// Awaited reports whether the tuple's first turn waits for its answer.
func (p *Pending) Awaited() bool { return p.inbox == nil }

// Over returns a channel that is closed when an awaited tuple is finished.
func (p *Pending) Over() <-chan struct{} { return p.over }

// Answer returns the answer of a tuple that is finished.
func (p *Pending) Answer() *Answer { return &p.answer }

// Emit adds a row to the answer.
func (p *Pending) Emit(e Emission) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done {
		return
	}
	if p.bytes += e.Fields.Size() + emissionBytes; p.bytes <= maxPendingBytes {
		p.answer.Rows = append(p.answer.Rows, e)
	}
}

// Finish completes the answer. Only the first call counts.
func (p *Pending) Finish(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done {
		return
	}
	if err == nil && p.bytes > maxPendingBytes {
		err = fmt.Errorf("it emitted more than %d MiB for one tuple", maxPendingBytes>>20)
	}
	if err != nil {
		p.answer.Rows = nil
	}
	p.done, p.answer.Err, p.answer.Took = true, err, time.Since(p.began)
	if p.inbox == nil {
		close(p.over)
	} else {
		p.inbox.add(News{Finished: p})
	}
}
