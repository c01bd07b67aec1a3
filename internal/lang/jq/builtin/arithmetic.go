package builtin

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

var (
	adding, subtracting      = data.NewOriginal(". + $a"), data.NewOriginal(". - $a")
	multiplying, dividing    = data.NewOriginal(". * $a"), data.NewOriginal(". / $a")
	takingModulo             = data.NewOriginal(". % $a")
	negating, takingPositive = data.NewOriginal("-."), data.NewOriginal("+.")

	errRepeat = fmt.Errorf("text times a number would be larger than %d MiB", limits.Length>>20)
)

// integers returns two parsed numbers, if both are integers of 64 bits.
func integers(a, b data.Value) (x, y int64, ok bool) {
	x, first := a.Int()
	y, second := b.Int()
	return x, y, first && second
}

func areNumbers(a, b data.Value) bool {
	return a.Kind() == value.KindNumber && b.Kind() == value.KindNumber
}

// floats returns two parsed numbers as floats, if either is one.
func floats(r *data.Run, a, b data.Value) (x, y float64, ok bool) {
	if !a.IsFloat() && !b.IsFloat() {
		return 0, 0, false
	}
	x, first := a.Float(r)
	y, second := b.Float(r)
	return x, y, first && second
}

// Add is +.
func Add(r *data.Run, a, b data.Value) data.Value {
	a, b = a.Parsed(r), b.Parsed(r)
	if x, y, ok := integers(a, b); ok && (x+y >= x) == (y >= 0) {
		return data.Int(x + y)
	} else if x, y, ok := floats(r, a, b); ok {
		return data.Float(x + y)
	}
	switch kind := a.Kind(); {
	case a.IsNull():
		return b
	case b.IsNull():
		return a
	case kind != b.Kind() || kind == value.KindBool:
		return r.Refuse(adding, a, b)
	case kind == value.KindNumber:
		return data.Big(new(big.Int).Add(a.Big(r), b.Big(r)))
	case kind == value.KindString:
		return addStrings(r, a, b)
	case kind == value.KindArray:
		return data.Concat(r, a.Elements(r), b.Elements(r))
	}
	return merge(r, a, b, false)
}

func addStrings(r *data.Run, a, b data.Value) data.Value {
	x, _ := a.Text(r)
	y, _ := b.Text(r)
	if x == "" {
		return b
	} else if y == "" {
		return a
	}
	sum, room := r.NewText(len(x) + len(y))
	copy(room[copy(room, x):], y)
	return sum
}

// merge is + on objects, or * if it is deep.
func merge(r *data.Run, a, b data.Value, deep bool) data.Value {
	left, right := a.Members(r), b.Members(r)
	if len(left) == 0 && !deep {
		return b
	} else if len(right) == 0 && !deep {
		return a
	}
	r.Descend(2)
	merged := r.NewMembers(len(left) + len(right))[:0]
	for _, m := range right {
		for len(left) > 0 && left[0].Name <= m.Name {
			if old := left[0]; old.Name != m.Name {
				merged = append(merged, old)
			} else if deep && old.Value.Kind() == value.KindObject && m.Value.Kind() == value.KindObject {
				m.Value = merge(r, old.Value, m.Value, true)
			}
			left = left[1:]
		}
		merged = append(merged, m)
	}
	r.Ascend(2)
	return data.Object(append(merged, left...))
}

// Subtract is -.
func Subtract(r *data.Run, a, b data.Value) data.Value {
	a, b = a.Parsed(r), b.Parsed(r)
	if x, y, ok := integers(a, b); ok && (x-y <= x) == (y >= 0) {
		return data.Int(x - y)
	} else if x, y, ok := floats(r, a, b); ok {
		return data.Float(x - y)
	} else if areNumbers(a, b) {
		return data.Big(new(big.Int).Sub(a.Big(r), b.Big(r)))
	} else if a.Kind() != value.KindArray || b.Kind() != value.KindArray {
		return r.Refuse(subtracting, a, b)
	}
	unwanted, mark := b.Elements(r), r.Mark()
	for _, element := range a.Elements(r) {
		r.Spend(len(unwanted))
		if !slices.ContainsFunc(unwanted, func(other data.Value) bool { return data.Compare(r, element, other) == 0 }) {
			r.Push(element)
		}
	}
	return data.Array(r.Collect(mark))
}

// Multiply is *, for operands of which neither is a string in the query. It refuses to repeat a
// number that is text.
func Multiply(r *data.Run, a, b data.Value) data.Value {
	if resemblesNumber(r, a) || resemblesNumber(r, b) {
		return r.Fail(errRepeatsNumber)
	}
	return MultiplyAny(r, a, b)
}

