package script

import (
	"context"
	"slices"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// change is what a function did to its key's state and timers. It is held back until the row
// has come through the script, since the tuple may go on without that row.
type change struct {
	made   bool // to the value
	value  value.Value
	timers []timerChange
}

// apply makes a change for one tuple.
func (s *Session) apply(input int, c *change) {
	if c.made {
		s.batch.State(input).Set(c.value)
	}
	for _, timer := range c.timers {
		if timers := s.batch.State(input).Timers(); timer.clear {
			timers.Clear(timer.name)
		} else {
			timers.Set(timer.name, timer.at)
		}
	}
}

// stateObject is context.state, what its method of returns, or context.timers. It serves one run
// of a function. Its methods are the engine's, so that it costs little to make.
type stateObject struct {
	e   *engine
	run uint64
	// member is its name in the context.
	member string
	// of is nil for the state of the running tuple's key.
	of *topology.State
}

type stateMethod func(*stateObject, goja.FunctionCall) goja.Value

// methodsOf returns the methods of one member of the context.
func (e *engine) methodsOf(member string, all map[string]stateMethod) map[string]goja.Value {
	methods := map[string]goja.Value{}
	for name, method := range all {
		methods[name] = e.VM.ToValue(func(call goja.FunctionCall) goja.Value {
			o, ok := call.This.Export().(*stateObject)
			if !ok {
				e.Throw("%s is a method of context.%s; call it as context.%[2]s.%[1]s()", name, member)
			}
			return method(o, call)
		})
	}
	return methods
}

func (e *engine) stateMethods() map[string]goja.Value {
	return e.methodsOf(jscode.State, map[string]stateMethod{
		"get": (*stateObject).get, "set": (*stateObject).set, "delete": (*stateObject).delete,
		"keys": (*stateObject).keys, "of": (*stateObject).other,
	})
}

// Get and the four methods after it implement [goja.DynamicObject].
func (o *stateObject) Get(name string) goja.Value {
	switch {
	case o.member == jscode.Timers:
		return o.e.timers[name]
	case name == "key":
		return o.e.Decode(o.state().Key())
	}
	return o.e.state[name]
}

func (o *stateObject) Has(name string) bool {
	return name == "key" && o.member == jscode.State || o.Get(name) != nil
}

// Set throws, since a member that was silently not stored would be lost state.
func (o *stateObject) Set(name string, _ goja.Value) bool {
	o.e.Throw("context.%s.%.100s cannot be assigned; store a value with context.state.set(value)", o.member, name)
	return false
}

func (*stateObject) Delete(string) bool { return false }

func (*stateObject) Keys() []string { return nil }

// session returns that of the run, if it can use state.
func (o *stateObject) session() *Session {
	s := o.e.running.session
	switch {
	case s == nil || o.run != o.e.runs:
		o.e.Throw("this context.%s is from an earlier call; use the context that the function was given", o.member)
	case !s.batch.HasState():
		o.e.Throw("context.%s is not there, because this bolt keeps no state; add state: {} to its settings", o.member)
	case s.plan.State != nil && s.plan.State.Private:
		o.e.Throw("context.%s is not there, because this bolt keeps its own state; put a script bolt after it", o.member)
	case o.e.running.function == jscode.Process:
		o.e.Throw("context.%s is not there in process, whose rows may have many keys; use it in processRow(rowNo, row, context)", o.member)
	}
	return s
}

func (o *stateObject) ticking() bool { return o.e.running.function == jscode.Tick }

func (o *stateObject) state() topology.State {
	s := o.session()
	if o.of != nil {
		return *o.of
	}
	state := s.batch.State(o.e.running.input)
	switch {
	case state.Exists():
	case o.ticking():
		o.e.Throw("a tick has no key of its own; use context.state.of(key) for each of context.state.keys()")
	default:
		o.e.Throw("this row has no key to keep state for")
	}
	return state
}

// takes refuses more arguments than a method has, which would be meant as a key.
func (o *stateObject) takes(call goja.FunctionCall, most int, form string) {
	if len(call.Arguments) > most {
		o.e.Throw("context.state.%s takes no key: the key is that of the input's grouping, and in a tick that of context.state.of(key)", form)
	}
}

func (o *stateObject) get(call goja.FunctionCall) goja.Value {
	state := o.state()
	o.takes(call, 0, "get()")
	if held := o.e.running.session.held; held.made {
		return o.e.Decode(held.value)
	}
	var v value.Value
	o.read(func() { v = state.Get() })
	return o.e.Decode(v)
}

// read calls fn, which reads stored state. Waiting for the disk, or for the repair of one that
// was lost, is not the script's doing, and so does not count towards the limit on its time.
func (o *stateObject) read(fn func()) {
	if onDisk := o.session().ledger.State.OnDisk; onDisk != nil && onDisk.Load() {
		o.e.Wait(func(context.Context) { fn() })
	} else {
		fn()
	}
}

func (o *stateObject) set(call goja.FunctionCall) goja.Value {
	state, given := o.state(), call.Argument(0)
	o.takes(call, 1, "set(value)")
	v, err := o.e.Encode(given)
	switch {
	case goja.IsUndefined(given):
		o.e.Throw("context.state.set was given undefined, which is no value; to remove the state, call delete()")
	case err != nil:
		o.e.Throw("context.state.set: %v", err)
	case v.Size() > topology.MaxStateBytes:
		o.e.Throw("context.state.set: the value takes %d bytes, and one key's state may take %d MiB", v.Size(), topology.MaxStateBytes>>20)
	}
	return o.write(state, v)
}

func (o *stateObject) delete(call goja.FunctionCall) goja.Value {
	state := o.state()
	o.takes(call, 0, "delete()")
	return o.write(state, value.Null)
}

func (o *stateObject) write(state topology.State, v value.Value) goja.Value {
	if o.ticking() { // which fails as a whole, and so undoes this
		state.Set(v)
	} else {
		held := &o.e.running.session.held
		held.made, held.value = true, v
	}
	return goja.Undefined()
}

// inTick is session for the methods that reach other keys. Which of those a task has
// depends on the parallelism, and a row's result must not.
func (o *stateObject) inTick(method string) *Session {
	s := o.session()
	if !o.ticking() {
		o.e.Throw("context.state.%s is for tick(context); a row has only the state of its own key", method)
	}
	return s
}

func (o *stateObject) keys(goja.FunctionCall) goja.Value {
	s := o.inTick("keys()")
	var keys []value.Value
	o.read(func() { keys = slices.Collect(s.batch.StateKeys()) })
	return o.e.DecodeAll(keys)
}

// other is the method of.
func (o *stateObject) other(call goja.FunctionCall) goja.Value {
	s := o.inTick("of(key)")
	key, err := o.e.Encode(call.Argument(0))
	if err != nil {
		o.e.Throw("context.state.of takes a key: %v", err)
	}
	state := s.batch.StateOf(o.e.running.input, key)
	if !state.Exists() {
		o.e.Throw("context.state.of: the key %.100s is not this task's; context.state.keys() gives those that are", key.JSON())
	}
	return o.e.VM.NewDynamicObject(&stateObject{o.e, o.run, jscode.State, &state})
}
