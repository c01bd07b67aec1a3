// Package backlog decides which of a bolt task's tuples run next, and what
// becomes of those that fail.
//
// A key that has a tuple running beside others, retrying or waiting has a lane,
// in which its later tuples stay until that one is done. Other keys pass.
//
// The package has no clock, no lock and no goroutine: callers give the time.
package backlog

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gammazero/deque"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// Limits on memory. The first tuple past a limit is still taken, so any size fits.
const (
	MaxQueued      = 4096
	maxQueuedBytes = 16 << 20
	maxHeld        = 32768
	maxHeldBytes   = 64 << 20
	maxTurnBytes   = 4 << 20
)

// Entry is a tuple at a task.
type Entry struct {
	topology.Tuple
	Share ack.Share
	// Born is when its message was taken from the source, in Unix milliseconds.
	Born int64
	// StateKey is set if the sender has worked out the key that the tuple has at this task. Its hash is Key.
	StateKey StateKey

	arrival uint64
	tries   *tries // set once it has failed
	leads   bool   // its key's lane waits for it
	alone   bool   // it runs in a batch of its own
	spared  bool   // its bolt was told that this try is not the last
	swapped bool   // SwapHeld has had it
	paid    bool   // the rate limit has counted its next try
}

// StateKey is the part of a [turn.Key] that a tuple lacks.
type StateKey struct {
	JSON string
	ID   topology.ID
}

func (e *Entry) size() int {
	if e.Past.IsZero() {
		return e.Fields.Size()
	}
	return e.Fields.Size() + e.Past.Get().Written.Size()
}

// Turn is one batch, from Take until Release. It can be used again, and its Entries
// last until then.
type Turn struct {
	Entries []Entry
	own     []Entry // room for Entries, unless they are a part of the backlog
	first   uint64  // the number of the first entry's try, among all tries of the task
}

// Isolate makes each of the turn's tuples that runs again do so in a batch of its own.
func (t *Turn) Isolate() {
	for i := range t.Entries {
		t.Entries[i].alone = true
	}
}

// Pay returns how many of the turn's tuples the rate limit has yet to count. One that
// is handed back without having run is not counted again.
func (t *Turn) Pay() (unpaid int) {
	for i := range t.Entries {
		if e := &t.Entries[i]; !e.paid {
			e.paid = true
			unpaid++
		}
	}
	return unpaid
}

// Backlog is the tuples of one task.
type Backlog struct {
	// Batch is the size of the bolt's batches. The queue has room for one, even past MaxQueued.
	Batch int
	// OneLane, which is set before the first Take, treats all tuples as having one key.
	OneLane    bool
	concurrent bool

	queued   fifo
	ready    deque.Deque[Entry] // held, and free to run
	lanes    map[uint64]*deque.Deque[Entry]
	failures failures
	pending  pending
	answered deque.Deque[Entry] // finished by an asynchronous bolt, and awaiting their second turn

	arrivals, started      uint64
	held                   int // ready, in lanes, retrying or waiting
	queuedBytes, heldBytes int
}

// New returns an empty backlog. It is concurrent if a turn may begin before the
// last one was released.
func New(policy topology.RetryPolicy, concurrent bool) *Backlog {
	return &Backlog{concurrent: concurrent, lanes: map[uint64]*deque.Deque[Entry]{}, failures: failures{policy: policy}}
}

// Queued returns how many tuples await their first try, apart from those that
// their key holds back.
func (b *Backlog) Queued() int { return b.queued.len() }

// Held returns how many tuples are retrying, waiting, or held back by their key.
func (b *Backlog) Held() int { return b.held }

// Retrying is how many of the held tuples await another try after a failure of their own.
func (b *Backlog) Retrying() int { return len(b.failures.retrying) }

// Full reports whether senders should wait.
func (b *Backlog) Full() bool {
	return b.queued.len() >= max(MaxQueued, b.Batch) || b.queuedBytes >= maxQueuedBytes
}

// Outage returns why tuples are waiting for their destination, or nil.
func (b *Backlog) Outage() error { return b.failures.outage() }

// Push adds tuples that have arrived.
func (b *Backlog) Push(entries []Entry) {
	entries = b.queued.push(entries)
	for i := range entries {
		b.arrivals++
		entries[i].arrival = b.arrivals
		b.queuedBytes += entries[i].size()
	}
}

