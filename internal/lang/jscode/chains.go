package jscode

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja/ast"
)

// Chain is a run of members that code writes out, such as row.items[0].sku. A
// method that is called is no part of it.
type Chain struct {
	// Root is "row" or "context", whatever the code calls it.
	Root    string
	Members []string
	// Line counts from 1 in the code.
	Line int
}

// ExpressionChains returns the chains from row and context in an expression that compiles.
func ExpressionChains(source string) []Chain {
	return chains("(function (row, context) { return ("+strings.TrimRight(source, "; \t\r\n")+"\n) })", "row", "context")
}

// ScriptChains returns the chains from the context in a script that compiles. That
// is the last parameter of processRow, process and tick, and any other outermost
// function's parameter named context.
func ScriptChains(source string) []Chain { return chains(source, "context") }

// ScriptRowChains is [ScriptChains] with those from the row of processRow too.
func ScriptRowChains(source string) []Chain { return chains(source, "context", ProcessRow) }

// Callees returns the names that a script writes out in bolt.withName(...), and whether
// it also gives any other thing to a withName.
func Callees(source string) (names []string, computed bool) {
	tree, err := parse("", source)
	if err != nil {
		return nil, false
	}
	inspect(tree.Body, func(node any) bool {
		call, ok := node.(*ast.CallExpression)
		if !ok || len(call.ArgumentList) == 0 {
			return true
		}
		if first, members := unchain(call.Callee); first != nil && len(members) > 0 && members[len(members)-1] == "withName" {
			name, written := literalText(call.ArgumentList[0])
			if written && len(members) == 1 && nameOf(first) == "bolt" {
				names = append(names, name)
			} else {
				computed = true
			}
		}
		return true
	})
	return names, computed
}

func literalText(e ast.Expression) (string, bool) {
	switch e := e.(type) {
	case *ast.StringLiteral:
		return e.Value.String(), true
	case *ast.TemplateLiteral:
		if e.Tag == nil && len(e.Elements) == 1 {
			return e.Elements[0].Parsed.String(), true
		}
	}
	return "", false
}

// contextAt is the place of the context among the parameters of a script's functions.
var contextAt = map[string]int{ProcessRow: 2, Process: 1, Tick: 0, OnTimer: 1}

type chainFinder struct {
	tree  *ast.Program
	found []Chain
}

func chains(source string, roots ...string) []Chain {
	tree, err := parse("", source)
	if err != nil {
		return nil
	}
	f := chainFinder{tree: tree}
	outermost(tree, func(name string, parameters *ast.ParameterList, body any) {
		live := map[string]string{}
		for i, parameter := range parameters.List {
			own := nameOf(parameter.Target)
			if at, entry := contextAt[name]; entry && at == i {
				live[own] = "context"
			} else if name == ProcessRow && i == 1 && slices.Contains(roots, ProcessRow) {
				live[own] = "row"
			} else if slices.Contains(roots, own) {
				live[own] = own
			}
		}
		f.search(body, without(live, body))
	})
	return f.found
}

// outermost visits the functions that are in no other, each with the name that it is given.
func outermost(tree *ast.Program, visit func(name string, parameters *ast.ParameterList, body any)) {
	names := map[any]string{} // of the functions that a variable is set to
	inspect(tree.Body, func(node any) bool {
		switch node := node.(type) {
		case *ast.Binding:
			names[node.Initializer] = nameOf(node.Target)
		case *ast.AssignExpression:
			names[node.Right] = globalName(node.Left)
		}
		name, parameters, body := function(node)
		if parameters != nil {
			visit(cmp.Or(names[node], name), parameters, body)
		}
		return parameters == nil
	})
}

// globalName returns the name in x, globalThis.x or this.x, and otherwise "".
func globalName(target ast.Expression) string {
	if dot, ok := target.(*ast.DotExpression); ok {
		if _, this := dot.Left.(*ast.ThisExpression); this || nameOf(dot.Left) == "globalThis" {
			return dot.Identifier.Name.String()
		}
	}
	return nameOf(target)
}

// search finds the chains whose first name is in live, which gives their root.
func (f *chainFinder) search(code any, live map[string]string) {
	methods := map[any]bool{}
	inspect(code, func(node any) bool {
		if _, parameters, body := function(node); parameters != nil {
			f.search(body, without(without(live, parameters), body))
			return false
		}
		if call, ok := node.(*ast.CallExpression); ok {
			methods[unwrap(call.Callee)] = true
		}
		e, ok := node.(ast.Expression)
		if !ok || methods[unwrap(e)] {
			return true
		}
		first, members := unchain(e)
		if first == nil || live[first.Name.String()] == "" {
			return true
		}
		line := f.tree.File.Position(int(first.Idx) - f.tree.File.Base()).Line
		f.found = append(f.found, Chain{live[first.Name.String()], members, line})
		return false
	})
}

// unchain returns nil unless e is a name and then only members that are written out.
func unchain(e ast.Expression) (first *ast.Identifier, members []string) {
	var member string
	switch e := unwrap(e).(type) {
	case *ast.Identifier:
		return e, nil
	case *ast.DotExpression:
		first, members = unchain(e.Left)
		member = e.Identifier.Name.String()
	case *ast.BracketExpression:
		switch key := e.Member.(type) {
		case *ast.StringLiteral:
			member = key.Value.String()
		case *ast.NumberLiteral:
			index, whole := key.Value.(int64)
			if !whole {
				return nil, nil
			}
			member = strconv.FormatInt(index, 10)
		default:
			return nil, nil
		}
		first, members = unchain(e.Left)
	}
	return first, append(members, member)
}

// unwrap removes what the parser puts around the parts of a chain with ?. in it.
func unwrap(e ast.Expression) ast.Expression {
	switch e := e.(type) {
	case *ast.Optional:
		return unwrap(e.Expression)
	case *ast.OptionalChain:
		return unwrap(e.Expression)
	}
	return e
}

// function returns the parts of a node that is a function, and otherwise no parameters.
func function(node any) (name string, parameters *ast.ParameterList, body any) {
	switch f := node.(type) {
	case *ast.FunctionLiteral:
		if f.Name != nil {
			name = f.Name.Name.String()
		}
		return name, f.ParameterList, f.Body
	case *ast.ArrowFunctionLiteral:
		return "", f.ParameterList, f.Body
	}
	return "", nil, nil
}

func nameOf(target any) string {
	if identifier, ok := target.(*ast.Identifier); ok {
		return identifier.Name.String()
	}
	return ""
}

// without returns live less the names that code gives another meaning anywhere
// outside its functions.
func without(live map[string]string, code any) map[string]string {
	left := maps.Clone(live)
	inspect(code, func(node any) bool {
		var target any
		switch node := node.(type) {
		case *ast.Binding:
			target = node.Target
		case *ast.ForDeclaration:
			target = node.Target
		case *ast.CatchStatement:
			target = node.Parameter
		case *ast.ParameterList:
			target = node.Rest
		}
		inspect(target, func(part any) bool {
			if short, ok := part.(*ast.PropertyShort); ok {
				part = &short.Name
			}
			delete(left, nameOf(part))
			return true
		})
		_, parameters, _ := function(node)
		return parameters == nil
	})
	return left
}
