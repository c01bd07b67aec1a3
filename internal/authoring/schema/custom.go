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
		return n.with(node{"type": []string{"string", "integer"}, "minLength": 1})
	case "SQL":
		return node{"x-gale-kind": "sql", "type": "string"}
	case "map of lists of strings":
		return streams()
	case "map of aggregate":
		return aggregates(t)
	case "duration or integer":
		return matching(`^\+?([0-9]+|`+durationText+`)$`, "This must be a duration with a unit, such as 30s, or a number of tuples.").
			with(node{"x-gale-kind": "slide", "type": []string{"string", "integer"}, "minimum": 1})
	}
	return n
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

// aggregates takes the functions from the setting's own schema, and gives each a selector.
func aggregates(t setting.Type) node {
	var functions object
	for _, name := range value.Trusted(t.Schema).Get("additionalProperties", "propertyNames", "enum").Elements() {
		functions.add(name.Plain(), selector(), false)
	}
	return node{
		"x-gale-kind": "aggregates", "type": "object",
		"additionalProperties": functions.schema().with(node{"minProperties": 1, "maxProperties": 1}),
	}
}
