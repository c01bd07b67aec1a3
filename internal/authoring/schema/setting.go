package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/authoring/reference"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

var (
	null = node{"type": "null"}
	// scalars are what a text setting takes.
	scalars = []string{"string", "number", "boolean"}
)

const (
	variablePattern   = `(^|[^$])\$\{[A-Za-z_]`
	varPattern        = `\$\{vars\.`
	noVariablePattern = `^([^$]|\$+[^${]|\$\$+\{)*\$*$`
	numberPattern     = `^\s*-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?\s*$`
	amount            = `([0-9]+(\.[0-9]*)?|\.[0-9]+)`
	durationText      = `(0|` + amount + `(d|ns|us|µs|μs|ms|s|m|h)(` + amount + `(ns|us|µs|μs|ms|s|m|h))*)`
	sizePattern       = `^[0-9.]+\s*([KkMmGgTtPpEe][Ii]?)?[Bb]?\s*$`
)

// matching has text match a pattern, or use one of the vars. Editors show the message in the pattern's place.
func matching(pattern, message string) node {
	return node{"pattern": pattern + "|" + varPattern, "patternErrorMessage": message}
}

// object collects the settings of a map that takes no others.
type object struct {
	properties, refused node
	order, required     []string
}

func (o *object) add(name string, n node, required bool) {
	if o.properties == nil {
		o.properties = node{}
	}
	o.properties[name], o.order = n, append(o.order, name)
	if required {
		o.required = append(o.required, name)
	}
}

func (o *object) addFields(fields []setting.Field, in scope) {
	for _, f := range fields {
		if slices.Contains(in.refused, f.Name) {
			o.refuse(f)
		} else {
			o.add(f.Name, in.field(f), in.requires(f))
		}
	}
}

// refuse allows a common setting only with a value that says nothing, which is how a
// file takes back one that it merged in. As a pattern, it is not offered by editors.
func (o *object) refuse(f setting.Field) {
	nothing := []any{nil}
	switch f.Type.Kind {
	case setting.KindBool:
		nothing = append(nothing, false, "false", "False", "FALSE")
	case setting.KindString:
		nothing = append(nothing, "")
	case setting.KindList:
		nothing = append(nothing, []any{})
	default:
	}
	if o.refused == nil {
		o.refused = node{}
	}
	o.refused["^"+regexp.QuoteMeta(f.Name)+"$"] = node{"enum": nothing, "errorMessage": "This type takes no " + f.Name + "."}
}

func (o *object) schema() node {
	n := node{"type": "object", "additionalProperties": false}
	if o.properties != nil {
		n["properties"], n["x-gale-order"] = o.properties, o.order
	}
	if o.required != nil {
		n["required"] = o.required
	}
	if o.refused != nil {
		n["patternProperties"] = o.refused
	}
	return n
}

// scope is what the settings of one struct have from around it.
type scope struct {
	variables, secret bool
	// preset is what the prototype holds, which stands in for a setting that is not given.
	preset value.Value
	// refused has the dotted paths of the settings that do not apply.
	refused []string
}

func (s scope) within(f setting.Field) scope {
	inner := scope{variables: s.variables, secret: s.secret || f.Secret, preset: s.preset.Get(f.Name)}
	for _, path := range s.refused {
		if rest, ok := strings.CutPrefix(path, f.Name+"."); ok {
			inner.refused = append(inner.refused, rest)
		}
	}
	return inner
}

func (s scope) requires(f setting.Field) bool {
	return f.Required && f.Default == "" && s.preset.Get(f.Name).IsNull()
}

func (s scope) object(fields []setting.Field) node {
	if fields == nil { // an object within itself is not described
		return node{"type": "object"}
	}
	var o object
	o.addFields(fields, s)
	return o.schema()
}

func (s scope) field(f setting.Field) node {
	in := s.within(f)
	n := in.value(f, f.Type)
	if !s.requires(f) {
		n = orNull(n)
	} else if _, typed := n["type"]; !typed {
		n["not"] = null
	}
	if f.Required {
		n["minLength"], n["minItems"] = 1, 1
		if f.Type.Kind == setting.KindMap {
			n["minProperties"] = 1
		}
	}
	if f.Enum != nil && f.Default == "" && f.Type.Kind == setting.KindString {
		n["anyOf"] = append(n["anyOf"].([]node), node{"type": "string", "maxLength": 0})
	}
	if description := strings.TrimSpace(reference.Description(f)); description != "" {
		n["description"] = description
	}
	switch {
	case in.preset.IsNull() && f.Default != "":
		n["default"] = f.Type.Kind.Written(f.Default)
	// A prototype's map or list may have a secret within.
	case !in.preset.IsNull() && !in.secret && !f.URL && in.preset.Kind() != value.KindObject && in.preset.Kind() != value.KindArray:
		n["default"] = in.preset
	}
	if f.Secret {
		n["x-gale-secret"] = true
	}
	return n
}

