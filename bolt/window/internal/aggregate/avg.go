package aggregate

import (
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

var _ = define(Function{Name: "avg", Takes: expr.AsNumber, New: func(Options) Accumulator { return new(mean) }})

// meanDigits is how many more significant digits a mean may have than its sum.
const meanDigits = 20

// mean is stored as [sum, count], or as null while it is empty.
type mean struct {
	total operand
	n     int64
}

func (m *mean) Load(stored value.Value) error {
	var total, n value.Value
	Unpack(stored, &total, &n)
	*m = mean{operandOf(total), Integer(n)}
	return nil
}

func (m *mean) AppendStored(dst []byte) []byte {
	if m.n == 0 {
		return append(dst, "null"...)
	}
	dst = append(m.total.append(append(dst, '[')), ',')
	return append(strconv.AppendInt(dst, m.n, 10), ']')
}

func (*mean) Try(*Input) (Size, error) { return Size{numberBytes, numberBytes}, nil }

func (m *mean) Add(in *Input, _ *Store) {
	m.total.add(&in.operand)
	m.n++
}

func (m *mean) Merge(other Accumulator, _ *Store) {
	m.total.add(&other.(*mean).total)
	m.n += other.(*mean).n
}

func (m *mean) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	if m.n == 0 {
		return append(dst, "null"...), nil
	}
	var d apd.Decimal
	d.Reduce(m.total.decimal())
	_, err := apd.BaseContext.WithPrecision(uint32(d.NumDigits())+meanDigits).Quo(&d, &d, apd.New(m.n, 0))
	d.Reduce(&d)
	return appendDecimal(dst, &d), err
}
