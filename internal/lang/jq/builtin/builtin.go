// Package builtin has jq's operators, and those of its functions whose arguments are values.
//
// gojq defines what each of them means. Each is written here for the operands on which it succeeds,
// and gives [data.Refused] for others, so that the error is gojq's own. The exception is where jq would
// give a wrong answer in silence: "20" > 500 is true, and "19.90" * 2 is "19.9019.90". In a stream nobody
// sees such an answer, so those fail; see strict.go. A rare function is left to gojq altogether.
package builtin

import (
	"strings"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

// The shapes of a function, by the number of its arguments. An operator is a Func1 of its left side.
type (
	Func0 = func(r *data.Run, in data.Value) data.Value
	Func1 = func(r *data.Run, in, arg data.Value) data.Value
	FuncN = func(r *data.Run, in data.Value, args []data.Value) data.Value
)

// Func is a function of at most one result. One of its three shapes is set.
type Func struct {
	Of0 Func0
	Of1 Func1
	OfN FuncN
	// Original words the error when the function gives [data.Refused].
	Original *data.Original
}

// Lookup returns a function for one place in a query, where it may remember its last arguments.
func Lookup(name string, arity int) (Func, bool) {
	if arity > 3 {
		return Func{}, false
	}
	f := Func{Original: data.NewOriginal(name + []string{"", "($a)", "($a; $b)", "($a; $b; $c)"}[arity])}
	switch {
	case arity == 0 && withoutArguments[name] != nil:
		f.Of0 = withoutArguments[name]
	case arity == 1 && withOneArgument[name] != nil:
		f.Of1 = withOneArgument[name]
	case arity == 1 && name == "strftime":
		f.Of1 = strftime()
	case arity == 1 && name == "format":
		f.Of1 = format(f.Original)
	case arity == 2 && withTwoArguments[name] != nil:
		f.OfN = withTwoArguments[name]
	case arity == 2 && name == "formatTime":
		f.OfN = formatTime()
	case arity == 2 && searches[name] != nil:
		f.OfN, f.Original = searching(name)
	case !strings.HasPrefix(name, "_") && f.Original.Exists():
		f.OfN = func(r *data.Run, in data.Value, args []data.Value) data.Value {
			return f.Original.Apply(r, in, args...)
		}
	default:
		return Func{}, false
	}
	return f, true
}

var typeNames = func() (names [value.KindObject + 1]data.Value) {
	for kind := range names {
		names[kind] = data.String(value.Kind(kind).String())
	}
	return names
}()

// The functions whose names begin with _ are for the compiler's prelude.
var (
	withoutArguments = map[string]Func0{
		"error": (*data.Run).Throw,
		"not":   func(_ *data.Run, in data.Value) data.Value { return data.Bool(!in.Truthy()) },
		"type":  func(_ *data.Run, in data.Value) data.Value { return typeNames[in.Kind()] },

		"length": length, "keys": keys, "to_entries": toEntries, "from_entries": fromEntries,
		"add": addAll, "reverse": reverse, "transpose": transpose, "flatten": flattenAll,
		"sort": sortAll, "unique": unique, "min": least, "max": greatest,
		"_opened": opened, "_only": only, "_is_global": isGlobal,

		"tostring": ToString, "tojson": toJSON, "fromjson": fromJSON, "tonumber": toNumber, "toboolean": toBoolean,
		"utf8bytelength": byteLength, "explode": explode, "implode": implode,
		"ascii_downcase": shiftCase('A', 'a'), "ascii_upcase": shiftCase('a', 'A'),
		"trim": trimming(strings.TrimFunc), "ltrim": trimming(strings.TrimLeftFunc), "rtrim": trimming(strings.TrimRightFunc),

		"now": now, "gmtime": gmtime, "mktime": mktime, "fromdate": fromDate,
	}
	withOneArgument = map[string]Func1{
		"error": func(r *data.Run, _, thrown data.Value) data.Value { return r.Throw(thrown) },

		"has": has, "contains": contains, "flatten": flatten, "delpaths": data.Delete,
		"indices": indices, "index": firstIndex, "rindex": lastIndex,
		"_sort_by": sortBy, "_group_by": groupBy, "_unique_by": uniqueBy, "_min_by": leastBy, "_max_by": greatestBy,

		"startswith": startsWith, "endswith": endsWith, "split": split, "join": join,
		"ltrimstr": cutting(strings.TrimPrefix), "rtrimstr": cutting(strings.TrimSuffix),
		"trimstr": cutting(func(s, end string) string { return strings.TrimSuffix(strings.TrimPrefix(s, end), end) }),

		"strptime": strptime,
	}
	withTwoArguments = map[string]FuncN{"setpath": setPath, "_splice": splice, "parseTime": parseTime}
)
