package script

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// builder is what bolt.withName returns. Each method changes it and returns it.
// A wrong argument is not thrown: like every failure of a call, it is the response.
type builder struct {
	call       topology.Call
	parameters []parameter
	// These say what is wrong with an argument.
	badName, badParameters, badIntegration error
}

type parameter struct {
	value.Member
	err error
}

func (e *engine) withName(call goja.FunctionCall) goja.Value {
	name := call.Argument(0)
	b := &builder{call: topology.Call{Bolt: e.Show(name)}}
	if !goja.IsString(name) {
		b.badName = fmt.Errorf("the name of a bolt is a string, not %s", e.Kind(name))
	}
	o := e.VM.ToValue(b).ToObject(e.VM)
	_ = o.SetPrototype(e.builder) // a new object takes any
	return o
}

func (e *engine) builderPrototype() *goja.Object {
	prototype := e.VM.NewObject()
	// The tag keeps a builder from passing as a row.
	_ = prototype.SetSymbol(goja.SymToStringTag, "call builder")
	method := func(name string, fn func(*builder, goja.FunctionCall) goja.Value) {
		define(prototype, name, e.VM.ToValue(func(call goja.FunctionCall) goja.Value {
			b, ok := call.This.Export().(*builder)
			if !ok {
				e.Throw("%s is a method of what bolt.withName returns", name)
			}
			return fn(b, call)
		}))
	}
	for name, set := range map[string]func(*builder, goja.FunctionCall){
		"withParameter": e.withParameter, "withParameters": e.withParameters, "sourceIntegration": e.sourceIntegration,
		"rowLimit":  func(b *builder, call goja.FunctionCall) { b.call.RowLimit = count(call.Argument(0)) },
		"batchSize": setBatchSize, "batch": setBatchSize,
	} {
		method(name, func(b *builder, call goja.FunctionCall) goja.Value { set(b, call); return call.This })
	}
	for _, mode := range []topology.CallMode{topology.CallExecute, topology.CallList, topology.CallMono} {
		method(string(mode), func(b *builder, _ goja.FunctionCall) goja.Value { return e.response(e.call(b, mode), mode) })
	}
	return prototype
}

func (e *engine) withParameter(b *builder, call goja.FunctionCall) {
	if name := call.Argument(0); goja.IsString(name) {
		e.setParameter(b, name.String(), call.Argument(1))
	} else {
		b.badParameters = fmt.Errorf("the name of a parameter is a string, not %s", e.Kind(name))
	}
}

// setParameter takes the value as it is now. Undefined leaves the parameter out.
func (e *engine) setParameter(b *builder, name string, v goja.Value) {
	p := parameter{Member: value.Member{Name: name}}
	p.Value, p.err = e.Encode(v)
	switch at := slices.IndexFunc(b.parameters, func(p parameter) bool { return p.Name == name }); {
	case goja.IsUndefined(v):
		b.parameters = slices.DeleteFunc(b.parameters, func(p parameter) bool { return p.Name == name })
	case at >= 0:
		b.parameters[at] = p
	default:
		b.parameters = append(b.parameters, p)
	}
}

func (e *engine) withParameters(b *builder, call goja.FunctionCall) {
	given, err := e.Encode(call.Argument(0))
	switch {
	case err != nil:
		b.badParameters = fmt.Errorf("withParameters: %w", err)
	case given.Kind() != value.KindObject:
		b.badParameters = fmt.Errorf("withParameters takes an object, not %s", e.Kind(call.Argument(0)))
	}
	at := make(map[string]int, len(b.parameters))
	for i, p := range b.parameters {
		at[p.Name] = i
	}
	for name, v := range given.Members() {
		if _, known := at[name]; !known {
			at[name], b.parameters = len(b.parameters), append(b.parameters, parameter{})
		}
		b.parameters[at[name]] = parameter{Member: value.Field(name, v)}
	}
}

func (e *engine) sourceIntegration(b *builder, call goja.FunctionCall) {
	// Falling back on the bolt's own could read, or write, the wrong database.
	if name := call.Argument(0); goja.IsString(name) && name.String() != "" {
		b.call.Integration, b.badIntegration = name.String(), nil
	} else {
		b.badIntegration = fmt.Errorf("sourceIntegration takes the name of an integration, not %.100q", e.Show(name))
	}
}

func setBatchSize(b *builder, call goja.FunctionCall) { b.call.BatchSize = count(call.Argument(0)) }

// count gives zero, the default, for no argument, and -1, which the callee
// refuses, for anything but a whole number above zero.
func count(v goja.Value) int {
	switch {
	case goja.IsUndefined(v):
		return 0
	case !goja.IsNumber(v) && !goja.IsBigInt(v):
		return -1
	}
	f, _ := strconv.ParseFloat(v.String(), 64)
	if f < 1 || f != math.Trunc(f) || math.IsInf(f, 0) {
		return -1
	}
	return int(min(f, math.MaxInt32))
}

func (e *engine) call(b *builder, mode topology.CallMode) (response *topology.Response) {
	s := e.running.session
	if s == nil {
		e.Throw("a bolt cannot be called while the script loads; call %s() within processRow, process, tick or onTimer", mode)
	}
	problems := []error{b.badName, b.badParameters, b.badIntegration}
	members := make([]value.Member, len(b.parameters))
	for i, p := range b.parameters {
		members[i] = p.Member
		if p.err != nil {
			problems = append(problems, fmt.Errorf("the parameter %.100q: %w", p.Name, p.err))
		}
	}
	for _, problem := range problems {
		if problem != nil {
			return topology.Failed(b.call.Bolt, topology.ErrorBad, problem.Error())
		}
	}
	call := b.call
	call.Mode, call.Parameters = mode, value.Object(members...)
	e.Wait(func(ctx context.Context) {
		var onward []turn.Emission
		response, onward = s.call(ctx, e.running.input, e.running.caller, call)
		s.sent = append(s.sent, onward...)
	})
	return response
}