// Take fills batch with up to most tuples that may run now. If there are none, it
// returns when to ask again, or the zero time if only a Push or a Release can
// change that.
func (b *Backlog) Take(now time.Time, most int, batch *Turn) (again time.Time) {
	batch.Entries, batch.first = batch.own[:0], b.started+1
	for len(batch.Entries) < most {
		e, ok := b.nextAnswered()
		if !ok {
			break
		}
		batch.Entries = append(batch.Entries, e)
	}
	if len(batch.Entries) > 0 { // a turn has either answers or none
		batch.own, b.started = batch.Entries, b.started+uint64(len(batch.Entries))
		return b.failures.nextDue()
	}
	if now.Before(b.failures.pausedUntil) {
		return b.failures.pausedUntil
	}
	if !b.concurrent && b.held == 0 && b.queued.returned.Len() == 0 && b.mayHoldMore() {
		batch.Entries = b.takeInPlace(most)
		return b.failures.nextDue()
	}
	for size := 0; len(batch.Entries) < most && size < maxTurnBytes; {
		e, ok := b.next(now, len(batch.Entries) == 0)
		if !ok {
			break
		}
		batch.Entries = append(batch.Entries, e)
		size += e.size()
		if e.alone {
			break
		}
	}
	batch.own = batch.Entries
	b.started += uint64(len(batch.Entries))
	return b.failures.nextDue()
}

// Adopt makes a turn of tuples that have just arrived, in place of a Push and a Take. It
// returns false if anything must come before them. The turn uses the caller's slice.
func (b *Backlog) Adopt(entries []Entry, batch *Turn) bool {
	if b.concurrent || b.held > 0 || b.queued.len() > 0 || len(entries) == 0 {
		return false
	}
	for i := range entries {
		b.arrivals++
		entries[i].arrival = b.arrivals
	}
	batch.Entries, batch.first = entries, b.started+1
	b.started += uint64(len(entries))
	return true
}

// takeInPlace is for the usual turn, in which no key has a lane and no tuple runs alone.
func (b *Backlog) takeInPlace(most int) []Entry {
	entries, n, size := b.queued.first(most), 0, 0
	for ; n < len(entries) && size < maxTurnBytes; n++ {
		size += entries[n].size()
	}
	b.queued.head += n
	b.queuedBytes -= size
	b.started += uint64(n)
	return entries[:n:n]
}

func (b *Backlog) next(now time.Time, first bool) (e Entry, ok bool) {
	if b.held > 0 {
		if b.ready.Len() == 0 {
			b.failures.release(now, &b.ready)
		}
		if b.ready.Len() > 0 {
			if !first && b.ready.Front().alone {
				return e, false
			}
			e = b.ready.PopFront()
			b.unhold(&e)
			return e, true
		}
	}
	for b.queued.len() > 0 && b.mayHoldMore() {
		if e = b.queued.pop(); e.alone && !first {
			b.queued.returned.PushFront(e)
			break
		}
		b.queuedBytes -= e.size()
		if b.key(&e) == 0 {
			return e, true
		}
		if _, busy := b.lanes[b.key(&e)]; !busy {
			if b.concurrent {
				b.lead(&e)
			}
			return e, true
		}
		b.follow(e)
	}
	return e, false
}

func (b *Backlog) mayHoldMore() bool {
	return b.held+b.Pending() < maxHeld && b.heldBytes+b.pending.bytes < maxHeldBytes
}

// follow puts a tuple in its key's lane, in order of arrival.
func (b *Backlog) follow(e Entry) {
	lane := b.lanes[b.key(&e)]
	if lane == nil {
		lane = new(deque.Deque[Entry])
		b.lanes[b.key(&e)] = lane
	}
	b.hold(&e)
	at := lane.Len()
	for at > 0 && lane.At(at-1).arrival > e.arrival { // only an answer can be older
		at--
	}
	lane.Insert(at, e)
}

func (b *Backlog) key(e *Entry) uint64 {
	if b.OneLane {
		return 1
	}
	return e.Key
}

func (b *Backlog) lead(e *Entry) { b.lanes[b.key(e)], e.leads = nil, true }

func (b *Backlog) hold(e *Entry) {
	b.held++
	b.heldBytes += e.size()
}

func (b *Backlog) unhold(e *Entry) {
	b.held--
	b.heldBytes -= e.size()
}

// Settle takes a turn's results, and keeps the tuples that will run again, whose
// results it resets to not reached. Those that stay reached are over, and the
// ones among them with an error have failed for good. It returns how many failed
// and will run again.
func (b *Backlog) Settle(now time.Time, batch *Turn, results []turn.Result) (retried int) {
	var back []Entry
	for i := range batch.Entries {
		e, result := &batch.Entries[i], &results[i]
		try := batch.first + uint64(i)
		e.paid = e.paid && !result.Reached
		switch {
		case result.Pending:
		case !result.Reached:
			back = append(back, *e)
		case result.Err == nil:
			b.failures.succeeded(e.tries, try)
		case b.behindAnother(e) && topology.Classify(result.Err).Kind != topology.KindPermanent:
			back, *result = append(back, *e), turn.Result{}
		default:
			if result.Err = b.failures.failed(now, e, try, result.Err); result.Err != nil {
				continue
			}
			if b.key(e) != 0 && !e.leads {
				b.lead(e)
			}
			b.hold(e)
			b.failures.schedule(*e)
			*result = turn.Result{}
			retried++
		}
	}
	b.putBack(back)
	return retried
}

