package data

// Run is one evaluation of a query: its budget, its memory and its latest failure. After [Run.Reset]
// it serves for the next, so a query of ordinary size allocates nothing but its results.
type Run struct {
	Budget
	failure failure

	values    arena[Value]
	members   arena[Member]
	bytes     arena[byte]
	locations arena[location]
	opened    openedCache
	// pile has the elements of the arrays that are being collected, innermost last.
	pile    []Value
	scratch []byte
	numbers []int
	// edits counts the owners that have been given out.
	edits uint32
	// used says that there is something to reset.
	used bool
}

// NewConstants returns a run whose values other runs may use, since it is never reset.
func NewConstants() Run { return Run{edits: 1 << 31} }

// Reset ends the life of the run's values.
func (r *Run) Reset() {
	if r.used {
		r.reset()
	}
}

func (r *Run) reset() {
	const mostItems, mostBytes = 8 << 10, 1 << 20
	r.values.reset(mostItems)
	r.members.reset(mostItems)
	r.locations.reset(mostItems)
	r.bytes.reset(mostBytes)
	r.opened.reset()
	if r.failure.happened {
		r.failure = failure{}
	}
	if cap(r.pile) > mostItems {
		r.pile = nil
	}
	if cap(r.scratch) > mostBytes {
		r.scratch = nil
	}
	r.edits, r.used = 0, false
}

// arena hands out the parts of one block, and then memory from the heap. It takes no second block,
// because the garbage in each could keep the one before it alive for as long as a loop runs.
type arena[T any] struct {
	block        []T
	used, lacked int
}

func (a *arena[T]) take(n int) []T {
	end := a.used + n
	if end > len(a.block) {
		a.lacked += n
		return make([]T, n)
	}
	taken := a.block[a.used:end:end]
	a.used = end
	return taken
}

// rest returns the unused part of the block, to be appended to and given to keep.
func (a *arena[T]) rest() []T { return a.block[a.used:a.used] }

func (a *arena[T]) keep(filled []T) []T {
	if a.used += len(filled); a.used > len(a.block) { // append has moved it to the heap
		a.used, a.lacked = len(a.block), a.lacked+len(filled)
	}
	return filled[:len(filled):len(filled)]
}

// reset also makes the block large enough for a run like the last, up to most.
func (a *arena[T]) reset(most int) {
	if a.lacked > 0 && len(a.block) < most {
		a.block = make([]T, min(2*(len(a.block)+a.lacked), most))
	} else if a.used > 0 {
		clear(a.block[:a.used])
	}
	a.used, a.lacked = 0, 0
}

// NewValues returns n nulls.
func (r *Run) NewValues(n int) []Value {
	r.Spend(1 + n/2)
	r.used = true
	return r.values.take(n)
}

// NewMembers returns room for n members.
func (r *Run) NewMembers(n int) []Member {
	r.Spend(1 + n)
	r.used = true
	return r.members.take(n)
}

// NewArray returns an array of a copy of the elements.
func (r *Run) NewArray(elements ...Value) Value {
	own := r.NewValues(len(elements))
	copy(own, elements)
	return Array(own)
}

// NewText returns a string of n bytes, and those bytes, for the caller to fill.
func (r *Run) NewText(n int) (Value, []byte) {
	r.SpendBytes(n)
	r.used = true
	room := r.bytes.take(n)
	return ofBytes(room), room
}

// Scratch returns an empty buffer, in which one step can write text for [Run.KeepText].
func (r *Run) Scratch() []byte { return r.scratch[:0] }

// Numbers returns n numbers of any value, for one step to work in.
func (r *Run) Numbers(n int) []int {
	if n > len(r.numbers) {
		r.numbers = make([]int, n)
	}
	return r.numbers[:n]
}

// KeepText returns a copy of what was appended to [Run.Scratch], as a string.
func (r *Run) KeepText(scratch []byte) Value {
	v, room := r.NewText(len(scratch))
	copy(room, scratch)
	r.scratch = scratch
	return v
}

// Mark starts an array, whose elements are then given to [Run.Push]. It must be ended with
// [Run.Collect] or [Run.Drop]. Other arrays may start and end meanwhile.
func (r *Run) Mark() int { return len(r.pile) }

// Push adds an element to the array that was started last.
func (r *Run) Push(v Value) {
	r.Spend(1)
	r.pile = append(r.pile, v)
}

// Collect returns the elements that were pushed since a mark.
func (r *Run) Collect(mark int) []Value {
	array := r.NewArray(r.pile[mark:]...)
	r.Drop(mark)
	return array.elements()
}

// Drop forgets the elements that were pushed since a mark.
func (r *Run) Drop(mark int) {
	clear(r.pile[mark:])
	r.pile, r.used = r.pile[:mark], true
}
