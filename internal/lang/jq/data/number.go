package data

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// Parsed returns a number that is still text as an integer or a float, and anything else as it is.
func (v Value) Parsed(r *Run) Value {
	if v.form() != formRawNumber {
		return v
	}
	return ParseNumber(r, v.text())
}

// ParseNumber reads a number that is known to be well formed. One without a fraction or an exponent
// is an integer, whatever its size.
func ParseNumber(r *Run, text string) Value {
	const intDigits, floatDigits = 18, 15 // that an int64 and a float64 always hold
	digits, sign := text, int64(1)
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	if len(digits) > intDigits {
		return parseLong(r, text)
	}
	n, point := int64(0), -1
	for i := range len(digits) {
		if digit := digits[i] - '0'; digit <= 9 {
			n = 10*n + int64(digit)
		} else if digits[i] == '.' && len(digits) <= floatDigits+1 {
			point = i
		} else {
			return parseLong(r, text)
		}
	}
	if point < 0 {
		return Int(sign * n)
	}
	// Both operands are exact, so their quotient is the nearest float.
	return Float(float64(sign) * float64(n) / math.Pow10(len(digits)-1-point))
}

// ShortNumber returns v parsed, if it is a number that is so short that computing with it needs no [Run].
func (v Value) ShortNumber() (Value, bool) {
	const mostBytes = 16
	if v.form() != formRawNumber {
		return v, v.form() == formInt || v.form() == formFloat
	}
	text := v.text()
	for i := range len(text) {
		if i == mostBytes || text[i] > '9' { // an exponent
			return v, false
		}
	}
	return ParseNumber(nil, text), true
}

func parseLong(r *Run, text string) Value {
	if len(text) > limits.Digits {
		r.Abort(limits.ErrTooLong)
	}
	r.Spend(len(text) / 4)
	return Literal(text)
}

// Literal is [ParseNumber] without its limit, for a number in a query.
func Literal(text string) Value {
	if strings.ContainsAny(text, ".eE") {
		f, _ := strconv.ParseFloat(text, 64) // an infinity if it is out of range
		return Float(f)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n)
	}
	n, _ := new(big.Int).SetString(text, 10)
	return Big(n)
}

// Int returns a parsed number that is held in 64 bits as an integer.
func (v Value) Int() (int64, bool) { return v.n, v.form() == formInt }

// IsFloat reports whether a parsed number is held as a float.
func (v Value) IsFloat() bool { return v.form() == formFloat }

// Digits returns the text of a number that has not been parsed.
func (v Value) Digits() (string, bool) {
	if v.form() != formRawNumber {
		return "", false
	}
	return v.text(), true
}

// Big returns a parsed number that is not a float. The caller must not change it.
func (v Value) Big(r *Run) *big.Int {
	if v.form() == formInt {
		return big.NewInt(v.n)
	}
	n := (*big.Int)(v.p)
	r.Spend(len(n.Bits()))
	return n
}

// Float returns the float that is nearest to a number, and false for any other kind.
func (v Value) Float(r *Run) (float64, bool) {
	switch v = v.Parsed(r); v.form() {
	case formInt:
		return float64(v.n), true
	case formFloat:
		return v.float(), true
	case formBig:
		f, _ := v.Big(r).Float64()
		return f, true
	}
	return 0, false
}

// Whole returns a number without its fraction, and false for any other kind. One that is out
// of range becomes the nearest int, and NaN the least.
func (v Value) Whole(r *Run) (int, bool) {
	if v = v.Parsed(r); v.form() == formInt {
		return int(v.n), true
	}
	f, _ := v.Float(r)
	return Truncate(f), v.Kind() == value.KindNumber
}

// Truncate is [Value.Whole] for a float.
func Truncate(f float64) int {
	switch {
	case f >= math.MaxInt:
		return math.MaxInt
	case f >= math.MinInt:
		return int(f)
	}
	return math.MinInt
}

// AppendScalar appends null, a boolean or a number as JSON. As in jq, NaN is written as null, and an
// infinity as the largest float.
func AppendScalar(r *Run, dst []byte, v Value) []byte {
	switch v.form() {
	case formFalse, formTrue:
		return strconv.AppendBool(dst, v.Truthy())
	case formInt:
		return strconv.AppendInt(dst, v.n, 10)
	case formBig:
		return v.Big(r).Append(dst, 10)
	case formRawNumber:
		return append(dst, v.text()...)
	case formFloat:
		if f := v.float(); !math.IsNaN(f) {
			return appendFloat(dst, f)
		}
	}
	return append(dst, "null"...)
}

func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case size >= 1 && size < 1e15 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, math.Copysign(min(math.Abs(f), math.MaxFloat64), f), 'e', -1, 64)
	if last := len(dst) - 1; string(dst[last-3:last]) == "e-0" {
		dst = append(dst[:last-1], dst[last])
	}
	return dst
}