// behindAnother reports whether an earlier tuple of e's turn and key has just failed.
func (b *Backlog) behindAnother(e *Entry) bool {
	_, busy := b.lanes[b.key(e)]
	return busy && !e.leads
}

// Return takes back a turn in place of Settle and Release, as if it had not run.
// With alone, each of its tuples next runs in a batch of its own.
func (b *Backlog) Return(batch *Turn, alone bool) {
	back := slices.Clone(batch.Entries)
	for i := range back {
		back[i].alone = back[i].alone || alone
	}
	b.putBack(back)
}

func (b *Backlog) putBack(entries []Entry) {
	for _, e := range slices.Backward(entries) {
		if e.Answer() == nil && (e.leads || e.tries != nil) {
			b.hold(&e)
			b.ready.PushFront(e)
		} else {
			b.requeue(e)
		}
	}
}

// requeue puts a tuple before all that are queued.
func (b *Backlog) requeue(e Entry) {
	if e.Answer() != nil {
		b.answered.PushFront(e)
	} else {
		b.queuedBytes += e.size()
		b.queued.returned.PushFront(e)
	}
}

// Release ends a settled turn, once what it emitted has been sent: the tuples
// behind those that are over may run.
func (b *Backlog) Release(batch *Turn, results []turn.Result) {
	if len(b.lanes) == 0 {
		return
	}
	for i := range batch.Entries {
		e := &batch.Entries[i]
		if !e.leads || !results[i].Reached {
			continue
		}
		lane := b.lanes[b.key(e)]
		if b.concurrent && lane != nil && lane.Len() > 0 {
			next := lane.PopFront()
			next.leads = true
			b.ready.PushBack(next)
			continue
		}
		// One turn at a time keeps order without a lane, and lets the key share batches again.
		delete(b.lanes, b.key(e))
		for lane != nil && lane.Len() > 0 {
			follower := lane.PopBack()
			b.unhold(&follower)
			b.requeue(follower)
		}
	}
}

// all iterates over the tuples that are not in a turn.
func (b *Backlog) all(yield func(Entry) bool) {
	parts := []iter.Seq[Entry]{
		b.queued.returned.Iter(), slices.Values(b.queued.front[b.queued.head:]), slices.Values(b.queued.back),
		b.ready.Iter(), slices.Values(b.failures.retrying), slices.Values(b.failures.waiting), b.answered.Iter(),
	}
	for _, t := range b.pending.tuples {
		e := t.Entry
		if e.MayHaveActed = true; !yield(e) {
			return
		}
	}
	for _, lane := range b.lanes {
		if lane != nil {
			parts = append(parts, lane.Iter())
		}
	}
	for _, part := range parts {
		for e := range part {
			if !yield(e) {
				return
			}
		}
	}
}

// SwapHeld lets swap change each held tuple that it has not had before, in order of arrival. It
// must leave the tuple's size and key as they are.
func (b *Backlog) SwapHeld(swap func(*Entry)) {
	var held []*Entry
	var writeBack []func()
	for _, part := range []timetable{b.failures.retrying, b.failures.waiting} {
		for i := range part {
			held = append(held, &part[i])
		}
	}
	for _, lane := range append(slices.Collect(maps.Values(b.lanes)), &b.ready) {
		for i := range lane.Len() {
			e := lane.At(i)
			held, writeBack = append(held, &e), append(writeBack, func() { lane.Set(i, e) })
		}
	}
	slices.SortFunc(held, func(a, b *Entry) int { return byArrival(*a, *b) })
	for _, e := range held {
		if !e.swapped {
			e.swapped = true
			swap(e)
		}
	}
	for _, write := range writeBack {
		write()
	}
}

// Oldest returns the least Born of the tuples that are not in a turn, or math.MaxInt64.
func (b *Backlog) Oldest() int64 {
	oldest := int64(math.MaxInt64)
	for e := range b.all {
		oldest = min(oldest, e.Born)
	}
	return oldest
}

// Empty removes every tuple, and returns them in order of arrival. No turn may be
// under way.
func (b *Backlog) Empty() []Entry {
	all := slices.SortedFunc(b.all, byArrival)
	*b = *New(b.failures.policy, b.concurrent)
	return all
}

func byArrival(a, b Entry) int { return cmp.Compare(a.arrival, b.arrival) }
