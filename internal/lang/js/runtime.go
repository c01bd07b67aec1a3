// Package js runs JavaScript on goja, within limits, and carries values into it
// and out again undamaged. It runs what package jscode has compiled.
package js

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/lang/limits"
)

const maxCallDepth = 10_000

// goja cannot interrupt a match, and has no setting of its own for this.
func init() { regexp2.DefaultMatchTimeout = 2 * time.Second }

//go:embed prelude.js
var preludeSource string

var prelude = goja.MustCompile("<built-in>", preludeSource, true)

// Runtime is one JavaScript world. It is not safe for concurrent use. Its methods,
// and whatever may run JavaScript, are for use within [Runtime.Run]: they throw
// by panicking.
type Runtime struct {
	// Origins, which may be nil, gives the places in errors.
	Origins *jscode.Origins
	VM      *goja.Runtime
	// Cause, if set, gives the error that a thrown value stands for, or nil.
	Cause func(thrown goja.Value) error

	file      string
	watch     watchdog
	guard     *limits.Guard // of the run, while that is computing
	spoiled   bool
	unhandled []*goja.Promise
	spellings spellings
	orders    orders
	encoder   *encoder // a spare one
	lists     lists
	arguments []goja.Value  // of the call under way
	jobs      reflect.Value // goja's queue of them, whose length it does not tell

	isArray, sourceOf goja.Callable
}

// New returns a runtime whose errors name their line in file, unless that is empty.
func New(file string) *Runtime {
	vm := goja.New()
	r := &Runtime{VM: vm, file: file, jobs: reflect.ValueOf(vm).Elem().FieldByName("jobQueue")}
	r.watch.vm = vm
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetPromiseRejectionTracker(func(p *goja.Promise, op goja.PromiseRejectionOperation) {
		if op == goja.PromiseRejectionReject {
			r.unhandled = append(r.unhandled, p)
		} else if i := slices.Index(r.unhandled, p); i >= 0 {
			r.unhandled = slices.Delete(r.unhandled, i, i+1)
		}
	})
	r.isArray, _ = goja.AssertFunction(vm.Get("Array").ToObject(vm).Get("isArray"))
	r.sourceOf, _ = goja.AssertFunction(vm.Get("Array").ToObject(vm).Get("toString"))
	install, _ := goja.AssertFunction(must(vm.RunProgram(prelude)))
	must(install(nil, vm.ToValue(r.parseJSON), vm.ToValue(r.stringifyData), vm.ToValue(r.exactNumber), vm.ToValue(lock), vm.ToValue(limits.TextBytes)))
	r.boundBuiltins()
	r.installDates()
	r.installLocales()
	r.defineNumberChecks()
	r.defineLiterals()
	return r
}

// must passes on what JavaScript threw.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Run calls fn within the limits. If ctx ends, it returns ctx's own error. Any
// other is an [*Error], at the given line unless it has a better one.
func (r *Runtime) Run(ctx context.Context, line int, fn func() error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	guard := limits.GuardOf(ctx)
	if err := guard.Enter(ctx); err != nil {
		return err
	}
	r.guard = guard
	r.watch.enter(ctx)
	defer func() {
		abrupt := recover()
		verdict := r.watch.leave()
		r.unhandled, r.orders = nil, nil
		if abrupt != nil || verdict != nil {
			r.spoiled, err = true, r.stopped(ctx, line, abrupt, verdict)
		}
		r.guard.Leave()
	}()
	if thrown := r.VM.Try(func() { err = fn() }); thrown != nil {
		r.settle()
		return r.thrown(line, thrown)
	}
	if err != nil {
		return r.errorAt(line, err.Error(), err)
	}
	return nil
}

func (r *Runtime) stopped(ctx context.Context, line int, abrupt any, verdict error) error {
	if verdict != nil && errors.Is(verdict, ctx.Err()) {
		return verdict
	}
	var message string
	switch abrupt := abrupt.(type) {
	case *goja.InterruptedError:
		line = r.lineOf(abrupt.Stack(), line)
	case *goja.StackOverflowError:
		line = r.lineOf(abrupt.Stack(), line)
		message = fmt.Sprintf("its calls are nested more than %d deep; look for endless recursion", maxCallDepth)
	default:
		message = "panic: " + cut(fmt.Sprint(abrupt))
	}
	if verdict != nil {
		message = verdict.Error()
	}
	return r.errorAt(line, message, verdict)
}

