package aggregate

import (
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "min", Takes: expr.AsOrdered, New: func(Options) Accumulator { return &extreme{sign: -1} }})
	define(Function{Name: "max", Takes: expr.AsOrdered, New: func(Options) Accumulator { return &extreme{sign: +1} }})
}

// extreme keeps the least value if sign is -1, and the greatest if it is +1. It is stored as that value.
type extreme struct {
	sign int
	kept operand
}

func (e *extreme) Load(stored value.Value) error {
	e.kept = operandOf(stored)
	return nil
}

func (e *extreme) AppendStored(dst []byte) []byte { return e.kept.append(dst) }

func (e *extreme) Try(in *Input) (Size, error) {
	size := max(e.kept.written.Size(), in.Value.Size())
	return Size{size, size}, in.operand.checkOrder(&e.kept)
}

func (e *extreme) Add(in *Input, _ *Store) bool { return e.offer(&in.operand) }

func (e *extreme) Merge(other Accumulator, _ *Store) { e.offer(&other.(*extreme).kept) }

func (e *extreme) offer(o *operand) (taken bool) {
	taken = !o.isNull() && (e.kept.isNull() || o.compare(&e.kept) == e.sign)
	if taken {
		e.kept = *o
	}
	return taken
}

func (e *extreme) AppendResult(dst []byte, _ *Store) ([]byte, error) { return e.kept.append(dst), nil }
