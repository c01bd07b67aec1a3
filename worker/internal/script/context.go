package script

import (
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/js"
	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
)

// surroundings is the context argument. It has its own copy of what it shows,
// because a script may keep it.
type surroundings struct {
	e            *engine
	scope        expr.Scope
	id           topology.ID
	run          uint64
	called, tick bool // tick is also set for a timer
	// eventTime is the tuple's, if timed.
	timed     bool
	eventTime int64
}

func (c *surroundings) fill(e *engine) *surroundings {
	t := e.running.tuple
	c.e, c.scope, c.id, c.run = e, t.Scope(), t.ID, e.runs
	c.called, c.tick = e.running.session.ledger.Called, e.running.function == jscode.Tick || e.running.function == jscode.OnTimer
	state := e.running.session.ledger.State
	c.timed, c.eventTime = state != nil && state.Timed, t.Origin.Time
	return c
}

func (e *engine) context() goja.Value { return e.NewObject(new(surroundings).fill(e)).Value }

// lending says what processRow is sure to keep no hold of, so that each row can get the same object.
type lending struct{ context, state bool }

func lendingTo(processRow string) lending {
	const contextAt = 2
	others := slices.DeleteFunc(slices.Clone(timedNames), func(name string) bool { return name == jscode.State })
	return lending{
		context: jscode.OnlyReads(processRow, contextAt, timedNames),
		state:   jscode.OnlyReads(processRow, contextAt, append(others, "state.get", "state.set", "state.delete", "state.key")),
	}
}

// lentContext is a context that serves one row after another.
type lentContext struct {
	surroundings
	object    js.Object
	state     stateObject
	liveState goja.Value // nil until it is lent
}

func (l *lentContext) Field(name string) goja.Value {
	if name != jscode.State || !l.e.lends.state {
		return l.surroundings.Field(name)
	}
	if l.state = (stateObject{e: l.e, run: l.run, member: name}); l.liveState == nil {
		l.liveState = l.e.VM.NewDynamicObject(&l.state)
	}
	return l.liveState
}

// rowContext is context for processRow.
func (e *engine) rowContext() goja.Value {
	if !e.lends.context {
		return e.context()
	}
	if e.lent == nil || !e.lent.object.Renew() {
		e.lent = new(lentContext)
		e.lent.object = e.NewObject(e.lent)
	}
	e.lent.fill(e)
	return e.lent.object.Value
}

var (
	contextNames = []string{"state", "source", "parameters", "emit", "id", "task", "timers", "vars"}
	timedNames   = slices.Concat(contextNames, []string{"time"})
	tickNames    = slices.Concat(timedNames, []string{"ended"})
)

func (c *surroundings) Names() []string {
	switch {
	case c.tick:
		return tickNames
	case c.timed:
		return timedNames
	}
	return contextNames
}

func (c *surroundings) Field(name string) goja.Value {
	switch name {
	case "source":
		return c.e.Decode(c.scope.Sources())
	case "parameters":
		if c.called {
			return c.e.Decode(c.scope.Fields)
		}
		return c.e.VM.NewObject()
	case jscode.State, jscode.Timers:
		return c.e.VM.NewDynamicObject(&stateObject{e: c.e, run: c.run, member: name})
	case "time", "ended":
		if !c.tick {
			return c.e.VM.ToValue(time.UnixMilli(c.eventTime).UTC().Format(time.RFC3339Nano))
		}
		return c.e.Decode(c.scope.Fields.Get(name))
	case "vars":
		return c.e.Decode(c.e.operator.vars)
	case "emit":
		return c.e.emit
	case "id":
		return c.e.VM.ToValue(c.id.String())
	}
	return c.e.Decode(c.e.operator.about)
}
