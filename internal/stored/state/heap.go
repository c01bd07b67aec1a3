package state

import "slices"

// timers is a heap of one clock's, with the earliest first.
type timers struct {
	list   []timer
	armed  int // those that are not void
	serial uint32
}

func (a *timer) before(b *timer) bool { return a.due < b.due || a.due == b.due && lessID(a.id, b.id) }

// The heap is written out here, since the calls through container/heap's interface took most of a timer's time.

// lift moves a timer towards the top, to its place.
func (h *timers) lift(i int) {
	m := h.list[i]
	for ; i > 0 && m.before(&h.list[(i-1)/2]); i = (i - 1) / 2 {
		h.list[i] = h.list[(i-1)/2]
	}
	h.list[i] = m
}

// pop removes the first timer. The gap sinks to the bottom, where the last timer fills it.
func (h *timers) pop() {
	last, gap := len(h.list)-1, 0
	for child := 1; child < last; child = 2*gap + 1 {
		if child+1 < last && h.list[child+1].before(&h.list[child]) {
			child++
		}
		h.list[gap], gap = h.list[child], child
	}
	h.list[gap] = h.list[last]
	h.lift(gap)
	h.list = h.list[:last]
}

// reorder makes a heap again of a list from which timers were deleted.
func (h *timers) reorder() {
	for i := range h.list {
		h.lift(i)
	}
}

func (h *timers) add(m timer) (serial uint32) {
	h.serial = h.serial%(taken-1) + 1
	m.serial = h.serial
	h.armed++
	h.list = append(h.list, m)
	h.lift(len(h.list) - 1)
	return m.serial
}

// keepOwn drops all timers but the task's own.
func (h *timers) keepOwn() {
	h.list = slices.Clone(slices.DeleteFunc(h.list, func(m timer) bool { return m.kind != forTask }))
	h.armed = len(h.list)
	h.reorder()
}
