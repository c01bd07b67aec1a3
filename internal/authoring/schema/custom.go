package schema

import (
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// custom returns the schema of a setting that reads itself: the one that it gives, or
// else that of the type of Gale's with its name, or else one that allows anything.
func custom(t setting.Type) node {
	n := node{"x-gale-kind": "custom", "x-gale-custom": t.Name}
	if t.Schema != "" && t.Name != "map of aggregate" {
		own := node{}
		for keyword, member := range value.Trusted(t.Schema).Members() {
			own[keyword] = member
		}
		if kind, named := own["x-gale-kind"]; named {
			n = node{"x-gale-kind": kind}
		}
		return n.with(anyOf(own))
	}
	switch t.Name {
	case "selector":
		return selector()
	case "value":
		return anyOf(ref("value")).with(node{"x-gale-kind": "value", "x-gale-variables": true})
	case "input":
		return node{"x-gale-kind": "input", "type": []string{"string", "integer"}, "minLength": 1}
	case "SQL":
		return node{"x-gale-kind": "sql", "type": "string"}
	case "map of lists of strings":
		return streams()
	case "map of aggregate":
		return aggregates(t)
	case "duration or integer":
		return matching(`^\+?([0-9]+(w|mo)?|`+durationText+`)$`, "This must be a duration with a unit, such as 30s, or a number of tuples.").
			with(node{"x-gale-kind": "slide", "type": []string{"string", "integer"}, "minimum": 1})
	case "duration, weeks or months":
		return line(`[0-9]+(w|mo)|`+durationText, "This must be a duration with a unit, such as 5m or 1d, or whole weeks or months, such as 1w or 3mo.").
			with(node{"x-gale-kind": "duration"})
	case "each, changes or duration":
		return line(`each|changes|`+durationText, `This must be "each", "changes", or a duration with a unit, such as 10s.`).with(node{"x-gale-kind": "string"})
	}
	return n
}

// line is a setting whose text has one of some forms.
func line(forms, message string) node {
	return matching(`^\+?(`+forms+`)$`, message).with(node{"type": "string", "errorMessage": message})
}

// languages are the members that make a map of one into code.
func languages() node {
	return node{
		"jq": node{"type": scalars, "minLength": 1, "description": "A jq query."},
		"js": node{"type": scalars, "minLength": 1, "description": "A JavaScript expression."},
	}
}

func selector() node {
	return anyOf(
		node{"type": "object", "properties": languages(), "additionalProperties": false, "minProperties": 1, "maxProperties": 1},
		node{"type": scalars, "minLength": 1},
	).with(node{"x-gale-kind": "selector"})
}

// valueDefinition allows a template, a literal, code, or a map or a list of values.
func valueDefinition() node {
	return node{
		"if": node{"maxProperties": 1}, "then": node{"properties": languages()},
		"items": ref("value"), "additionalProperties": ref("value"),
	}
}

func streams() node {
	return node{
		"x-gale-kind": "streams", "type": "object", "propertyNames": node{"pattern": namePattern},
		"additionalProperties": node{
			"description": "The stream's fields, or null for any.",
			"type":        []string{"array", "null"}, "uniqueItems": true, "items": node{"type": "string", "minLength": 1},
		},
	}
}

// aggregates takes the functions and their options from the setting's own schema. An aggregate
// has one function, which takes a selector. The options are patterns, so that a list of the
// properties is one of the functions.
func aggregates(t setting.Type) node {
	var functions object
	var justOne []node
	own := value.Trusted(t.Schema)
	for _, name := range own.Get("additionalProperties", "propertyNames", "enum").Elements() {
		if !own.Get("x-gale-options").Has(name.Plain()) {
			functions.add(name.Plain(), selector().with(optionsOf(name.Plain(), own.Get("x-gale-options"))), false)
			justOne = append(justOne, node{"required": []string{name.Plain()}})
		}
	}
	options := node{}
	for name, option := range own.Get("x-gale-options").Members() {
		options["^"+name+"$"] = node{"description": option.Get("description").Plain()}
	}
	return node{
		"x-gale-kind": "aggregates", "type": "object",
		"additionalProperties": functions.schema().with(node{"oneOf": justOne, "patternProperties": options}),
	}
}

// optionsOf tells a form which of all options one function takes.
func optionsOf(function string, all value.Value) node {
	var taken object
	for name, option := range all.Members() {
		if option.Get("functions").Has(function) {
			taken.add(name, node{"description": option.Get("description").Plain(), "x-gale-kind": option.Get("kind").Plain()}, false)
		}
	}
	if taken.order == nil {
		return node{}
	}
	return node{"x-gale-options": taken.schema()}
}
