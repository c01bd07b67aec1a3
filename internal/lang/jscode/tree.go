package jscode

import (
	"fmt"
	"reflect"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// maxLevels bounds a syntax tree, in which each operator of a sum and each member of a chain
// is a level. goja takes time by the square of that.
const maxLevels = 5000

func parse(file, source string) (*ast.Program, error) {
	tree, err := goja.Parse(file, source, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, err
	}
	for _, statement := range tree.Body {
		if deeperThan(maxLevels, statement) {
			return nil, &goja.CompilerSyntaxError{CompilerError: goja.CompilerError{
				Message: fmt.Sprintf("an expression has more than %d operators in a row or levels; split it, or use an array", maxLevels),
				File:    tree.File, Offset: int(statement.Idx0()) - tree.File.Base(),
			}}
		}
	}
	return tree, nil
}

func deeperThan(levels int, code any) bool {
	deeper, top := levels < 0, true
	inspect(code, func(node any) bool {
		if top {
			top = false
			return !deeper
		}
		deeper = deeper || deeperThan(levels-1, node)
		return false
	})
	return deeper
}

// inspect visits the nodes in code, and those within each for which visit is true.
func inspect(code any, visit func(node any) bool) { walk(reflect.ValueOf(code), visit, nil) }

// replaceExpressions puts what replace returns in the place of each expression, innermost first.
func replaceExpressions(code any, replace func(ast.Expression) ast.Expression) {
	walk(reflect.ValueOf(code), func(any) bool { return true }, replace)
}

func walk(v reflect.Value, visit func(node any) bool, replace func(ast.Expression) ast.Expression) {
	switch v.Kind() {
	case reflect.Interface:
		walk(v.Elem(), visit, replace)
		if replace != nil && !v.IsNil() {
			if e, ok := v.Addr().Interface().(*ast.Expression); ok {
				*e = replace(*e)
			}
		}
	case reflect.Pointer:
		if !v.IsNil() && visit(v.Interface()) {
			walk(v.Elem(), visit, replace)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit, replace)
		}
	case reflect.Struct:
		for field, part := range v.Fields() {
			if field.IsExported() && field.Name != "DeclarationList" { // which repeats nodes
				walk(part, visit, replace)
			}
		}
	}
}