// Spoiled reports that a run was stopped midway. The runtime's variables may then
// be half changed or huge, and it must not be used again.
func (r *Runtime) Spoiled() bool { return r.spoiled }

// Load runs a program, and returns the value of its last statement.
func (r *Runtime) Load(code *goja.Program) goja.Value {
	result := must(r.VM.RunProgram(code))
	r.throwUnhandled()
	return result
}

// Function is a function of a script, for [Runtime.Call].
type Function func(goja.FunctionCall) goja.Value

// FunctionOf returns nil if v is no function.
func FunctionOf(v goja.Value) Function {
	wrapped, ok := goja.AssertFunction(v)
	if !ok {
		return nil
	}
	if direct, ok := v.Export().(func(goja.FunctionCall) goja.Value); ok {
		return direct
	}
	return func(call goja.FunctionCall) goja.Value { return must(wrapped(call.This, call.Arguments...)) }
}

// settle ends a call as goja ends that of a [goja.Callable]: it runs the jobs of promises, and drops
// the stack. Growing a new stack for each row is costly, so that is left out unless there are jobs,
// or the run was long enough to have left something large on the stack.
func (r *Runtime) settle() {
	if r.jobs.Len() > 0 || r.watch.seen.Load() {
		must(r.isArray(nil))
	}
}

// Call calls a function, and gives the value of a promise that it returns. A
// rejection that nothing handled is thrown.
func (r *Runtime) Call(fn Function, args ...goja.Value) goja.Value {
	r.arguments = append(r.arguments[:0], args...)
	result := fn(goja.FunctionCall{This: goja.Undefined(), Arguments: r.arguments})
	clear(r.arguments)
	r.settle()
	if o, ok := result.(*goja.Object); ok && o.ExportType() == promiseType {
		promise := o.Export().(*goja.Promise)
		switch result = promise.Result(); promise.State() {
		case goja.PromiseStateRejected:
			panic(result)
		case goja.PromiseStatePending:
			r.throwUnhandled()
			r.Throw("it returned a promise that nothing can settle: there are no timers or events")
		}
	}
	r.throwUnhandled()
	return result
}

func (r *Runtime) throwUnhandled() {
	if len(r.unhandled) > 0 {
		panic(r.unhandled[0].Result())
	}
}

// Wait calls fn without counting its time. The script ends if its context has.
func (r *Runtime) Wait(fn func(ctx context.Context)) {
	r.watch.poll()
	ctx, guard := r.watch.pause(), r.guard
	r.guard = nil
	guard.Leave()
	fn(ctx)
	err := guard.Enter(ctx)
	if err == nil {
		r.guard = guard
	}
	r.watch.resume(err)
	r.watch.poll()
}

// Throw throws a TypeError at the line that is running.
func (r *Runtime) Throw(format string, args ...any) {
	panic(r.VM.NewTypeError("%s", fmt.Sprintf(format, args...)))
}

// Where returns the file and line that are running.
func (r *Runtime) Where() string {
	at := r.errorAt(r.lineOf(r.VM.CaptureCallStack(8, nil), 1), "", nil)
	return fmt.Sprintf("%s:%d", at.File, at.Line)
}

// SourceOf returns the source of a function, or "".
func (r *Runtime) SourceOf(fn goja.Value) string {
	source, err := r.sourceOf(fn)
	if err != nil {
		return ""
	}
	return source.String()
}

// Elements returns the length of an array, and false for anything else.
func (r *Runtime) Elements(v goja.Value) (array *goja.Object, length int64, ok bool) {
	array, ok = v.(*goja.Object)
	if !ok || array.ClassName() != "Array" && (array.ExportType() != proxyType || !must(r.isArray(nil, v)).ToBoolean()) {
		return nil, 0, false
	}
	return array, array.Get("length").ToInteger(), true
}
