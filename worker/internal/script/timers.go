package script

import (
	"time"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/isotime"
)

// timerChange sets the timer of a name, or clears it.
type timerChange struct {
	name  string
	at    time.Time
	clear bool
}

// TakesTimer reports whether a tuple is a timer for the script's function onTimer.
func (o *Operator) TakesTimer(t *topology.Tuple) bool { return o.timers && t.IsTimer() }

// RunTimer gives tuple i to the script's function onTimer. Its rows are not run through the others.
func (s *Session) RunTimer(i int) { s.runCallback(jscode.OnTimer, i) }

func (e *engine) timerMethods() map[string]goja.Value {
	return e.methodsOf(jscode.Timers, map[string]stateMethod{"set": (*stateObject).setTimer, "clear": (*stateObject).clearTimer})
}

func (o *stateObject) setTimer(call goja.FunctionCall) goja.Value {
	change := timerChange{name: o.timerName(call, "set(name, time)")}
	v, err := o.e.Encode(call.Argument(1))
	if err == nil {
		change.at, err = isotime.Read(v)
	}
	const duration = 10 * 365 * 24 * time.Hour // which no time since 1980 is as short as
	switch {
	case v.IsNull():
		o.e.Throw("context.timers.set(name, time) needs a time: a Date, milliseconds since 1970, or ISO 8601")
	case err != nil:
		o.e.Throw("context.timers.set: the time: %v", err)
	case !o.session().ledger.State.Timed && change.at.Before(time.Unix(0, 0).Add(duration)):
		o.e.Throw("context.timers.set takes a time, and %s looks like a duration; write Date.now() + %[1]s", v)
	}
	return o.changeTimer(change)
}

func (o *stateObject) clearTimer(call goja.FunctionCall) goja.Value {
	return o.changeTimer(timerChange{name: o.timerName(call, "clear(name)"), clear: true})
}

func (o *stateObject) timerName(call goja.FunctionCall, form string) string {
	o.state() // which throws where there is no key
	if !goja.IsString(call.Argument(0)) {
		o.e.Throw("context.timers.%s takes the timer's name first, not %s", form, o.e.Kind(call.Argument(0)))
	}
	return call.Argument(0).String()
}

func (o *stateObject) changeTimer(change timerChange) goja.Value {
	s := o.session()
	if !s.timers {
		o.e.Throw("context.timers needs the script to define onTimer(name, context)")
	}
	s.held.timers = append(s.held.timers, change)
	return goja.Undefined()
}
