package jscode

import (
	"regexp"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// The checks of sizes, which the runtime defines. Each gives back its first argument. No script can write these names.
const (
	CheckSpread   = "check spread"
	CheckBuffer   = "check buffer"
	CheckTyped    = "check typed"
	CheckText     = "check text"
	CheckDigits   = "check digits"
	CheckExponent = "check exponent"
)

var typedArray = regexp.MustCompile(`^(Big)?(Int|Uint|Float)\d+(Clamped)?Array$`)

// insertCheck passes an expression, unless it is a literal, through the check of that name.
func insertCheck(name string, e *ast.Expression, more ...ast.Expression) {
	switch (*e).(type) {
	case *ast.NumberLiteral, *ast.StringLiteral, *ast.SpreadElement:
	default:
		*e = callOf(name, (*e).Idx0(), append([]ast.Expression{*e}, more...)...)
	}
}

// addChecks puts checks into code where no function could be replaced: in syntax, and
// before constructors, which must stay what instances name as theirs.
func addChecks(tree *ast.Program) {
	spreads := func(list []ast.Expression) {
		for _, e := range list {
			if spread, ok := e.(*ast.SpreadElement); ok {
				insertCheck(CheckSpread, &spread.Expression)
			}
		}
	}
	// Adding strings takes no room until the sum is read, in one step. Checking every + would slow
	// arithmetic, so it is done for variables that begin as a string, or are added to themselves.
	texts := map[string]bool{}
	inspect(tree.Body, func(node any) bool {
		switch n := node.(type) {
		case *ast.Binding:
			switch n.Initializer.(type) {
			case *ast.StringLiteral, *ast.TemplateLiteral:
				texts[nameOf(n.Target)] = true
			}
		case *ast.ArrayLiteral:
			spreads(n.Value)
		case *ast.CallExpression:
			spreads(n.ArgumentList)
			if nameOf(n.Callee) == "BigInt" && len(n.ArgumentList) > 0 {
				insertCheck(CheckDigits, &n.ArgumentList[0])
			}
		case *ast.NewExpression:
			spreads(n.ArgumentList)
			switch name := nameOf(n.Callee); {
			case len(n.ArgumentList) == 0:
			case name == "ArrayBuffer":
				insertCheck(CheckBuffer, &n.ArgumentList[0])
			case typedArray.MatchString(name):
				insertCheck(CheckTyped, &n.ArgumentList[0])
			}
		case *ast.BinaryExpression:
			if n.Operator == token.EXPONENT {
				insertCheck(CheckExponent, &n.Right)
			}
		case *ast.AssignExpression:
			_, isSum := n.Right.(*ast.BinaryExpression)
			switch name := nameOf(n.Left); {
			case n.Operator == token.EXPONENT:
				insertCheck(CheckExponent, &n.Right)
			case name == "":
			case n.Operator == token.PLUS && (texts[name] || name == nameOf(n.Right)):
				insertCheck(CheckText, &n.Right, new(*n.Left.(*ast.Identifier)))
			case n.Operator == token.ASSIGN && texts[name] && isSum:
				insertCheck(CheckText, &n.Right)
			}
		}
		return true
	})
}
