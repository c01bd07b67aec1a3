package data

import (
	"errors"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/limits"
)

// failure is an error that try can catch. It is one of an error from Go, the refusal of an
// operation, and a value that the query has thrown.
type failure struct {
	happened bool
	err      error
	// Most refusals are caught by a ? and never read, so they are put into words only on demand.
	refused *Original
	// operand is the refused operation's input, with its arguments in args, or else what was thrown.
	operand Value
	args    [3]Value
}

func (r *Run) fail(f failure) Value {
	f.happened = true
	r.failure, r.used = f, true
	return Failed
}

// Fail records an error, and returns [Failed].
func (r *Run) Fail(err error) Value { return r.fail(failure{err: err}) }

// Throw is [Run.Fail] for jq's function error.
func (r *Run) Throw(v Value) Value { return r.fail(failure{operand: v}) }

// Refuse is [Run.Fail] with the error that gojq has for an operation on these operands.
func (r *Run) Refuse(operation *Original, in Value, args ...Value) Value {
	f := failure{refused: operation, operand: in}
	copy(f.args[:], args)
	return r.fail(f)
}

// cause returns the failure as an error, or nil if it was thrown.
func (r *Run) cause() error {
	if f := r.failure; f.refused != nil {
		if result := f.refused.apply(r, f.operand, f.args[:]); !result.Absent() {
			return errors.New(f.refused.query + " cannot be applied to these values")
		}
	}
	return r.failure.err
}

// Caught returns the latest failure as catch sees it.
func (r *Run) Caught() Value {
	if err := r.cause(); err != nil {
		return String(err.Error())
	}
	return r.failure.operand
}

// Err returns the latest failure as an error. It is cut short, since it may quote the tuple.
func (r *Run) Err() error {
	if err := r.cause(); err != nil {
		return errors.New(limits.Cut(err.Error()))
	}
	text, isText := r.failure.operand.Text(r)
	if !isText {
		text = Preview(r, r.failure.operand)
	}
	return errors.New("error: " + limits.Cut(text))
}

// Preview returns the start of a value, for a message.
func Preview(r *Run, v Value) string { return gojq.Preview(ToGojq(r, v)) }
