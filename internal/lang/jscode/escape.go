package jscode

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
)

// OnlyReads reports whether the function with this source is sure to keep no hold of its argument
// at an index once it has returned: all that it does with it is to name one of these members. One
// such as "state.get" also rules out a hold of the state.
func OnlyReads(source string, index int, members []string) bool {
	tree, err := parse("", "("+source+"\n)")
	if err != nil { // as for a bound function, whose source is not given
		return false
	}
	literal := tree.Body[0].(*ast.ExpressionStatement).Expression
	_, parameters, _ := function(literal)
	if parameters == nil || parameters.Rest != nil || resumes(literal) {
		return false
	}
	var own ast.Expression
	if index < len(parameters.List) {
		own = parameters.List[index].Target
	}
	sure := true
	var search func(code any, nested bool)
	search = func(code any, nested bool) {
		inspect(code, func(node any) bool {
			switch n := node.(type) {
			case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
				if node != code {
					search(node, true)
					return false
				}
			case *ast.DotExpression:
				first, path := unchain(n)
				return nested || own == nil || first == nil || nameOf(first) != nameOf(own) || !slices.Contains(members, strings.Join(path, "."))
			case *ast.PropertyShort:
				search(&n.Name, nested)
			case *ast.Identifier:
				sure = sure && (node == own || !slices.Contains([]string{nameOf(own), "arguments", "eval"}, n.Name.String()))
			}
			return true
		})
	}
	search(literal, false)
	return sure && (own == nil || nameOf(own) != "")
}

// resumes reports whether a function can go on after its call has returned.
func resumes(literal ast.Expression) bool {
	if f, ok := literal.(*ast.FunctionLiteral); ok {
		return f.Async || f.Generator
	}
	return literal.(*ast.ArrowFunctionLiteral).Async
}
