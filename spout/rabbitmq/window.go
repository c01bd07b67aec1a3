package rabbitmq

import (
	"math"

	"github.com/galestream/gale/topology"
)

// taskBytes is the size of the unfinished messages that a task aims to stay within.
const taskBytes = 64 << 20

// unprobed is the prefetch that is safe before any size is known.
const unprobed = taskBytes / topology.MaxTupleBytes

// load is what counts against a task's limits.
type load struct{ count, bytes int }

// window chooses the prefetch. RabbitMQ limits a consumer by count alone, and only
// as it starts, so another limit takes another consumer.
type window struct {
	maxPending int
	// budget is the bytes that a prefetch is chosen to fill.
	budget int
	// typical is the size of recent messages, or zero before the first.
	typical int
	// prefetch is that of the running consumer, or zero if there is none.
	prefetch int
	// probing says that the consumer is there to take one message and learn its size.
	probing bool
}

// observe believes quickly that messages have grown, and slowly that they have shrunk.
func (w *window) observe(size int) {
	switch {
	case w.typical == 0:
		w.typical = max(size, 1)
	case size > w.typical:
		w.typical += (size - w.typical) / 4
	default:
		w.typical -= (w.typical - size) / 64
	}
}

// room returns the prefetch for a new consumer, whose messages come on top of
// those held, and whether that consumer would be probing.
func (w *window) room(held load) (prefetch int, probing bool) {
	free := min(w.maxPending-held.count, math.MaxUint16)
	switch {
	case free <= 0 || held.bytes >= w.budget:
		return 0, false
	case w.typical > 0:
		return min(free, max((w.budget-held.bytes)/w.typical, 1)), false
	case free > unprobed:
		return 1, true
	}
	return free, false
}

// misfits reports whether the consumer, or the lack of one, should be replaced.
// A small gain is not worth that.
func (w *window) misfits(held load) bool {
	if w.probing {
		return w.typical > 0
	}
	room, _ := w.room(held)
	return room > w.prefetch+w.prefetch/4 || w.prefetch > 0 && w.outgrown(held)
}

// outgrown says that messages are larger than the prefetch allowed for.
func (w *window) outgrown(held load) bool { return held.bytes > w.budget+w.budget/4 }

// overflows says that even what the broker has already sent must be given back.
func (w *window) overflows(held load) bool { return held.bytes > 2*w.budget }
