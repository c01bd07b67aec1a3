package builtin

import (
	"math"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/internal/lang/numeral"
	"github.com/galestream/gale/topology/value"
)

// The functions in this file keep the digits where gojq would put a number through a 64-bit float
// that cannot hold it, such as an id or a time in nanoseconds.

// A float holds any number of floatDigits digits, and any integer up to floatInteger.
const floatDigits, floatInteger = 15, 1 << 53

// longDecimal returns the digits of a number that is exact and may be too long for a float.
func longDecimal(r *data.Run, v data.Value) (*apd.Decimal, bool) {
	if digits, ok := v.Digits(); ok {
		return longDigits(r, digits)
	}
	if n, ok := v.Int(); ok && n >= -floatInteger && n <= floatInteger || v.IsFloat() || v.Kind() != value.KindNumber {
		return nil, false
	}
	return longDigits(r, v.Big(r).String())
}

func longDigits(r *data.Run, text string) (*apd.Decimal, bool) {
	if len(text) <= floatDigits || !numeral.Is(text) {
		return nil, false
	} else if len(text) > 3*limits.Digits { // more than a product can have
		r.Abort(limits.ErrTooLong)
	}
	r.Spend(len(text))
	d, _, err := apd.NewFromString(text)
	return d, err == nil
}

func fromDecimal(d *apd.Decimal) data.Value { return data.Raw(value.Part{Text: d.Text('f')}) }

// rounding makes a function that rounds a long number in that mode, and any other with short.
func rounding(short func(float64) float64, mode apd.Rounder) Func0 {
	context := apd.BaseContext
	context.Rounding = mode
	return func(r *data.Run, in data.Value) data.Value {
		f, isNumber := in.Float(r)
		if !isNumber {
			return data.Refused
		}
		// A float is right for what is less than one, which apd rounds to zero in every mode.
		if d, long := longDecimal(r, in); long && d.NumDigits() > -int64(d.Exponent) {
			if _, err := context.RoundToIntegralValue(d, d); err != nil {
				return r.Fail(err)
			}
			return fromDecimal(d)
		}
		return data.Float(short(f))
	}
}

// longQuotient gives enough digits to be rounded rightly, if a is an integer that a float cannot hold.
func longQuotient(r *data.Run, a, b data.Value) data.Value {
	dividend, long := longDecimal(r, a)
	if !long || dividend.Exponent != 0 || dividend.Coeff.IsInt64() && dividend.Coeff.Int64() <= floatInteger {
		return dividing.Apply(r, a, b)
	}
	divisor, ok := decimalOf(r, b)
	if !ok || divisor.IsZero() {
		return dividing.Apply(r, a, b)
	}
	digits := dividend.NumDigits() + divisor.NumDigits() + max(-int64(divisor.Exponent), 0)
	if _, err := apd.BaseContext.WithPrecision(uint32(digits)).Quo(dividend, dividend, divisor); err != nil {
		return r.Fail(err)
	}
	dividend.Reduce(dividend)
	return fromDecimal(dividend)
}

// decimalOf returns any finite number as a decimal.
func decimalOf(r *data.Run, v data.Value) (*apd.Decimal, bool) {
	if d, long := longDecimal(r, v); long {
		return d, true
	}
	f, _ := v.Float(r)
	d, err := new(apd.Decimal).SetFloat64(f)
	return d, err == nil && d.Form == apd.Finite
}

var readingNumber = data.NewOriginal("tonumber")

func toNumber(r *data.Run, in data.Value) data.Value {
	text, _ := in.Text(r)
	if in.Kind() == value.KindNumber {
		return in
	} else if len(text) > limits.Digits {
		return r.Fail(limits.ErrTooLong)
	} else if d, long := longDigits(r, text); long {
		return fromDecimal(d)
	}
	switch {
	case numeral.Is(text) && !strings.HasSuffix(text, "."):
		return data.ParseNumber(r, text)
	case text == "" || strings.Trim(text, "0123456789+-.eE") != "":
		return data.Refused
	}
	return readingNumber.Apply(r, in)
}

// absolute is the exact absolute value of a number.
func absolute(r *data.Run, in data.Value) data.Value {
	if digits, ok := in.Digits(); ok {
		return data.Raw(value.Part{Text: strings.TrimPrefix(digits, "-")})
	}
	switch f, isNumber := in.Float(r); {
	case !isNumber:
		return data.Refused
	case math.Signbit(f):
		return Negate(r, in)
	}
	return in
}
