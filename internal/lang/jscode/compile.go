// Package jscode reads and compiles JavaScript, and runs none of it. It finds what code refers to,
// for validation and renaming, and it rewrites code to call the checks and shortcuts that package
// js defines.
package jscode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
)

// The functions that a script may define.
const (
	ProcessRow = "processRow"
	Process    = "process"
	Tick       = "tick"
	OnTimer    = "onTimer"
)

// Script is a compiled script. Any number of runtimes may share it.
type Script struct {
	Code    *goja.Program
	Origins *Origins
	// Lines has the line, counted from the script's first, of each name that its top level defines.
	Lines map[string]int
	// Ticks says that tick is meant to be called, and is not just a variable's name.
	Ticks bool
}

// Compile compiles a script that begins at that line of a file, or the bundle of one. It runs none of it.
func Compile(file string, line int, source string) (*Script, error) {
	origins, at := OriginsOf(file, line, source), 1
	tree, code, err := compile(file, source, false)
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		if syntax.File != nil {
			at = syntax.File.Position(syntax.Offset).Line
		}
		err = errors.New("SyntaxError: " + syntax.Message)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origins.Place(at), err)
	}
	if at, err := checkStrings(tree, origins); err != nil {
		return nil, fmt.Errorf("%s: %w; for a JavaScript variable, use backticks", origins.Place(at), err)
	}
	lines := definitions(tree)
	ticks := lines[ProcessRow] == 0 && lines[Process] == 0
	if ticks && lines[Tick] == 0 {
		return nil, fmt.Errorf("%s:%d: it defines neither processRow(rowNo, row, context) nor process(rows, context) nor tick(context)", file, max(line, 1))
	}
	outermost(tree, func(name string, _ *ast.ParameterList, _ any) { ticks = ticks || name == Tick && lines[Tick] > 0 })
	return &Script{code, origins, lines, ticks}, nil
}

// CompileExpression compiles a program whose value is a function of row and context, which returns
// the expression. It is strict code, so it cannot leave a variable behind by accident.
func CompileExpression(source string) (*goja.Program, error) {
	source = strings.TrimRight(source, "; \t\r\n")
	if source == "" {
		return nil, errors.New("the expression is empty; row is the whole tuple")
	}
	// Only an expression is valid within both kinds of bracket.
	tree, code, err := compile("js", "(function (row, context) { return ("+source+"\n) })", true)
	if err == nil {
		_, _, err = compile("js", "(function () { ["+source+"\n] })", true)
	}
	if err == nil {
		_, err = checkStrings(tree, new(Origins))
	}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		err = errors.New("SyntaxError: " + syntax.Message + "; write one expression, such as row.total > 500")
	}
	return code, err
}

func compile(file, source string, strict bool) (*ast.Program, *goja.Program, error) {
	tree, err := parse(file, source)
	if err != nil {
		return nil, nil, err
	}
	addChecks(tree)
	addNumberChecks(tree)
	rewriteObjects(tree)
	code, err := goja.CompileAST(tree, strict)
	return tree, code, err
}

func definitions(tree *ast.Program) map[string]int {
	lines := map[string]int{}
	note := func(name string, at file.Idx) { lines[name] = tree.File.Position(int(at) - tree.File.Base()).Line }
	var define func(target ast.Node)
	define = func(target ast.Node) {
		switch t := target.(type) {
		case *ast.Identifier:
			note(t.Name.String(), t.Idx)
		case *ast.DotExpression: // globalThis.process = ...
			if globalName(t) != "" {
				define(&t.Identifier)
			}
		case *ast.ObjectPattern:
			for _, property := range t.Properties {
				define(property)
			}
		case *ast.PropertyShort:
			define(&t.Name)
		case *ast.PropertyKeyed:
			define(t.Value)
		case *ast.AssignExpression:
			define(t.Left)
		}
	}
	for _, statement := range tree.Body {
		var bindings []*ast.Binding
		switch s := statement.(type) {
		case *ast.FunctionDeclaration:
			define(s.Function.Name)
		case *ast.VariableStatement:
			bindings = s.List
		case *ast.LexicalDeclaration:
			bindings = s.List
		case *ast.ExpressionStatement:
			if assignment, ok := s.Expression.(*ast.AssignExpression); ok {
				define(assignment)
			}
		}
		for _, binding := range bindings {
			define(binding.Target)
		}
	}
	return lines
}
