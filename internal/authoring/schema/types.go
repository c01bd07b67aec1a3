package schema

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/authoring/reference"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

// define adds a type, and returns a reference to it. The common settings that it takes
// as they are get one definition for the whole role.
func (d definitions) define(role string, t reference.Type) node {
	var o object
	o.add("type", node{"const": t.Name, "x-gale-kind": "type", "description": t.Summary()}, true)
	if t.Integration != "" {
		o.add("integration", matching(namePattern, "This must be the name of an integration.").with(node{
			"type": scalars, "x-gale-kind": "integration", "x-gale-integration": t.Integration, "x-gale-common": true,
			"description": "The name of an integration of type " + t.Integration + ".",
		}), true)
	}
	o.addFields(t.Settings(), scope{variables: true, preset: setting.Encode(t.Config)})
	var common scope
	for _, rule := range t.Rules {
		if rule.Refused {
			common.refused = append(common.refused, rule.Setting)
		}
	}
	for _, f := range t.Common {
		f, differs := adjusted(f, t.Rules)
		switch {
		case slices.Contains(common.refused, f.Name):
			o.refuse(f)
		case f.Name == "type" || f.Name == "integration":
		case differs || len(common.within(f).refused) > 0:
			o.add(f.Name, commonSetting(f, common), false)
		default:
			name := "common." + role + "." + f.Name
			d[name] = commonSetting(f, common)
			o.add(f.Name, ref(name), false)
		}
	}

	n := o.schema().with(node{"x-gale-summary": t.Summary()})
	given := func(name string) node {
		return node{"required": []string{name}, "properties": node{name: node{"type": scalars, "minLength": 1}}}
	}
	if role == "bolt" {
		n["if"] = given("script_file")
		n["then"] = node{"properties": node{"script": node{"enum": []any{nil, ""}, "errorMessage": "Give script or script_file, not both.", "doNotSuggest": true}}}
	}
	if _, stateful := t.Config.(topology.Stateful); stateful {
		n["x-gale-stateful"] = true
	}
	if t.Scripted {
		n["else"] = given("script")
	}
	name := role + "." + t.Name
	d[name] = n
	return ref(url.PathEscape(strings.NewReplacer("~", "~0", "/", "~1").Replace(name)))
}

// adjusted returns a common setting with the default and the bound that a type's rules
// give it, and reports whether they give any.
func adjusted(f setting.Field, rules []topology.SettingRule) (_ setting.Field, differs bool) {
	for _, rule := range rules {
		if rule.Setting == f.Name && rule.Default != nil {
			f.Default, differs = fmt.Sprint(rule.Default), true
		}
		if rule.Setting == f.Name && rule.Max > 0 {
			f.Max, differs = strconv.Itoa(rule.Max), true
		}
	}
	return f, differs
}

// commonSetting adds the short forms and the kinds that package topology gives to some
// of the common settings, and their tags do not tell.
func commonSetting(f setting.Field, in scope) node {
	n := in.field(f).with(node{"x-gale-common": true})
	switch f.Name {
	case "inputs":
		return n.with(inputs(*f.Type.Elem))
	case "join", "state":
		long := in.within(f).object(f.Type.Fields)
		return anyOf(long, node{"type": []string{"boolean", "null"}}).
			with(node{"description": n["description"], "x-gale-kind": "object", "x-gale-common": true})
	case "script":
		delete(n, "pattern") // in code, ${ is no variable
		delete(n, "patternErrorMessage")
		n["x-gale-kind"] = "script"
	case "script_file":
		n["x-gale-kind"] = "path"
	case "after":
		n["x-gale-kind"] = "port"
	}
	return n
}

func inputs(input setting.Type) node {
	keyed := []string{string(grouping.Fields), string(grouping.PartialKey)}
	fields := slices.Clone(input.Fields)
	fields[slices.IndexFunc(fields, func(f setting.Field) bool { return f.Name == "grouping" })].Enum = slices.Concat(
		[]string{string(grouping.Shuffle), string(grouping.LocalOrShuffle)}, keyed, []string{string(grouping.All), string(grouping.Global)})
	long := scope{}.object(fields).with(node{
		"if":   node{"required": []string{"grouping"}, "properties": node{"grouping": node{"enum": keyed}}},
		"then": node{"required": []string{"fields"}},
	})
	short := matching(`^[A-Za-z0-9_]+(\.[A-Za-z0-9_-]*)?$`, "An input is a reference with an optional stream, such as route.large.")
	return short.with(node{
		"x-gale-kind": "inputs", "type": []string{"array", "string", "number", "null"},
		"items": long.with(short).with(node{"type": []string{"object", "string", "number"}}),
	})
}
