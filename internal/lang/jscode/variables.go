package jscode

import (
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/galestream/gale/topology/setting"
)

// checkStrings refuses code with a ${NAME} in one of its quoted strings, and returns the
// line of the first. Within backticks that form is JavaScript's own, and a package means no variable by it.
func checkStrings(tree *ast.Program, origins *Origins) (line int, err error) {
	inspect(tree.Body, func(node any) bool {
		if text, ok := node.(*ast.StringLiteral); ok && err == nil {
			if err = setting.CheckCode(text.Value.String()); err != nil {
				line = tree.File.Position(int(text.Idx) - tree.File.Base()).Line
				if strings.Contains(origins.Place(line), "node_modules/") {
					err = nil
				}
			}
		}
		return err == nil
	})
	return line, err
}
