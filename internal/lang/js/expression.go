package js

import (
	"context"
	"sync"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// Expression is one expression of row and context. It is safe for concurrent use.
type Expression struct {
	code *goja.Program
	idle sync.Pool // of *evaluator
}

type evaluator struct {
	*Runtime
	fn Function
	// Each run gets the same context if the expression is sure to keep no hold of that.
	lends   bool
	fields  *expressionContext
	context Object
}

// Sources gives context.source, if an expression asks for it.
type Sources interface{ Sources() value.Value }

// CompileExpression compiles an expression.
func CompileExpression(source string) (*Expression, error) {
	code, err := jscode.CompileExpression(source)
	if err != nil {
		return nil, err
	}
	return &Expression{code: code}, nil
}

// Test reports whether the result is truthy, as JavaScript has it.
func (x *Expression) Test(ctx context.Context, row value.Value, sources Sources) (truthy bool, err error) {
	err = x.eval(ctx, row, sources, func(_ *Runtime, result goja.Value) error {
		truthy = result.ToBoolean()
		return nil
	})
	return truthy && err == nil, err
}

// One returns the result. Undefined is null.
func (x *Expression) One(ctx context.Context, row value.Value, sources Sources) (v value.Value, err error) {
	err = x.eval(ctx, row, sources, func(r *Runtime, result goja.Value) (err error) {
		v, err = r.Encode(result)
		return err
	})
	return v, err
}

// All returns the elements of a result that is an array, and any other result alone.
func (x *Expression) All(ctx context.Context, row value.Value, sources Sources) (all []value.Value, err error) {
	err = x.eval(ctx, row, sources, func(r *Runtime, result goja.Value) error {
		array, length, ok := r.Elements(result)
		if !ok {
			array, length = r.VM.NewArray(result), 1
		}
		if length > limits.Results {
			return limits.ErrTooMany
		}
		total := 0
		all = nil // of a run that was stopped
		for i := range length {
			v, err := r.Encode(array.GetIdx(i))
			if err != nil {
				return err
			}
			if total += v.Size(); total > limits.TotalBytes {
				return limits.ErrTooMuch
			}
			all = append(all, v)
		}
		return nil
	})
	return all, err
}

func (x *Expression) eval(ctx context.Context, row value.Value, sources Sources, take func(*Runtime, goja.Value) error) error {
	return limits.Confirm(ctx, x.run(ctx, row, sources, take), func(ctx context.Context) error { return x.run(ctx, row, sources, take) })
}

func (x *Expression) run(ctx context.Context, row value.Value, sources Sources, take func(*Runtime, goja.Value) error) error {
	e, ok := x.idle.Get().(*evaluator)
	if !ok {
		e = &evaluator{Runtime: New("")}
	}
	err := e.Run(ctx, 0, func() error {
		if e.fn == nil {
			fn := e.Load(x.code)
			e.fn, e.lends = FunctionOf(fn), jscode.OnlyReads(e.SourceOf(fn), 1, expressionContextNames)
		}
		if e.fields == nil || !e.lends || !e.context.Renew() {
			e.fields = &expressionContext{r: e.Runtime}
			e.context = e.NewObject(e.fields)
		}
		e.fields.sources = sources
		return take(e.Runtime, e.Call(e.fn, e.Decode(row), e.context.Value))
	})
	if !e.Spoiled() {
		x.idle.Put(e)
	}
	return err
}

type expressionContext struct {
	r       *Runtime
	sources Sources
}

var expressionContextNames = []string{"source"}

func (*expressionContext) Names() []string           { return expressionContextNames }
func (c *expressionContext) Field(string) goja.Value { return c.r.Decode(c.sources.Sources()) }
