package jq

import (
	"sync"

	"github.com/galestream/gale/internal/lang/jq/data"
)

// machine is the state of one evaluation. Machines are used again and again.
type machine struct {
	data.Run
	// frames[:top] are in use.
	frames []*frame
	top    int
	// breaking is the label that a break is on its way to. The steps between see a failure.
	breaking *frame
	// again is set by a call in tail position, on its way back to the function's loop.
	again repetition
	// taken is the result at which takeFirst or takeTruthy has stopped a node, and otherwise none.
	taken data.Value
	// inCaller says that the program's caller has a result.
	inCaller bool

	// These are for [eachFunc], and are made once so that a run need not allocate them.
	push, takeFirst, takeTruthy func(data.Value) bool
}

var machines = sync.Pool{New: func() any { return newMachine(data.Run{}) }}

func newMachine(r data.Run) *machine {
	m := &machine{Run: r, taken: data.None}
	m.push = func(v data.Value) bool {
		m.Push(v)
		return true
	}
	m.takeFirst = func(v data.Value) bool {
		m.taken = v
		return false
	}
	m.takeTruthy = func(v data.Value) bool { return !v.Truthy() || m.takeFirst(v) }
	return m
}

// take runs a node with takeFirst or takeTruthy, and returns what that has taken.
func (m *machine) take(n *node, env *frame, in data.Value, taker func(data.Value) bool) data.Value {
	if n.each(m, env, in, taker) {
		return data.None
	}
	v := m.taken
	if m.taken = data.None; v.IsNone() {
		return data.Failed
	}
	return v
}

// frame holds a variable, a label, or the code of an argument with the frames that it sees. An
// environment is the chain from the innermost frame, in which the compiler knows where each lies.
// Functions are not values in jq, so no frame is needed after the node that made it has returned.
type frame struct {
	outer *frame
	value data.Value
	code  *node
	env   *frame
}

func (f *frame) up(hops int) *frame {
	for range hops {
		f = f.outer
	}
	return f
}

// enter adds a frame to an environment, until [machine.leave].
func (m *machine) enter(outer *frame, v data.Value) *frame {
	if m.top == len(m.frames) {
		m.frames = append(m.frames, new(frame))
	}
	f := m.frames[m.top]
	f.outer, f.value = outer, v
	m.top++
	return f
}

// leave frees the n frames that were entered last.
func (m *machine) leave(n int) {
	for range n {
		m.top--
		*m.frames[m.top] = frame{}
	}
}
