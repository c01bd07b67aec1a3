package jscode

import (
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// RowUses reads an expression that compiles, and returns members of row as paths. Result is
// the member that the whole expression is, if it is one. The others are those that it compares
// with or adds to a literal number, or compares with a boolean, in a way that does not convert text.
func RowUses(source string) (result []string, numbers, booleans [][]string) {
	tree, err := parse("", "("+strings.TrimRight(source, "; \t\r\n")+"\n)")
	if err != nil {
		return nil, nil, nil
	}
	inspect(tree.Body, func(node any) bool {
		switch n := node.(type) {
		case *ast.ExpressionStatement:
			result = rowMembers(n.Expression)
		case *ast.BinaryExpression:
			path, other := rowMembers(n.Left), n.Right
			if path == nil {
				path, other = rowMembers(n.Right), n.Left
			}
			strict := n.Operator == token.STRICT_EQUAL || n.Operator == token.STRICT_NOT_EQUAL
			switch _, isBoolean := other.(*ast.BooleanLiteral); {
			case path == nil:
			case isNumberLiteral(other) && (strict || n.Operator == token.PLUS):
				numbers = append(numbers, path)
			case isBoolean && (strict || n.Operator == token.EQUAL || n.Operator == token.NOT_EQUAL):
				booleans = append(booleans, path)
			}
		}
		_, parameters, _ := function(node)
		return parameters == nil // within a function, row may be something else
	})
	return result, numbers, booleans
}
