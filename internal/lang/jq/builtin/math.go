package builtin

import (
	"maps"
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/galestream/gale/internal/lang/jq/data"
)

func init() {
	maps.Copy(withoutArguments, map[string]Func0{
		"floor": rounding(math.Floor, apd.RoundFloor), "ceil": rounding(math.Ceil, apd.RoundCeiling),
		"trunc": rounding(math.Trunc, apd.RoundDown), "round": rounding(math.Round, apd.RoundHalfUp),
		"rint": rounding(math.RoundToEven, apd.RoundHalfEven), "fabs": absolute, "abs": abs,
		"isnan":      ofKind(math.IsNaN),
		"isinfinite": ofKind(func(f float64) bool { return math.IsInf(f, 0) }),
		"isfinite":   ofKind(func(f float64) bool { return !math.IsInf(f, 0) }),
		"infinite":   func(*data.Run, data.Value) data.Value { return data.Float(math.Inf(1)) },
		"nan":        func(*data.Run, data.Value) data.Value { return data.Float(math.NaN()) },
	})
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "exp2": math.Exp2, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan, "tanh": math.Tanh,
	} {
		withoutArguments[name] = func(r *data.Run, in data.Value) data.Value {
			if x, ok := in.Float(r); ok {
				return data.Float(f(x))
			}
			return data.Refused
		}
	}
	for name, f := range map[string]func(x, y float64) float64{"pow": math.Pow, "atan2": math.Atan2, "hypot": math.Hypot, "fmod": math.Mod} {
		withTwoArguments[name] = func(r *data.Run, _ data.Value, args []data.Value) data.Value {
			x, first := args[0].Float(r)
			y, second := args[1].Float(r)
			if !first || !second {
				return data.Refused
			}
			return data.Float(f(x, y))
		}
	}
}

// ofKind makes a test that is false for what is not a number.
func ofKind(test func(float64) bool) Func0 {
	return func(r *data.Run, in data.Value) data.Value {
		f, isNumber := in.Float(r)
		return data.Bool(isNumber && test(f))
	}
}

var isLess = Ordering(Less)

func abs(r *data.Run, in data.Value) data.Value {
	if negative := isLess(r, in, data.Int(0)); negative.Absent() {
		return negative
	} else if negative.Truthy() {
		return Negate(r, in)
	}
	return in
}