// MultiplyAny is * as in "0" * 3.
func MultiplyAny(r *data.Run, a, b data.Value) data.Value {
	a, b = a.Parsed(r), b.Parsed(r)
	if x, y, ok := integers(a, b); ok && bits.Len64(uint64(max(x, -x)))+bits.Len64(uint64(max(y, -y))) < 64 {
		return data.Int(x * y)
	} else if x, y, ok := floats(r, a, b); ok {
		return data.Float(x * y)
	}
	switch first, second := a.Kind(), b.Kind(); {
	case areNumbers(a, b):
		return multiplyLong(r, a.Big(r), b.Big(r))
	case first == value.KindObject && second == value.KindObject:
		return merge(r, a, b, true)
	case first == value.KindString && second == value.KindNumber:
		return repeat(r, a, b)
	case first == value.KindNumber && second == value.KindString:
		return repeat(r, b, a)
	}
	return r.Refuse(multiplying, a, b)
}

func multiplyLong(r *data.Run, x, y *big.Int) data.Value {
	if max(x.BitLen(), y.BitLen()) > limits.Digits*10/3 { // a digit is less than 10/3 bits
		return r.Fail(limits.ErrTooLong)
	}
	product := new(big.Int).Mul(x, y)
	if product.IsInt64() {
		return data.Int(product.Int64())
	}
	return data.Big(product)
}

func repeat(r *data.Run, s, number data.Value) data.Value {
	text, _ := s.Text(r)
	times, _ := number.Float(r)
	if float64(len(text))*times > limits.Length {
		return r.Fail(errRepeat)
	} else if times < 0 || math.IsNaN(times) {
		return data.Null
	}
	n := int(min(times, limits.Length))
	r.SpendBytes(n * len(text))
	return data.String(strings.Repeat(text, n))
}

// Divide is /.
func Divide(r *data.Run, a, b data.Value) data.Value {
	left, right := a.Parsed(r), b.Parsed(r)
	x, _ := left.Float(r)
	y, _ := right.Float(r)
	switch {
	case areNumbers(a, b) && y != 0 && math.Abs(x) < floatInteger && math.Abs(y) < floatInteger:
		quotient := x / y
		if i, j, ok := integers(left, right); ok && int64(quotient)*j == i {
			return data.Int(int64(quotient)) // so that arithmetic on it stays exact
		}
		return data.Float(quotient)
	case areNumbers(a, b) && y != 0:
		return longQuotient(r, a, b)
	case a.Kind() != value.KindString || b.Kind() != value.KindString:
		return r.Refuse(dividing, a, b)
	case resemblesNumber(r, a) && resemblesNumber(r, b):
		return r.Fail(errSplitsNumber)
	}
	return split(r, a, b)
}

// Modulo is %.
func Modulo(r *data.Run, a, b data.Value) data.Value {
	a, b = a.Parsed(r), b.Parsed(r)
	x, y, small := integers(a, b)
	if f, g, ok := floats(r, a, b); ok {
		if math.IsNaN(f) || math.IsNaN(g) {
			return data.Float(math.NaN())
		}
		x, y, small = int64(data.Truncate(f)), int64(data.Truncate(g)), true
	}
	switch {
	case small && y != 0:
		return data.Int(x % y)
	case !small && areNumbers(a, b) && b.Big(r).Sign() != 0:
		return data.Big(new(big.Int).Rem(a.Big(r), b.Big(r)))
	}
	return r.Refuse(takingModulo, a, b)
}

// Negate is the sign -. It keeps the digits of a number that has not been parsed.
func Negate(r *data.Run, in data.Value) data.Value {
	if digits, ok := in.Digits(); ok {
		if positive, negative := strings.CutPrefix(digits, "-"); negative {
			return data.Raw(value.Part{Text: positive})
		}
		return data.Raw(value.Part{Text: "-" + digits})
	}
	if n, ok := in.Int(); ok && n != math.MinInt64 {
		return data.Int(-n)
	}
	switch f, isNumber := in.Float(r); {
	case !isNumber:
		return r.Refuse(negating, in)
	case in.IsFloat():
		return data.Float(-f)
	}
	return data.Big(new(big.Int).Neg(in.Big(r)))
}

// Plus is the sign +.
func Plus(r *data.Run, in data.Value) data.Value {
	if in.Kind() != value.KindNumber {
		return r.Refuse(takingPositive, in)
	}
	return in
}

// Default is the operator within //=.
func Default(_ *data.Run, a, b data.Value) data.Value {
	if a.Truthy() {
		return a
	}
	return b
}
