package script

import (
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/js"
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
	c.called, c.tick = e.running.session.ledger.Called, e.running.function == js.Tick || e.running.function == js.OnTimer
	state := e.running.session.ledger.State
	c.timed, c.eventTime = state != nil && state.Timed, t.Origin.Time
	return c
}

func (e *engine) context() goja.Value { return e.Object(new(surroundings).fill(e)) }

// rowContext is context for processRow, which gets the same object again where it cannot tell.
func (e *engine) rowContext() goja.Value {
	if l := &e.lent; !e.lends || l.object == nil || !e.Renew(l.object) {
		l.surroundings = new(surroundings)
		l.object = e.Object(l.surroundings)
	}
	e.lent.surroundings.fill(e)
	return e.lent.object
}

var (
	contextNames = []string{"state", "source", "parameters", "emit", "id", "task", "timers"}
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
	case js.State, js.Timers:
		return c.e.VM.NewDynamicObject(&stateObject{e: c.e, run: c.run, member: name})
	case "time", "ended":
		if !c.tick {
			return c.e.VM.ToValue(time.UnixMilli(c.eventTime).UTC().Format(time.RFC3339Nano))
		}
		return c.e.Decode(c.scope.Fields.Get(name))
	case "emit":
		return c.e.emit
	case "id":
		return c.e.VM.ToValue(c.id.String())
	}
	return c.e.Decode(c.e.operator.about)
}
