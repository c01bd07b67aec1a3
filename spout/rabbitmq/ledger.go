package rabbitmq

import (
	"cmp"
	"slices"
	"time"

	"github.com/gammazero/deque"

	"github.com/galestream/gale/topology"
)

// entry is a message that the engine has not acknowledged. Either the broker
// holds it under tag, or the stored queue under storedRef.
type entry struct {
	topology.Message
	arrived   time.Time
	tag       uint64
	stored    *group
	storedRef uint64
}

// group is messages that were stored together. A crash repeats them all until the
// last is done, so they all count against max_pending until then.
type group struct{ size, left int }

// ledger knows where each unfinished message is. It does no I/O.
type ledger struct {
	// ids is the random root of this run's message ids.
	ids     topology.ID
	entries map[uint64]*entry
	waiting deque.Deque[*entry] // not yet handed to the engine
	held    load

	// Refs rise in the order of arrival, and are never used twice.
	lastRef, lastHanded uint64
	// Messages up to due are parked or about to be. Parking always takes the
	// oldest ones, so that a later run gets them in order.
	due uint64
	// nearLimit is the last message that a quorum queue may delete if it gets it back.
	nearLimit uint64

	// Finished messages, of which the broker and the stored queue are yet to be told.
	doneTags, doneStored []uint64
}

func newLedger() ledger { return ledger{ids: topology.NewID(), entries: map[uint64]*entry{}} }

func (l *ledger) add(e *entry) {
	l.lastRef++
	e.Ref = l.lastRef
	l.entries[e.Ref] = e
	l.held.count++
	l.held.bytes += e.Fields.Size()
}

// delivered takes a message from the broker. It gets its id here and not from the
// engine, so that a parked copy has the same one.
func (l *ledger) delivered(e *entry, parkNow bool) {
	l.add(e)
	e.ID = l.ids.Child(topology.ID{}, e.Ref)
	l.waiting.PushBack(e)
	if parkNow {
		l.due, l.nearLimit = e.Ref, e.Ref
	}
}

// leftover takes messages from the stored queue that are being handed over, and
// changes their refs to the ledger's.
func (l *ledger) leftover(messages []topology.Message) {
	for i, m := range messages {
		e := &entry{Message: m, stored: &group{size: 1, left: 1}, storedRef: m.Ref}
		l.add(e)
		messages[i].Ref = e.Ref
	}
}

// handOver fills buf. A drain gets only what is due: the broker can give the rest
// again, but a stored message that is left would repeat its whole group.
func (l *ledger) handOver(buf []topology.Message, draining bool) (n int) {
	for bytes := 0; n < len(buf) && bytes < 1<<20 && l.waiting.Len() > 0; n++ {
		if draining && l.waiting.Front().Ref > l.due {
			break
		}
		buf[n] = l.waiting.PopFront().Message
		bytes += buf[n].Fields.Size()
		l.lastHanded = buf[n].Ref
	}
	return n
}

// finish takes an ack. It passes over a ref that it has had before, or whose
// channel is gone.
func (l *ledger) finish(ref uint64) {
	e := l.entries[ref]
	if e == nil {
		return
	}
	if e.stored == nil {
		l.doneTags = append(l.doneTags, e.tag)
	} else {
		l.doneStored = append(l.doneStored, e.storedRef)
	}
	l.remove(e)
}

func (l *ledger) remove(e *entry) {
	delete(l.entries, e.Ref)
	l.held.bytes -= e.Fields.Size()
	if e.stored == nil {
		l.held.count--
	} else if e.stored.left--; e.stored.left == 0 {
		l.held.count -= e.stored.size
	}
}

// toPark returns, in order, the broker's messages that are due, as is any that
// arrived by cutoff. A drain may never ask for what it has not had, so then that is left out.
func (l *ledger) toPark(cutoff time.Time, draining bool) []topology.Message {
	for ref, e := range l.entries {
		if e.stored == nil && ref > l.due && !e.arrived.After(cutoff) {
			l.due = ref
		}
	}
	if draining {
		return l.unparked(min(l.due, l.lastHanded))
	}
	return l.unparked(l.due)
}

// unparked returns, in order, the broker's messages up to the ref last.
func (l *ledger) unparked(last uint64) (messages []topology.Message) {
	for ref, e := range l.entries {
		if e.stored == nil && ref <= last {
			messages = append(messages, e.Message)
		}
	}
	slices.SortFunc(messages, func(a, b topology.Message) int { return cmp.Compare(a.Ref, b.Ref) })
	return messages
}

// parked records that the stored queue has messages, some of which may have
// finished meanwhile.
func (l *ledger) parked(messages []topology.Message, storedRefs []uint64) {
	g := &group{size: len(messages)}
	for i, m := range messages {
		e := l.entries[m.Ref]
		if e == nil {
			l.doneStored = append(l.doneStored, storedRefs[i])
			continue
		}
		e.stored, e.storedRef = g, storedRefs[i]
		g.left++
		l.doneTags = append(l.doneTags, e.tag)
	}
	if g.left > 0 {
		l.held.count += g.size - g.left
	}
}

// channelLost forgets all that the broker held, which it will deliver again.
func (l *ledger) channelLost() {
	for range l.waiting.Len() {
		if e := l.waiting.PopFront(); e.stored != nil {
			l.waiting.PushBack(e)
		}
	}
	for _, e := range l.entries {
		if e.stored == nil {
			l.remove(e)
		}
	}
	l.doneTags = nil
}
