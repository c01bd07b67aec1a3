package aggregate

import (
	"bytes"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "avg", Takes: expr.AsNumber, New: func(Options) Accumulator { return new(mean) }})
}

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

func (m *mean) Add(in *Input, _ *Store) bool {
	m.total.add(&in.operand)
	m.n++
	return true
}

func (m *mean) Merge(other Accumulator, _ *Store) {
	m.total.add(&other.(*mean).total)
	m.n += other.(*mean).n
}

func (m *mean) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	if m.n == 0 {
		return append(dst, "null"...), nil
	}
	if m.total.short && m.total.units != 0 && m.n < mostUnits/10 {
		return appendShortMean(dst, m.total.units, int(m.total.scale), m.n), nil
	}
	return appendMean(dst, m.total.decimal(), m.n)
}

func appendMean(dst []byte, sum *apd.Decimal, n int64) ([]byte, error) {
	var d apd.Decimal
	d.Reduce(sum)
	_, err := apd.BaseContext.WithPrecision(uint32(d.NumDigits())+meanDigits).Quo(&d, &d, apd.New(n, 0))
	d.Reduce(&d)
	return appendDecimal(dst, &d), err
}

// appendShortMean is appendMean by long division, which is several times quicker. The sum is not zero.
func appendShortMean(dst []byte, units int64, scale int, n int64) []byte {
	if units < 0 {
		dst, units = append(dst, '-'), -units
	}
	var buffer [96]byte
	precision := len(bytes.TrimRight(strconv.AppendInt(buffer[:0], units, 10), "0")) + meanDigits
	// The zeros in front leave room for the point and for a carry.
	digits := strconv.AppendInt(append(buffer[:0], "0000000000000000000"[:scale+1]...), units/n, 10)
	point, significant, rest := len(digits)-scale, len(bytes.TrimLeft(digits, "0")), units%n
	for ; rest != 0 && significant < precision; rest = rest * 10 % n {
		digit := byte(rest * 10 / n)
		digits = append(digits, '0'+digit)
		if significant > 0 || digit > 0 {
			significant++
		}
	}
	for i, carry := len(digits)-1, 2*rest >= n; carry; i-- {
		carry = digits[i] == '9'
		digits[i] = '0' + (digits[i]-'0'+1)%10
	}
	dst = append(append(dst, bytes.TrimLeft(digits[:point-1], "0")...), digits[point-1])
	if fraction := bytes.TrimRight(digits[point:], "0"); len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst
}
