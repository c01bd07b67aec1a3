package aggregate

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{
		Name: "top", Takes: expr.AsOrdered, Options: []string{"by", "n", "ties"},
		New: func(o Options) Accumulator { return &top{n: o.N, ties: o.Ties} },
	})
}

// top keeps the n values with the greatest by, and with ties also those whose by equals that of the last.
// It is stored as [by, time, value, ...], greatest first.
type top struct {
	n       int
	ties    bool
	entries []ranked
	bytes   int
}

type ranked struct {
	by    operand
	time  int64
	value value.Value
}

// beats reports whether r goes before a value that arrived earlier.
func (r *ranked) beats(earlier *ranked) bool {
	return cmp.Or(r.by.compare(&earlier.by), cmp.Compare(earlier.time, r.time)) > 0
}

func (r *ranked) size() int { return r.by.written.Size() + integerBytes + r.value.Size() + len(",,") }

func (t *top) Load(stored value.Value) error {
	t.entries, t.bytes = t.entries[:0], 0
	var r ranked
	for i, element := range stored.Elements() {
		switch i % 3 {
		case 0:
			r.by = operandOf(element)
		case 1:
			r.time = Integer(element)
		default:
			r.value = element
			t.entries, t.bytes = append(t.entries, r), t.bytes+r.size()
		}
	}
	return nil
}

func (t *top) AppendStored(dst []byte) []byte {
	dst = append(dst, '[')
	for i := range t.entries {
		r := &t.entries[i]
		dst = append(r.by.append(separate(dst)), ',')
		dst = append(append(strconv.AppendInt(dst, r.time, 10), ','), r.value.JSON()...)
	}
	return append(dst, ']')
}

func (t *top) Try(in *Input) (Size, error) {
	size := t.bytes + (&ranked{by: in.operand, value: in.Value}).size()
	if len(t.entries) == 0 {
		return Size{size, size}, nil
	}
	return Size{size, size}, cmp.Or(in.operand.checkOrder(&t.entries[0].by), in.operand.checkOrder(&t.entries[len(t.entries)-1].by))
}

func (t *top) Add(in *Input, _ *Store) bool { return t.offer(&ranked{in.operand, in.Time, in.Value}) }

func (t *top) Merge(other Accumulator, _ *Store) {
	for i := range other.(*top).entries {
		if !t.offer(&other.(*top).entries[i]) {
			return
		}
	}
}

// offer reports whether the value is among the greatest.
func (t *top) offer(r *ranked) bool {
	if len(t.entries) >= t.n && !r.beats(&t.entries[t.n-1]) && !t.tiesWithLast(r) {
		return false
	}
	place := sort.Search(len(t.entries), func(i int) bool { return r.beats(&t.entries[i]) })
	t.entries, t.bytes = slices.Insert(t.entries, place, *r), t.bytes+r.size()
	for last := len(t.entries) - 1; last >= t.n && !t.tiesWithLast(&t.entries[last]); last-- {
		t.entries, t.bytes = t.entries[:last], t.bytes-t.entries[last].size()
	}
	return true
}

func (t *top) tiesWithLast(r *ranked) bool { return t.ties && r.by.compare(&t.entries[t.n-1].by) == 0 }

func (t *top) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	dst = append(dst, '[')
	for i := range t.entries {
		dst = append(separate(dst), t.entries[i].value.JSON()...)
	}
	return append(dst, ']'), nil
}
