// Package jq compiles a jq query, from gojq's syntax tree, to closures that run on raw JSON.
//
// This package has the language: pipes, conditions, variables, functions and paths. Package data has
// the values, and package builtin the operators and the functions of values. gojq defines what a query
// means, and the tests compare the two.
package jq

import (
	"context"
	"errors"
	"fmt"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// Program is a compiled query. It is safe for concurrent use.
//
// An evaluation that its context cuts short returns that context's own error. Every other error names
// the query, and would happen again for the same input.
type Program struct {
	name         string
	root         *node
	readsSources bool
	freeSteps    int
}

// Sources is what a query reads as [syntax.SourceVariable]: an object of the parents' events.
type Sources struct {
	// All is that object. If it is null, the object has Event under the name Parent, unless that is empty.
	All    value.Value
	Parent string
	Event  value.Value
}

// freeSteps is what a run may spend before it is metered, which is some hundreds of microseconds.
const freeSteps = 10_000

// Compile compiles a query. Its errors when it runs begin with "jq" and the name.
func Compile(name string, tree *gojq.Query) (*Program, error) {
	c := newCompiler(tree)
	root := c.program(tree)
	// A loop spends one step for a turn, however long its body is.
	return &Program{name, root, c.readsSources, freeSteps / (1 + c.terms/200)}, c.err
}

// ReadsSources reports whether an evaluation needs its sources. If not, they may be nil.
func (p *Program) ReadsSources() bool { return p.readsSources }

// Test reports whether the query has a result that is neither false nor null.
func (p *Program) Test(ctx context.Context, in value.Value, sources *Sources) (bool, error) {
	v, err := p.confirmed(ctx, in, sources, &request{test: true})
	return v.Truthy(), err
}

// TestBriefly is Test for a query that reads no sources. It is not sure if the query fails or takes long.
func (p *Program) TestBriefly(in value.Value) (met, sure bool) {
	if condition := p.root.condition; condition != nil {
		return condition(in)
	}
	v, err := p.confirmed(nil, in, nil, &request{test: true}) //nolint:staticcheck // see data.Budget.Begin
	return v.Truthy(), err == nil
}

var errSeveral = errors.New("it gave several results where one is needed; collect them with [...], or take first(...)")

// One returns the query's only result. No result is null, and several are an error.
func (p *Program) One(ctx context.Context, in value.Value, sources *Sources) (value.Value, error) {
	if p.root.one != nil {
		return p.confirmed(ctx, in, sources, &request{})
	}
	only, seen := value.Null, false
	err := p.Each(ctx, in, sources, func(v value.Value) error {
		if seen {
			return p.failed(errSeveral)
		}
		only, seen = v, true
		return nil
	})
	if err != nil {
		return value.Null, err
	}
	return only, nil
}

// Each calls yield with each result in order, and returns yield's first error as it is.
func (p *Program) Each(ctx context.Context, in value.Value, sources *Sources, yield func(value.Value) error) error {
	var r request
	if p.root.one == nil {
		r.stream = &stream{yield: yield}
	}
	v, err := p.confirmed(ctx, in, sources, &r)
	if err != nil || !r.found {
		return err
	}
	return yield(v)
}

// request is what is wanted of an evaluation: a test, a stream of results, or else the only result.
type request struct {
	test   bool
	stream *stream
	found  bool
}

func (p *Program) failed(err error) error { return fmt.Errorf("jq %s: %w", p.name, err) }

// confirmed evaluates the query, and does so again if it was blamed for memory that may be another's.
func (p *Program) confirmed(ctx context.Context, in value.Value, sources *Sources, r *request) (v value.Value, err error) {
	// A chain of names, as most keys are, needs no machine unless it leads nowhere or past a limit.
	if names := p.root.names; names != nil {
		if v, r.found = in.Find(names...); r.found && v.Size() <= limits.Depth {
			return v, nil
		}
	}
	if v, err = p.evaluate(ctx, in, sources, r); err != nil && ctx != nil {
		return p.confirm(ctx, err, in, sources, r)
	}
	return v, err
}

func (p *Program) confirm(ctx context.Context, failure error, in value.Value, sources *Sources, r *request) (v value.Value, err error) {
	err = limits.Confirm(ctx, failure, func(ctx context.Context) (err error) {
		v, err = p.evaluate(ctx, in, sources, r)
		return err
	})
	return v, err
}

func (p *Program) evaluate(ctx context.Context, in value.Value, sources *Sources, r *request) (result value.Value, err error) {
	m, ended := machines.Get().(*machine), false
	m.Begin(ctx, p.freeSteps)
	defer func() {
		if !ended { // The machine is in no state to be used again.
			if !m.inCaller {
				err = p.stopped(recover())
			}
			m.End()
		}
	}()
	var env *frame
	if p.readsSources {
		env = m.enter(nil, sources.value(&m.Run))
	}
	input := data.Raw(in.Part())
	var v data.Value
	switch {
	case r.stream != nil:
		v, err = r.stream.run(p, m, env, input)
	case p.root.one != nil:
		v = p.root.one(m, env, input)
	default:
		v = m.take(p.root, env, input, m.takeTruthy)
	}
	switch {
	case v.IsNone():
	case v.Absent():
		err = p.failed(m.Err())
	case r.test:
		result = value.Bool(v.Truthy())
	default:
		if result, err = data.Encode(&m.Run, v); err != nil {
			result, err = value.Null, p.failed(err)
		}
		r.found = true
	}
	ended = true
	m.End()
	m.release()
	return result, err
}

// release makes the machine ready for another evaluation.
func (m *machine) release() {
	const mostFrames = 1024
	if m.leave(m.top); len(m.frames) > mostFrames {
		m.frames = nil
	}
	m.Reset()
	machines.Put(m)
}

// stopped returns the error for a panic.
func (p *Program) stopped(cause any) error {
	switch stop, isStop := cause.(data.Stop); {
	case !isStop:
		return p.failed(fmt.Errorf("panic: %s", limits.Cut(fmt.Sprint(cause))))
	case stop.Outside:
		return stop.Err
	default:
		return p.failed(stop.Err)
	}
}

func (s *Sources) value(r *data.Run) data.Value {
	if !s.All.IsNull() {
		return data.Raw(s.All.Part())
	} else if s.Parent == "" {
		return data.Object(nil)
	}
	only := r.NewMembers(1)
	only[0] = data.Member{Name: s.Parent, Value: data.Raw(s.Event.Part())}
	return data.Object(only)
}