// orNull also allows null, which counts as not given. A schema with neither a type nor
// an anyOf allows it already.
func orNull(n node) node {
	switch types := n["type"].(type) {
	case string:
		return n.with(node{"type": []string{types, "null"}})
	case []string:
		return n.with(node{"type": append(slices.Clip(types), "null")})
	}
	if forms, ok := n["anyOf"].([]node); ok {
		return n.with(anyOf(append(slices.Clip(forms), null)...))
	}
	return n
}

// value returns the schema of a t that is the setting f, or an element of it.
func (s scope) value(f setting.Field, t setting.Type) node {
	kind := node{"x-gale-kind": string(t.Kind)}
	switch t.Kind {
	case setting.KindString:
		return s.text(f)
	case setting.KindBool:
		return kind.with(anyOf(node{"type": "boolean"},
			matching(`^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])$`, "This must be true or false.").with(node{"type": "string"})))
	case setting.KindInteger, setting.KindNumber:
		return kind.with(number(f, t.Kind))
	case setting.KindDuration:
		return kind.with(duration(f)).with(bounds(f))
	case setting.KindSize:
		return kind.with(matching(sizePattern, "This must be a size, such as 512KiB, 16MiB or 1GB.")).
			with(node{"type": []string{"string", "number"}, "minimum": 0}).with(bounds(f))
	case setting.KindObject:
		return kind.with(s.object(t.Fields))
	case setting.KindMap:
		return kind.with(node{"type": "object", "additionalProperties": s.element(f, *t.Elem)})
	case setting.KindList:
		return kind.with(s.list(f, *t.Elem))
	case setting.KindCustom:
		return custom(t)
	default:
		return kind
	}
}

// element is value within a list or a map, where a prototype lends nothing.
func (s scope) element(f setting.Field, t setting.Type) node {
	s.preset = value.Null
	n := s.value(f, t)
	if t.Kind == setting.KindList || t.Kind == setting.KindMap {
		return orNull(n)
	}
	return n
}

func (s scope) list(f setting.Field, elem setting.Type) node {
	items := s.element(f, elem)
	list := node{"type": "array", "items": items}
	if elem.Kind != setting.KindObject && elem.Kind != setting.KindMap {
		list = anyOf(list, node{"allOf": []node{items}, "not": node{"type": "array"}}) // a lone one
	}
	return list.with(node{"x-gale-items": items["x-gale-kind"]})
}

func (s scope) text(f setting.Field) node {
	n := node{"x-gale-kind": "string"}
	switch {
	case s.secret:
		n["x-gale-kind"] = "secret"
	case f.URL:
		n["x-gale-kind"] = "url"
	case f.Path:
		n["x-gale-kind"] = "path"
	}
	variables := s.variables && !f.Code
	if variables {
		n["x-gale-variables"] = true
	}
	if f.Enum == nil {
		n["type"] = scalars
		if !s.variables && !f.Code {
			return n.with(matching(noVariablePattern, "A ${VAR} works only in a type's own settings."))
		}
		return n
	}
	var choices []any
	for _, choice := range f.Enum {
		choices = append(choices, choice)
		// Without quotes, YAML reads 2 as a number, which a text setting takes too.
		if bare, err := value.Parse([]byte(choice)); err == nil && (bare.Kind() == value.KindNumber || bare.Kind() == value.KindBool) {
			choices = append(choices, bare)
		}
	}
	forms := []node{{"enum": choices}}
	if variables {
		forms = append(forms, node{"type": "string", "pattern": variablePattern})
	}
	return n.with(anyOf(forms...)).with(node{"x-gale-enum": f.Enum})
}

func number(f setting.Field, kind setting.Kind) node {
	quoted := matching(numberPattern, "This must be a number. A ${VAR} works only in settings that are text.")
	if f.Enum != nil {
		var choices []value.Value
		for _, choice := range f.Enum {
			choices = append(choices, kind.Written(choice))
		}
		return anyOf(node{"enum": choices}, quoted.with(node{"type": "string"})).with(node{"x-gale-enum": choices})
	}
	n := quoted.with(node{"type": []string{string(kind), "string"}})
	if f.Min != "" {
		n["minimum"] = kind.Written(f.Min)
	}
	if f.Max != "" {
		n["maximum"] = kind.Written(f.Max)
	}
	return n
}

func duration(f setting.Field) node {
	least, _ := setting.ParseDuration(f.Min) // none is zero
	sign := `\+?`
	if least < 0 {
		sign = `[+-]?`
	}
	const message = "This must be a duration with a unit, such as 500ms, 30s, 5m or 2h."
	text := matching("^"+sign+durationText+"$", message).with(node{"type": "string", "errorMessage": message})
	if least > 0 {
		return text
	}
	return text.with(node{"type": []string{"string", "integer"}, "if": node{"type": "integer"}, "then": node{"const": 0, "errorMessage": message}})
}

// bounds are those that JSON Schema cannot apply to text with a unit.
func bounds(f setting.Field) node {
	n := node{}
	if f.Min != "" {
		n["x-gale-min"] = f.Min
	}
	if f.Max != "" {
		n["x-gale-max"] = f.Max
	}
	return n
}
