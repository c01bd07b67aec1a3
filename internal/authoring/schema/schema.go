// Package schema makes the JSON Schema of a topology file from the config structs of
// a registry's types. It allows every file that Gale accepts. It leaves to
// [topology.Compile] what one entry does not show, the syntax of code, and a config's
// own Check.
//
// Each type is a definition, such as bolt.email. A setting is written in place, or is
// a lone $ref to a definition such as common.bolt.retry. These keywords are for forms:
//
//	x-gale-summary      on a type: the first sentence of its page
//	x-gale-stateful     on a type: it always keeps state, and so its tuples are routed by their key
//	x-gale-order        on a type or an object: its settings, in written order
//	x-gale-kind         on a setting, and on the items or values of a list or a map:
//	                    string, boolean, integer, number, duration, size, list, map,
//	                    object, any; secret, url, path; selector, value, script, sql;
//	                    type, integration, inputs, input, port, streams, aggregates, slide, auth;
//	                    and custom, with the type's own name in x-gale-custom
//	x-gale-items        on a list: the kind of its items
//	x-gale-options      on an aggregate's function: an object with the options that may stand beside it
//	x-gale-enum         the choices, without null and ${VAR}
//	x-gale-min, -max    the bounds of a duration or a size, as a file would give them
//	x-gale-integration  on the setting integration: the type that it must name
//	x-gale-secret       the setting, and all within it, is secret
//	x-gale-variables    a ${VAR} expands in its text
//	x-gale-common       Gale applies the setting, not the type
//
// Where a setting has several forms, they are its types, or its anyOf with the long one first.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"

	"github.com/galestream/gale/internal/authoring/reference"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// node is one schema.
type node map[string]any

// with returns a copy of n that also has the keywords of more.
func (n node) with(more node) node {
	merged := maps.Clone(n)
	maps.Copy(merged, more)
	return merged
}

func anyOf(forms ...node) node { return node{"anyOf": forms} }

func ref(definition string) node { return node{"$ref": "#/definitions/" + definition} }

const (
	namePattern      = `^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`
	referencePattern = `^[A-Za-z0-9_]{1,64}$`
)

// Topology returns the draft-07 JSON Schema of a topology file, indented and with a
// final newline. The same types always give the same bytes.
func Topology(registry *topology.Registry) []byte {
	d := definitions{"value": valueDefinition()}
	types := reference.Types(registry)
	filled := func(key string) node {
		return node{"required": []string{key}, "properties": node{key: node{"type": "object", "minProperties": 1}}}
	}
	root := node{
		"$schema": "http://json-schema.org/draft-07/schema#",
		"title":   "Gale topology",
		"type":    "object",
		"properties": node{
			"name": matching(namePattern, "A name is 1 to 64 ASCII letters, digits, _ and -, and does not start with -.").
				with(node{"type": scalars, "x-gale-kind": "string", "description": "The topology's name."}),
			"vars":         node{"type": []string{"object", "null"}, "description": "Values that differ by environment, each with a default that gives its type."},
			"integrations": d.section("integration", namePattern, "Named connections, which spouts and bolts share.", types["integration"]),
			"spouts":       d.section("spout", referencePattern, "The sources, by reference: letters, digits and _.", types["spout"]),
			"bolts":        d.section("bolt", referencePattern, "The steps, by reference: letters, digits and _.", types["bolt"]),
		},
		"x-gale-order":         []string{"name", "vars", "integrations", "spouts", "bolts"},
		"required":             []string{"name"},
		"additionalProperties": false,
		"if":                   filled("bolts"),
		"else":                 filled("spouts"),
		"definitions":          d,
	}
	var out bytes.Buffer
	compact, err := value.Of(root)
	if err := errors.Join(err, json.Indent(&out, []byte(compact.JSON()+"\n"), "", "  ")); err != nil {
		panic("schema: " + err.Error()) // every part is plain JSON
	}
	return out.Bytes()
}

// definitions are the schemas that others refer to, by name.
type definitions map[string]node

// section defines the types of one role, and returns the map of its entries.
func (d definitions) section(role, keyPattern, description string, types []reference.Type) node {
	section := node{
		"description": description, "type": []string{"object", "null"},
		"propertyNames": node{"pattern": keyPattern}, "additionalProperties": false,
	}
	if len(types) == 0 {
		return section
	}
	var names, summaries []string
	var choices []node
	for _, t := range types {
		names, summaries = append(names, t.Name), append(summaries, t.Summary())
		// An if for each type, unlike a oneOf, has an editor report the chosen type's errors alone.
		choices = append(choices, node{
			"if":   node{"required": []string{"type"}, "properties": node{"type": node{"const": t.Name}}},
			"then": d.define(role, t),
		})
	}
	section["additionalProperties"] = node{
		"type": "object", "required": []string{"type"}, "allOf": choices,
		"properties": node{"type": node{
			"description": "The type of " + role + ".", "x-gale-kind": "type",
			"enum": names, "markdownEnumDescriptions": summaries,
		}},
	}
	return section
}
