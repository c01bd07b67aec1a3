package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/lang/js"
	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// engine is one runtime with the script loaded.
type engine struct {
	*js.Runtime
	operator                  *Operator
	processRow, process, tick js.Function           // any may be nil
	onTimer                   js.Function           // and so may this
	state, timers             map[string]goja.Value // the methods of those members of the context
	runs                      uint64                // of functions, the running one included
	emit                      goja.Value
	builder                   *goja.Object // the prototype of builders
	running                   running
	lends                     lending
	lent                      *lentContext // the context of the last row, if that was lent
}

// running is what a function is run for. It is zero at the script's top level.
type running struct {
	session  *Session
	function string
	input    int // the index of tuple
	tuple    *topology.Tuple
	caller   topology.ID
	emitted  bool
}

func newEngine(ctx context.Context, o *Operator) (*engine, error) {
	e := &engine{Runtime: js.New(o.plan.Script.File), operator: o}
	e.Cause, e.Origins = e.failedCall, o.script.Origins
	e.VM.SetTimeSource(o.task.Clock.Now)
	err := e.Run(ctx, 1, func() (err error) {
		e.emit, e.builder, e.state, e.timers = e.VM.ToValue(e.emitRow), e.builderPrototype(), e.stateMethods(), e.timerMethods()
		// As members of the global object, these give way to a script's own variables.
		for _, name := range []string{"script", "console"} {
			define(e.VM.GlobalObject(), name, define(e.VM.NewObject(), "log", e.VM.ToValue(e.log)))
		}
		define(e.VM.GlobalObject(), "bolt", define(e.VM.NewObject(), "withName", e.VM.ToValue(e.withName)))
		e.Load(o.script.Code)
		if e.processRow, err = e.function(jscode.ProcessRow); err == nil {
			e.lends = lendingTo(e.SourceOf(e.VM.Get(jscode.ProcessRow)))
			e.process, err = e.function(jscode.Process)
		}
		// Where no tick would call it, the name is the script's to use as it likes.
		if err == nil && o.plan.Tick > 0 && (o.script.Ticks || !o.plan.Info.Ticks) {
			e.tick, err = e.function(jscode.Tick)
		}
		if o.plan.State != nil && !o.plan.State.Private {
			e.onTimer = js.FunctionOf(e.VM.Get(jscode.OnTimer))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// define adds a member to an object that Go has just made, which cannot fail.
func define(o *goja.Object, name string, v goja.Value) *goja.Object {
	_ = o.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
	return o
}

func (e *engine) function(name string) (js.Function, error) {
	v := e.VM.Get(name)
	fn := js.FunctionOf(v)
	if fn == nil && e.operator.script.Lines[name] > 0 {
		return nil, fmt.Errorf("%s is %s, and must be a function", name, e.Kind(v))
	}
	return fn, nil
}

func (e *engine) runProcessRow(given *Row) (value.Value, error) {
	result := e.Call(e.processRow, e.VM.ToValue(given.Number), e.Decode(given.Fields), e.rowContext())
	switch {
	case goja.IsUndefined(result) && !e.running.emitted:
		return value.Null, errors.New("processRow returned nothing and emitted nothing; return the row, or null to drop it")
	case goja.IsUndefined(result), goja.IsNull(result):
		return value.Null, nil
	}
	row, err := e.row(result)
	if err == nil && !e.operator.Batches {
		err = e.operator.admitReturned(given.Stream, row)
	}
	if err != nil {
		return value.Null, fmt.Errorf("the row that processRow returned: %w", err)
	}
	return row, nil
}

func (e *engine) runProcess(rows []value.Value, to Route) error {
	result := e.Call(e.process, e.DecodeAll(rows), e.context())
	array, length, isArray := e.Elements(result)
	switch {
	case goja.IsUndefined(result) && !e.running.emitted:
		return errors.New("process returned nothing and emitted nothing; return the rows, or [] to drop them")
	case goja.IsUndefined(result), goja.IsNull(result):
		return nil
	case !isArray:
		return fmt.Errorf("process returned %s; return an array of rows", e.Kind(result))
	}
	if err := e.sendAll(array, length, to); err != nil {
		return fmt.Errorf("a row that process returned: %w", err)
	}
	return nil
}

// sendAll sends the rows of an array that a function returned, other than null.
func (e *engine) sendAll(array *goja.Object, length int64, to Route) error {
	s := e.running.session
	for i := range length {
		element := array.GetIdx(i)
		if goja.IsNull(element) {
			continue
		}
		row, err := e.row(element)
		if err == nil {
			err = e.operator.admitReturned(to.Stream, row)
		}
		if err != nil {
			return err
		}
		s.sent = append(s.sent, to.emission(row))
	}
	return nil
}

func (e *engine) row(v goja.Value) (value.Value, error) {
	row, err := e.Encode(v)
	if err == nil && row.Kind() != value.KindObject {
		kind := e.Kind(v)
		if kind == "an object" { // such as a Date
			kind = "of type " + row.Kind().String() + " as JSON"
		}
		err = fmt.Errorf("it is %s, but a row is an object", kind)
	}
	return row, err
}

func (o *Operator) admit(stream string, row value.Value) error {
	at := slices.IndexFunc(o.Streams, func(s topology.Stream) bool { return s.Name == stream })
	if at < 0 {
		names := make([]string, len(o.Streams))
		for i, s := range o.Streams {
			names[i] = strconv.Quote(s.Name)
		}
		return fmt.Errorf("the stream %.100q %w; the streams are %s", stream, errUndeclared, strings.Join(names, ", "))
	}
	for _, name := range o.Streams[at].Fields {
		if !row.Has(name) {
			return fmt.Errorf("the field %q, which stream %q declares, is missing or undefined", name, stream)
		}
	}
	return nil
}

var errUndeclared = errors.New("is not declared")

func (o *Operator) admitReturned(stream string, row value.Value) error {
	err := o.admit(stream, row)
	if errors.Is(err, errUndeclared) && o.plan.Info.Scripted {
		return fmt.Errorf("%w; use context.emit(stream, row), and return null", err)
	}
	return err
}

// emitRow is context.emit.
func (e *engine) emitRow(call goja.FunctionCall) goja.Value {
	if !goja.IsString(call.Argument(0)) {
		e.Throw("context.emit(stream, row) takes the name of a stream first, not %s", e.Kind(call.Argument(0)))
	}
	stream := call.Argument(0).String()
	row, err := e.row(call.Argument(1))
	if err == nil {
		err = e.operator.admit(stream, row)
	}
	if err != nil {
		e.Throw("context.emit: %v", err)
	}
	s := e.running.session
	s.sent, e.running.emitted = append(s.sent, Route{stream, -1}.emission(row)), true
	return goja.Undefined()
}

// log is script.log.
func (e *engine) log(call goja.FunctionCall) goja.Value {
	words := make([]string, len(call.Arguments))
	for i, argument := range call.Arguments {
		words[i] = e.Show(argument)
	}
	e.operator.task.Log.Info(strings.Join(words, " "), zap.String("script", e.Where()))
	return goja.Undefined()
}
