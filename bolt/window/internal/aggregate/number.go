package aggregate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

const (
	// mostDigits bounds a number's length and its exponent, and so the length of an exact sum.
	mostDigits = 1000
	// numberBytes is more than any sum or mean takes.
	numberBytes = 6 * mostDigits
	// mostUnits is the bound within which two numbers can be added without overflow.
	mostUnits = 1e18
)

var errAbsurd = fmt.Errorf("the number is beyond what is computed exactly: at most %d characters, with an exponent from -%[1]d to %[1]d", mostDigits)

// operand is an exact decimal number, or a string that is to be ordered. The zero operand is null.
type operand struct {
	// written is how a tuple spelt it, and null for a sum.
	written value.Value
	// If short is set, the number is units × 10^-scale. Most numbers are short.
	short bool
	scale int32
	units int64
	// long is a sum that is not short. It is never changed, so operands may share it.
	long *apd.Decimal
}

func operandOf(v value.Value) operand {
	text, negative := strings.CutPrefix(v.JSON(), "-")
	o := operand{written: v}
	if len(text) > 18 {
		return o
	}
	var units int64
	for i := range len(text) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			units = units*10 + int64(c-'0')
		case c == '.':
			o.scale = int32(len(text) - i - 1)
		default:
			return operand{written: v}
		}
	}
	if negative {
		units = -units
	}
	o.short, o.units = true, units
	return o
}

func (o *operand) isNull() bool { return !o.short && o.long == nil && o.written.IsNull() }

func (o *operand) isText() bool { return !o.short && o.written.Kind() == value.KindString }

// checkRange refuses a number whose exact sums would be huge.
func (o *operand) checkRange() error {
	if o.short || o.isText() {
		return nil
	}
	text := o.written.JSON()
	if len(text) > mostDigits {
		return errAbsurd
	}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.Atoi(text[e+1:])
		if err != nil || exponent < -mostDigits || exponent > mostDigits {
			return errAbsurd
		}
	}
	return nil
}

// decimal returns a number in a form that the caller must not change.
func (o *operand) decimal() *apd.Decimal {
	switch {
	case o.short:
		return apd.New(o.units, -o.scale)
	case o.long != nil:
		return o.long
	}
	d := new(apd.Decimal)
	_, _, _ = d.SetString(o.written.JSON()) // any JSON number that is in range can be read
	return d
}

// aligned returns two short numbers in units of one scale, if both fit.
func aligned(a, b *operand) (x, y int64, scale int32, ok bool) {
	if !a.short || !b.short {
		return 0, 0, 0, false
	}
	scale = max(a.scale, b.scale)
	x, xFits := a.unitsAt(scale)
	y, yFits := b.unitsAt(scale)
	return x, y, scale, xFits && yFits
}

func (o *operand) unitsAt(scale int32) (units int64, fits bool) {
	units = o.units
	for range scale - o.scale {
		if max(units, -units) > mostUnits/10 {
			return 0, false
		}
		units *= 10
	}
	return units, max(units, -units) <= mostUnits
}

// add adds a number exactly. Null adds nothing.
func (o *operand) add(other *operand) {
	switch x, y, scale, ok := aligned(o, other); {
	case ok:
		*o = operand{short: true, units: x + y, scale: scale}
	case o.isNull():
		*o = *other
	case !other.isNull():
		sum := new(apd.Decimal)
		_, _ = apd.BaseContext.Add(sum, o.decimal(), other.decimal()) // numbers in range cannot overflow
		*o = operand{long: sum}
	}
}

func (o *operand) append(dst []byte) []byte {
	switch {
	case !o.written.IsNull() || o.isNull():
		return append(dst, o.written.JSON()...)
	case o.short && o.scale == 0:
		return strconv.AppendInt(dst, o.units, 10)
	}
	return appendDecimal(dst, o.decimal())
}

func appendDecimal(dst []byte, d *apd.Decimal) []byte {
	if d.IsZero() { // 0e3 would be written 0000, which is not JSON
		d = apd.New(0, min(d.Exponent, 0))
	}
	return d.Append(dst, 'f')
}

// compare orders numbers exactly, and puts them before strings. Neither operand is null.
func (o *operand) compare(other *operand) int {
	switch x, y, _, ok := aligned(o, other); {
	case ok:
		return cmp.Compare(x, y)
	case o.isText() && other.isText():
		return strings.Compare(o.written.Plain(), other.written.Plain())
	case o.isText():
		return +1
	case other.isText():
		return -1
	}
	return o.decimal().Cmp(other.decimal())
}

// checkOrder refuses what a query would refuse to compare. Null goes with anything.
func (o *operand) checkOrder(other *operand) error {
	if !o.isText() && !other.isText() || o.isNull() || other.isNull() {
		return nil
	}
	return expr.CheckOrder(o.written, other.written)
}
