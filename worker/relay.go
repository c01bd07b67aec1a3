package worker

import (
	"sync"

	"github.com/galestream/gale/internal/ack"
)

// A relay's roots are those of its own tracker, or with this bit set those of one
// executor's stored rows: the executor's number, and then the root in its tracker.
const (
	storedRoot = 1 << 31
	rootBits   = 16
)

// relay is a bolt task as a source. It starts the trees that stand between a tuple
// and what derives from it, where a share cannot simply be split: several tuples
// with common results, rows that are stored, and a call from outside.
type relay struct {
	number uint32

	mu      sync.Mutex
	tracker *ack.Tracker
	then    map[uint64]func()
	count   uint64
	stored  map[uint32]*source // by executor
}

func newRelay(number uint32) *relay {
	return &relay{number: number, tracker: ack.NewTracker(number, false), then: map[uint64]func(){}, stored: map[uint32]*source{}}
}

// begin starts a tree. then is called when it is complete, and must not block.
func (r *relay) begin(then func()) ack.Edge {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	r.then[r.count] = then
	return r.tracker.Track(r.count, 0, 0)
}

// lend lets an executor's source stand behind the relay. It returns what to add to
// each of its roots.
func (r *relay) lend(executor int, s *source) (offset uint32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	offset = storedRoot | uint32(executor)<<rootBits
	r.stored[offset] = s
	return offset
}

func (r *relay) acknowledge(edges []ack.Edge) {
	bySource := map[*source][]ack.Edge{}
	var complete []func()
	r.mu.Lock()
	for _, e := range edges {
		if e.Root&storedRoot == 0 {
			r.tracker.Return(e)
			continue
		}
		s := r.stored[e.Root>>rootBits<<rootBits]
		e.Root %= 1 << rootBits
		bySource[s] = append(bySource[s], e)
	}
	for _, ref := range r.tracker.Collect(nil) {
		complete = append(complete, r.then[ref])
		delete(r.then, ref)
	}
	r.mu.Unlock()
	for s, edges := range bySource {
		s.acknowledge(edges)
	}
	for _, then := range complete {
		then()
	}
}
