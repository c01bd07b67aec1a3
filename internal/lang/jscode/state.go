package jscode

import (
	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// The members of a context that need a bolt with state.
const (
	State  = "state"
	Timers = "timers"
)

// memberMethods has the number of arguments that each method of those members takes,
// which tells most of them from a Map's. That cannot be done for the timers' set.
var memberMethods = map[string]map[string]int{State: {"get": 0, "set": 1, "delete": 0, "keys": 0, "of": 1}, Timers: {"clear": 1}}

// ContextLine returns a line at which a script that compiles uses one of those members, or 0.
// Where the context cannot be followed, as into a helper that has another name for
// it, a call that looks like X.state.get() counts, unless X is a row.
func ContextLine(source, member string) int {
	tree, err := goja.Parse("", source, parser.WithDisableSourceMaps)
	if err != nil {
		return 0
	}
	f := memberFinder{member: member}
	outermost(tree, func(name string, parameters *ast.ParameterList, body any) {
		at, entry := contextAt[name]
		roles := map[string]string{}
		for i, parameter := range parameters.List {
			switch own := nameOf(parameter.Target); {
			case entry && i == at:
				roles[own] = "context"
				f.note(parameter, f.takes(parameter.Target))
			case entry:
				roles[own] = "row"
			case own == "context":
				roles[own] = "context"
			case f.takes(parameter.Target):
				roles[member] = "member"
			}
		}
		delete(roles, "")
		f.search(body, without(roles, body))
	})
	if f.found == nil {
		return 0
	}
	return tree.File.Position(int(f.found.Idx0()) - tree.File.Base()).Line
}

type memberFinder struct {
	member string
	found  ast.Node
}

func (f *memberFinder) note(node ast.Node, uses bool) {
	if uses && f.found == nil {
		f.found = node
	}
}

// search goes through code in which roles says what some names stand for: the context,
// a row, or a member of that name of something unknown.
func (f *memberFinder) search(code any, roles map[string]string) {
	isContext := func(e ast.Expression) bool { return roles[nameOf(unwrap(e))] == "context" }
	inspect(code, func(node any) bool {
		if _, parameters, body := function(node); parameters != nil {
			f.search(body, without(without(roles, parameters), body))
			return false
		}
		switch node := node.(type) {
		case *ast.Binding:
			f.note(node, isContext(node.Initializer) && f.takes(node.Target))
		case *ast.AssignExpression:
			f.note(node, isContext(node.Right) && f.takes(node.Left))
		case *ast.DotExpression:
			f.note(node, isContext(node.Left) && node.Identifier.Name.String() == f.member)
		case *ast.BracketExpression:
			f.note(node, isContext(node.Left) && f.is(node.Member))
		case *ast.CallExpression:
			f.note(node, f.calls(node, roles))
		}
		return f.found == nil
	})
}

func (f *memberFinder) calls(call *ast.CallExpression, roles map[string]string) bool {
	first, members := unchain(call.Callee)
	n := len(members)
	if n == 0 {
		return false
	}
	if arguments, known := memberMethods[f.member][members[n-1]]; !known || arguments != len(call.ArgumentList) {
		return false
	}
	var name string
	if first != nil {
		name = first.Name.String()
	}
	if n == 1 {
		return roles[name] == "member"
	}
	return members[n-2] == f.member && roles[name] == "" && name != "row"
}

// takes reports whether target is a pattern such as {state} or {state: s}.
func (f *memberFinder) takes(target any) bool {
	pattern, ok := target.(*ast.ObjectPattern)
	if !ok {
		return false
	}
	for _, property := range pattern.Properties {
		switch p := property.(type) {
		case *ast.PropertyShort:
			if p.Name.Name.String() == f.member {
				return true
			}
		case *ast.PropertyKeyed:
			if f.is(p.Key) {
				return true
			}
		}
	}
	return false
}

func (f *memberFinder) is(key ast.Expression) bool {
	text, ok := key.(*ast.StringLiteral)
	return ok && text.Value.String() == f.member
}
