package syntax

import (
	"slices"

	"github.com/itchyny/gojq"
)

// OnElements is the functions whose argument sees each element of their input.
var OnElements = []string{"map/1", "sort_by/1", "group_by/1", "unique_by/1", "min_by/1", "max_by/1", "any/1", "all/1", "INDEX/1"}

func (f *flow) call(call *gojq.Func, in holds, env *names) holds {
	s := env.find(call.Name, len(call.Args))
	if s == nil {
		return f.builtin(call, in, env)
	}
	f.learn(&s.in, in)
	for i, arg := range call.Args {
		name := s.def.Args[i]
		parameter := f.symbol(s.def, name)
		if name[0] == '$' {
			f.learn(&parameter.out, f.query(arg, in&^asPath, env))
		} else {
			f.learn(&parameter.out, f.query(arg, parameter.in, env))
		}
	}
	return s.out
}

// builtin follows a function of jq's own. Unless it is named here, its arguments
// see its input, and its result is something else.
func (f *flow) builtin(call *gojq.Func, in holds, env *names) holds {
	plain := in &^ asPath
	arg := func(i int, in holds) holds { return f.query(call.Args[i], in, env) }
	out := another
	signature := SignatureOf(call)
	if slices.Contains(OnElements, signature) {
		plain = another
	}
	switch signature {
	case "empty/0", "error/0", "error/1":
		out = 0
	case "select/1", "values/0", "objects/0", "iterables/0", "setpath/2", "delpaths/1":
		out = in
	case "first/1", "last/1":
		return arg(0, in)
	case "limit/2", "skip/2", "nth/2":
		arg(0, plain)
		return arg(1, in)
	case "del/1", "pick/1":
		arg(0, in|asPath)
		return in
	case "path/1":
		arg(0, in|asPath)
		return another
	case "map_values/1", "with_entries/1":
		arg(0, another)
		return in
	case "paths/1", "truncate_stream/1":
		plain = another
	case "any/2", "all/2", "INDEX/2":
		arg(1, arg(0, plain))
		return another
	case "recurse/0", "recurse/1", "recurse/2", "walk/1", "while/2", "until/2", "repeat/1":
		plain, out = plain|another, plain|another
	}
	for i := range call.Args {
		replacement := i == 1 && (call.Name == "sub" || call.Name == "gsub")
		if replacement || call.Name == "JOIN" && i >= min(len(call.Args)-1, 2) {
			arg(i, another)
		} else {
			arg(i, plain)
		}
	}
	return out
}
