package jscode

import (
	"github.com/dop251/goja/ast"

	"github.com/galestream/gale/topology/setting"
)

// checkStrings refuses code with a ${NAME} in one of its quoted strings, and returns the
// line of the first. Within backticks that form is JavaScript's own.
func checkStrings(tree *ast.Program) (line int, err error) {
	inspect(tree.Body, func(node any) bool {
		if text, ok := node.(*ast.StringLiteral); ok && err == nil {
			if err = setting.CheckCode(text.Value.String()); err != nil {
				line = tree.File.Position(int(text.Idx) - tree.File.Base()).Line
			}
		}
		return err == nil
	})
	return line, err
}
