package backlog

import (
	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// pending has the tuples that an asynchronous bolt has begun. Those of one key form a list, in the
// order in which they were begun, and each waits for its second turn until those before it have left.
type pending struct {
	tuples map[*turn.Pending]*begun
	last   map[uint64]*begun // by key
	bytes  int
}

type begun struct {
	Entry
	handle *turn.Pending
	// next is the following tuple of its key, and follows says that there is one before it.
	next    *begun
	follows bool
}

// Pending returns how many tuples the bolt has begun, and has yet to finish.
func (b *Backlog) Pending() int { return len(b.pending.tuples) }

// Answered returns how many finished tuples await their second turn.
func (b *Backlog) Answered() int { return b.answered.Len() }

// Begin keeps the tuples of a turn that the bolt will finish later. Call it before Settle.
func (b *Backlog) Begin(batch *Turn, handles []*turn.Pending) {
	p := &b.pending
	if p.tuples == nil && len(handles) > 0 {
		p.tuples, p.last = map[*turn.Pending]*begun{}, map[uint64]*begun{}
	}
	for _, handle := range handles {
		t := &begun{Entry: batch.Entries[handle.Input], handle: handle}
		p.tuples[handle] = t
		p.bytes += t.Fields.Size()
		// A tuple that leads a lane is being retried, and so is older than all others of its key.
		if key := b.key(&t.Entry); key != 0 && !t.leads {
			if before := p.last[key]; before != nil {
				before.next, t.follows = t, true
			}
			p.last[key] = t
		}
	}
}

// Finish takes the news that the bolt has finished a tuple.
func (b *Backlog) Finish(handle *turn.Pending) {
	p, t := &b.pending, b.pending.tuples[handle]
	if t == nil { // it was parked
		return
	}
	t.setAnswer(handle.Answer())
	for ; t != nil && t.Answer() != nil && !t.follows; t = t.next {
		delete(p.tuples, t.handle)
		p.bytes -= t.Fields.Size()
		if key := b.key(&t.Entry); t.next != nil {
			t.next.follows = false
		} else if p.last[key] == t {
			delete(p.last, key)
		}
		b.answered.PushBack(t.Entry)
	}
}

// AddOwn queues a row of the bolt's own, which is a tuple that has its answer from the start. The row gets
// the origin of its first anchor. begin takes a part of each anchor's share, and returns the row's.
func (b *Backlog) AddOwn(e Entry, anchors []*turn.Pending, begin func([]ack.Share) ack.Share) {
	var shares []ack.Share
	for _, handle := range anchors {
		anchor := b.pending.tuples[handle]
		if anchor == nil {
			continue
		}
		if len(shares) == 0 {
			e.Origin, e.Key = anchor.Origin, anchor.Key
		} else if anchor.Key != e.Key {
			e.Key = 0
		}
		shares, e.Born = append(shares, anchor.Share.Split()), min(e.Born, anchor.Born)
	}
	b.arrivals++
	e.Share, e.arrival, e.paid = begin(shares), b.arrivals, true
	b.answered.PushBack(e)
}

// Answer returns what the bolt has made of the tuple since its first turn, or nil.
func (e *Entry) Answer() *turn.Answer {
	if e.Past.IsZero() {
		return nil
	}
	return e.Past.Get().Answer
}

func (e *Entry) setAnswer(answer *turn.Answer) {
	past := e.Past.Get()
	past.Answer = answer
	e.Past = turn.RareOf(past)
}

// nextAnswered returns the next tuple for a second turn. One whose key has a tuple that is retrying goes to that lane.
func (b *Backlog) nextAnswered() (e Entry, ok bool) {
	for b.answered.Len() > 0 {
		e = b.answered.PopFront()
		if _, busy := b.lanes[b.key(&e)]; !busy || e.leads {
			return e, true
		}
		// By the time that its lane is free, the outage will be over.
		if err := e.Answer().Err; err != nil && topology.Classify(err).Kind == topology.KindUnavailable {
			e.setAnswer(nil)
		}
		b.follow(e)
	}
	return e, false
}
