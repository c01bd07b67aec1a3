package jscode

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// JavaScript has an answer where a row holds a number as text, and it is often wrong:
// "900" + 1 is "9001". These checks throw instead, and change no other result. Each gives
// back its first argument, and no script can write their names.
const (
	CheckOrder   = "check order"
	CheckSum     = "check sum"
	CheckInteger = "check integer"
)

var operandChecks = map[token.Token]string{
	token.LESS: CheckOrder, token.LESS_OR_EQUAL: CheckOrder, token.GREATER: CheckOrder, token.GREATER_OR_EQUAL: CheckOrder,
	token.PLUS: CheckSum,
}

// addNumberChecks checks the conversions of text to an integer, and the operators whose operands
// are members of row and literals. Those can be read twice, and other arithmetic is not slowed.
func addNumberChecks(tree *ast.Program) {
	// The last digits of these do not matter: they are divided, ordered against a literal, or only tested.
	approximate := map[ast.Expression]bool{}
	inspect(tree.Body, func(node any) bool {
		switch n := node.(type) {
		case *ast.BinaryExpression:
			ordered := operandChecks[n.Operator] == CheckOrder
			approximate[n.Left] = n.Operator == token.SLASH || ordered && isLiteral(n.Right)
			approximate[n.Right] = ordered && isLiteral(n.Left)
			left, right := rowMembers(n.Left) != nil, rowMembers(n.Right) != nil
			switch name := operandChecks[n.Operator]; {
			case name == "":
			case left && right:
				insertCheck(name, &n.Right, n.Left)
			case right && isLiteral(n.Left):
				checkIfText(name, &n.Right, n.Left)
			case left && isLiteral(n.Right):
				checkIfText(name, &n.Left, n.Right)
			}
		case *ast.CallExpression:
			if name := numberFunction(n); (name == "isNaN" || name == "isFinite") && len(n.ArgumentList) == 1 {
				approximate[n.ArgumentList[0]] = true
			}
			if !approximate[n] && readsDecimal(n) {
				insertCheck(CheckInteger, &n.ArgumentList[0])
			}
		}
		return true
	})
}

// checkIfText turns member into: typeof member === "string" ? check(member, literal) : member.
// So a number costs no call, and "0" + row.n, which is meant to join, is allowed.
func checkIfText(name string, member *ast.Expression, literal ast.Expression) {
	checked, at := *member, (*member).Idx0()
	insertCheck(name, &checked, literal)
	isText := &ast.BinaryExpression{
		Operator: token.STRICT_EQUAL, Comparison: true,
		Left:  &ast.UnaryExpression{Operator: token.TYPEOF, Idx: at, Operand: *member},
		Right: &ast.StringLiteral{Idx: at, Value: "string"},
	}
	*member = &ast.ConditionalExpression{Test: isText, Consequent: checked, Alternate: *member}
}

// rowMembers returns the members in a chain such as row.body.total, and nil for anything else.
func rowMembers(e ast.Expression) []string {
	if first, members := unchain(e); first != nil && first.Name == "row" {
		return members
	}
	return nil
}

func isLiteral(e ast.Expression) bool {
	_, isText := e.(*ast.StringLiteral)
	return isText || isNumberLiteral(e)
}

func isNumberLiteral(e ast.Expression) bool {
	if signed, ok := e.(*ast.UnaryExpression); ok && signed.Operator == token.MINUS {
		e = signed.Operand
	}
	_, ok := e.(*ast.NumberLiteral)
	return ok
}

// numberFunction returns the name of the global function, or of the method of Number, that is called.
func numberFunction(call *ast.CallExpression) string {
	if receiver, method := methodOf(call); nameOf(receiver) == "Number" {
		return method
	}
	return nameOf(call.Callee)
}

// readsDecimal reports whether a call is Number(x), parseInt(x) or parseInt(x, 10).
func readsDecimal(call *ast.CallExpression) bool {
	if name := numberFunction(call); name != "Number" && name != "parseInt" {
		return false
	}
	if len(call.ArgumentList) == 2 {
		radix, _ := call.ArgumentList[1].(*ast.NumberLiteral)
		return radix != nil && radix.Literal == "10"
	}
	return len(call.ArgumentList) == 1
}
