package jq

import (
	_ "embed"
	"slices"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/syntax"
)

// call compiles a use of a name. That is the query's own, or one of the forms below, or a
// definition in the prelude, or a function of package builtin.
func (c *compiler) call(s scope, name string, args []*node) *node {
	if own := s.find(name, len(args)); own != nil && own.function != nil {
		return c.callFunction(s, own.function, args)
	} else if own != nil {
		return s.use(own.reference)
	}
	signature := syntax.Signature(name, len(args))
	switch {
	case slices.Contains(outside, name):
		return c.failf("%s is not available: a query sees only its tuple, and gives only results", name)
	case name[0] == '$':
		return c.failf("variable not defined: %s", name)
	case name[0] == '_' && !s.inPrelude:
		return c.failf("function not defined: %s", signature)
	}
	if n := form(signature, args); n != nil {
		return n
	} else if def := prelude()[signature]; def != nil {
		return c.inline(s, scope{inPrelude: true}, def, args)
	} else if f, ok := builtin.Lookup(name, len(args)); ok {
		n := apply(f, args)
		n.varies, n.textTest = n.varies || name == "now", textTest(signature, args)
		return n
	} else if len(args) == 0 {
		return c.failf("function not defined: %s; a field begins with a dot, as in .%s, and text takes double quotes", signature, name)
	}
	return c.failf("function not defined: %s", signature)
}

// A query has no way out of the process, so these would fail or come up empty. Refusing them says why.
var outside = []string{
	"$ENV", "env", "input", "inputs", "input_filename", "input_line_number",
	"debug", "stderr", "halt", "halt_error", "modulemeta",
}

// form compiles the functions that run their arguments as code, or that keep a path. It returns nil for others.
func form(signature string, args []*node) *node {
	switch signature {
	case "empty/0":
		return nothing
	case "recurse/0":
		return descend
	case "path/1":
		return paths(args[0])
	case "getpath/1":
		return getPath(args[0])
	case "first/1":
		return firstOf(args[0])
	case "last/1":
		return lastOf(args[0])
	case "range/3":
		return numbers(args)
	case "_any/1":
		return anyOf(args[0])
	case "_limit/2", "_skip/2":
		return counted(args[0], args[1], signature == "_limit/2")
	case "_as_many_as/1": // .[], for an array with as many elements as the argument has results, or one
		if args[0].one == nil {
			return iterate
		}
		only, _ := builtin.Lookup("_only", 0)
		return apply(only, nil)
	}
	return nil
}

//go:embed prelude.jq
var preludeSource string

// prelude returns the definitions in prelude.jq by their signatures.
var prelude = sync.OnceValue(func() map[string]*gojq.FuncDef {
	tree, err := gojq.Parse(preludeSource)
	if err != nil {
		panic(err)
	}
	defs := map[string]*gojq.FuncDef{}
	for _, def := range tree.FuncDefs {
		defs[syntax.Signature(def.Name, len(def.Args))] = def
	}
	return defs
})
