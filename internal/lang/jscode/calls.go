package jscode

import (
	"github.com/dop251/goja/ast"
)

// Naming is a place where a script writes out the name of a bolt or an integration.
type Naming struct {
	// Integration is empty for a withName. For a sourceIntegration, Bolt is empty unless
	// the same chain of calls writes it out.
	Bolt, Integration string
	Line              int
}

// Namings returns the calls of bolt.withName and of sourceIntegration that are given a literal.
func Namings(source string) (found []Naming) {
	tree, err := parse("", source)
	if err != nil {
		return nil
	}
	inspect(tree.Body, func(node any) bool {
		call, ok := node.(*ast.CallExpression)
		if !ok || len(call.ArgumentList) == 0 {
			return true
		}
		line := tree.File.Position(int(call.ArgumentList[0].Idx0()) - tree.File.Base()).Line
		name, _ := literalText(call.ArgumentList[0])
		switch _, method := methodOf(call); {
		case method == "withName" && boltOf(call) != "":
			found = append(found, Naming{Bolt: name, Line: line})
		case method == "sourceIntegration" && name != "":
			found = append(found, Naming{boltOf(call), name, line})
		}
		return true
	})
	return found
}

func methodOf(call *ast.CallExpression) (receiver ast.Expression, method string) {
	if dot, ok := unwrap(call.Callee).(*ast.DotExpression); ok {
		return unwrap(dot.Left), dot.Identifier.Name.String()
	}
	return nil, ""
}

// boltOf returns the name in the bolt.withName that begins a chain of calls, or "".
func boltOf(e ast.Expression) string {
	call, ok := e.(*ast.CallExpression)
	if !ok {
		return ""
	}
	receiver, method := methodOf(call)
	if method != "withName" {
		return boltOf(receiver)
	} else if nameOf(receiver) != "bolt" || len(call.ArgumentList) == 0 {
		return ""
	}
	name, _ := literalText(call.ArgumentList[0])
	return name
}
