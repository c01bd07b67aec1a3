package jscode

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/unistring"
)

// The functions that make objects for rewritten code. No script can write their names.
const (
	// MakeObject takes an object that it has made, or null for a new one, then names and values in
	// turn, and then maybe one value to spread. It adds those to the object and returns it. So
	// {a: 1, ...row, b: 2} is make(make(null, "a", 1, row), "b", 2).
	MakeObject = "make object"
	// MakeRest takes a value and some names, and returns a copy without those members.
	MakeRest = "make rest"
)

// reflective has the names through which code could tell the objects of those functions from
// ordinary ones: they have no symbols, accessors, attributes or private fields.
var reflective = strings.Fields(`Symbol getOwnPropertySymbols Reflect Proxy eval Function __proto__ setPrototypeOf
	defineProperty defineProperties __defineGetter__ __defineSetter__ getOwnPropertyDescriptor getOwnPropertyDescriptors
	freeze seal preventExtensions`)

func reflects(tree *ast.Program) (found bool) {
	inspect(tree.Body, func(node any) bool {
		name := nameOf(node)
		switch n := node.(type) {
		case *ast.DotExpression:
			name = n.Identifier.Name.String()
		case *ast.PropertyShort:
			name = n.Name.Name.String()
		case *ast.StringLiteral:
			name = n.Value.String()
		case *ast.PrivateIdentifier:
			found = true
		}
		found = found || slices.Contains(reflective, name)
		return !found
	})
	return found
}

// rewriteObjects has objects made by [MakeObject] and [MakeRest], unless the code could tell.
func rewriteObjects(tree *ast.Program) {
	if reflects(tree) {
		return
	}
	replaceExpressions(tree.Body, func(e ast.Expression) ast.Expression {
		// An empty object is mostly a dictionary, which goja's own serves well.
		if literal, ok := e.(*ast.ObjectLiteral); ok && len(literal.Value) > 0 && !slices.ContainsFunc(literal.Value, isCode) {
			return objectCalls(literal)
		}
		return e
	})
	inspect(tree.Body, func(node any) bool {
		if declaration, ok := node.(*ast.LexicalDeclaration); ok {
			var bindings []*ast.Binding
			for _, binding := range declaration.List {
				bindings = append(bindings, splitRest(binding)...)
			}
			declaration.List = bindings
		}
		return true
	})
}

// isCode reports whether a property is more than a name and a value. A function takes its name from its property.
func isCode(property ast.Property) bool {
	switch p := property.(type) {
	case *ast.PropertyShort:
		return p.Initializer != nil
	case *ast.PropertyKeyed:
		_, isClass := p.Value.(*ast.ClassLiteral)
		_, parameters, _ := function(p.Value)
		return isClass || parameters != nil || !p.Computed && plainName(p) == nil
	}
	return false
}

// plainName returns the name of a property if that is written out, and has no half of a surrogate pair.
func plainName(p *ast.PropertyKeyed) *ast.StringLiteral {
	if name, ok := p.Key.(*ast.StringLiteral); ok && !strings.ContainsRune(name.Value.String(), '\uFFFD') {
		return name
	}
	return nil
}

// objectCalls ends a call at each spread, so that this copies what is there before the next value is computed.
func objectCalls(literal *ast.ObjectLiteral) ast.Expression {
	at := literal.LeftBrace
	arguments := []ast.Expression{&ast.NullLiteral{Idx: at}}
	for _, property := range literal.Value {
		switch p := property.(type) {
		case *ast.PropertyShort:
			arguments = append(arguments, textOf(&p.Name), &p.Name)
		case *ast.PropertyKeyed:
			name := p.Key
			if p.Computed { // `${key}`, which converts it before the value is computed
				name = &ast.TemplateLiteral{OpenQuote: at, Expressions: []ast.Expression{name}, Elements: []*ast.TemplateElement{{Valid: true}, {Valid: true}}}
			}
			arguments = append(arguments, name, p.Value)
		case *ast.SpreadElement:
			arguments = []ast.Expression{callOf(MakeObject, at, append(arguments, p.Expression)...)}
		}
	}
	if len(arguments) == 1 {
		return arguments[0]
	}
	return callOf(MakeObject, at, arguments...)
}

// splitRest turns {a, ...rest} = x into three bindings: all = x, {a} = all, rest = MakeRest(all, "a").
func splitRest(binding *ast.Binding) []*ast.Binding {
	unchanged := []*ast.Binding{binding}
	pattern, ok := binding.Target.(*ast.ObjectPattern)
	if !ok || nameOf(pattern.Rest) == "" || binding.Initializer == nil {
		return unchanged
	}
	at := pattern.LeftBrace
	all := &ast.Identifier{Name: unistring.String("object at " + strconv.Itoa(int(at))), Idx: at}
	arguments := []ast.Expression{all}
	for _, property := range pattern.Properties {
		switch p := property.(type) {
		case *ast.PropertyShort:
			arguments = append(arguments, textOf(&p.Name))
		case *ast.PropertyKeyed:
			if plainName(p) == nil {
				return unchanged
			}
			arguments = append(arguments, p.Key)
		}
	}
	return []*ast.Binding{
		{Target: all, Initializer: binding.Initializer},
		{Target: &ast.ObjectPattern{LeftBrace: at, RightBrace: pattern.RightBrace, Properties: pattern.Properties}, Initializer: all},
		{Target: pattern.Rest.(*ast.Identifier), Initializer: callOf(MakeRest, at, arguments...)},
	}
}

func textOf(name *ast.Identifier) ast.Expression {
	return &ast.StringLiteral{Idx: name.Idx, Value: name.Name}
}

func callOf(function string, at file.Idx, arguments ...ast.Expression) ast.Expression {
	callee := &ast.Identifier{Name: unistring.String(function), Idx: at}
	return &ast.CallExpression{Callee: callee, LeftParenthesis: at, ArgumentList: arguments, RightParenthesis: at}
}
