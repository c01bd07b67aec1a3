package aggregate

import (
	"strconv"

	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "first", New: func(Options) Accumulator { return &edge{} }})
	define(Function{Name: "last", New: func(Options) Accumulator { return &edge{last: true} }})
}

// edge keeps the first value by time, or the last. It is stored as [time, value], or as null while it is empty.
type edge struct {
	last bool
	time int64
	kept value.Value
}

func (e *edge) Load(stored value.Value) error {
	var time value.Value
	Unpack(stored, &time, &e.kept)
	e.time = Integer(time)
	return nil
}

func (e *edge) AppendStored(dst []byte) []byte {
	if e.kept.IsNull() {
		return append(dst, "null"...)
	}
	dst = append(strconv.AppendInt(append(dst, '['), e.time, 10), ',')
	return append(append(dst, e.kept.JSON()...), ']')
}

func (e *edge) Try(in *Input) (Size, error) {
	size := max(e.kept.Size(), in.Value.Size())
	return Size{size + integerBytes + len("[]"), size}, nil
}

func (e *edge) Add(in *Input, _ *Store) bool {
	before := e.kept
	e.offer(in.Time, in.Value)
	return e.kept.JSON() != before.JSON()
}

func (e *edge) Merge(other Accumulator, _ *Store) { e.offer(other.(*edge).time, other.(*edge).kept) }

func (e *edge) offer(time int64, v value.Value) {
	isLater := time >= e.time
	if !v.IsNull() && (e.kept.IsNull() || isLater == e.last) {
		e.time, e.kept = time, v
	}
}

func (e *edge) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	return append(dst, e.kept.JSON()...), nil
}
