package aggregate

import (
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "sum", Takes: expr.AsNumber, New: func(Options) Accumulator { return new(sum) }})
}

// sum is stored as its result.
type sum struct{ total operand }

func (s *sum) Load(stored value.Value) error {
	s.total = operandOf(stored)
	return nil
}

func (s *sum) AppendStored(dst []byte) []byte { return s.total.append(dst) }

func (*sum) Try(*Input) (Size, error) { return Size{numberBytes, numberBytes}, nil }

func (s *sum) Add(in *Input, _ *Store) bool {
	s.total.add(&in.operand)
	return true
}

func (s *sum) Merge(other Accumulator, _ *Store) { s.total.add(&other.(*sum).total) }

func (s *sum) AppendResult(dst []byte, _ *Store) ([]byte, error) { return s.total.append(dst), nil }
