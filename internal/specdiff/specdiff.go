// Package specdiff says in words how two revisions of a topology differ.
package specdiff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Side is one revision. The plan tells which of a type's own settings are secret;
// without it, all are.
type Side struct {
	Spec *topology.Spec
	Plan *topology.Plan
}

// Between returns a line for each entry that is added (+) or removed (-), and for
// each setting that changes (~). Comments, layout and the order of entries and of
// their settings are no change.
func Between(before, after Side) (lines []string) {
	old, oldByName := before.entries()
	next, nextByName := after.entries()
	for _, e := range old {
		if nextByName[e.name] == nil {
			lines = append(lines, "- "+e.name)
		}
	}
	for _, e := range next {
		if was := oldByName[e.name]; was != nil {
			lines = append(lines, changes(was, e)...)
		} else {
			lines = append(lines, fmt.Sprintf("+ %s (%s)", e.name, e.settings.Get("type").Plain()))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(after.Spec.Files)) {
		if was, had := before.Spec.Files[path]; had && was != after.Spec.Files[path] {
			lines = append(lines, "~ the text of "+path)
		}
	}
	return lines
}

type entry struct {
	name, dir string
	settings  value.Value
	// common are the settings that Gale applies, and own those of the type.
	common, own []setting.Field
	// unknown says that the type is not here.
	unknown bool
	// decoded has its relative paths resolved, with the default of each variable.
	decoded value.Value
	secrets []string
}

func (s Side) entries() (all []*entry, byName map[string]*entry) {
	byName = map[string]*entry{}
	add := func(noun string, entries []topology.Entry, common []setting.Field) {
		for _, written := range entries {
			e := &entry{name: noun + " " + written.Name, dir: s.Spec.Dir, settings: written.Settings, common: common, unknown: s.Plan == nil}
			all, byName[e.name] = append(all, e), e
		}
	}
	shared, spouts, bolts := topology.CommonSettings()
	add("integration", s.Spec.Integrations, []setting.Field{{Name: "type"}})
	add("spout", s.Spec.Spouts, slices.Concat(shared, spouts))
	add("bolt", s.Spec.Bolts, slices.Concat(shared, bolts))
	if s.Plan == nil {
		return all, byName
	}
	for _, c := range s.Plan.Components {
		if c.Spout != nil {
			decode(c.Spout.Configure, byName["spout "+c.Ref])
		} else {
			decode(c.Bolt.Configure, byName["bolt "+c.Ref])
		}
	}
	for name, integration := range s.Plan.Integrations {
		decode(integration.Configure, byName["integration "+name])
	}
	return all, byName
}

func decode[C any](configure topology.Configure[C], e *entry) {
	_, secrets, err := configure(nil)
	if e.unknown = err != nil; e.unknown {
		return
	}
	// Every variable is empty, so that its default counts. Whatever is then wrong
	// is left out, and the rest is filled in all the same.
	config, _, _ := configure(func(string) (string, bool) { return "", true })
	e.own, e.decoded, e.secrets = setting.Describe(config), setting.Encode(config), slices.DeleteFunc(secrets, setting.HasVariable)
}

func changes(old, next *entry) (lines []string) {
	var names []string
	for _, e := range []*entry{next, old} {
		for name := range e.settings.Members() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	moved := old.dir != next.dir
	for _, name := range names {
		was, is := old.settings.Get(name), next.settings.Get(name)
		f, known := next.field(name)
		if !same(was, is, f.Type) {
			lines = append(lines, fmt.Sprintf("~ %s: %s: %s -> %s", next.name, name, old.show(name), next.show(name)))
		} else if moved && known && within(f, isPath) && (old.decoded.Get(name) != next.decoded.Get(name) || mayBeRelative(is)) {
			lines = append(lines, fmt.Sprintf("~ %s: %s: starts from %s, not %s", next.name, name, next.dir, old.dir))
		}
	}
	if moved && next.unknown {
		lines = append(lines, fmt.Sprintf("~ %s: any relative path starts from %s, not %s", next.name, next.dir, old.dir))
	}
	return lines
}

func (e *entry) field(name string) (setting.Field, bool) {
	if f, found := named(e.common, name); found {
		return f, true
	}
	return named(e.own, name)
}

func named(fields []setting.Field, name string) (setting.Field, bool) {
	if i := slices.IndexFunc(fields, func(f setting.Field) bool { return f.Name == name }); i >= 0 {
		return fields[i], true
	}
	return setting.Field{}, false
}

// same ignores the order of settings and of a map's keys. Within a free-form
// value the order counts, since it shows in the output.
func same(a, b value.Value, t setting.Type) bool {
	switch {
	case a == b:
		return true
	case t.Kind == setting.KindList && (a.Kind() != value.KindArray || b.Kind() != value.KindArray):
		return same(a, b, *t.Elem)
	case t.Kind == setting.KindList:
		return maps.EqualFunc(maps.Collect(a.Elements()), maps.Collect(b.Elements()), func(a, b value.Value) bool { return same(a, b, *t.Elem) })
	case t.Kind != setting.KindMap && t.Kind != setting.KindObject, a.Kind() != value.KindObject, b.Kind() != value.KindObject:
		return false
	}
	others := maps.Collect(b.Members())
	for name, member := range a.Members() {
		f, _ := named(t.Fields, name)
		if t.Elem != nil {
			f.Type = *t.Elem
		}
		if other, found := others[name]; !found || !same(member, other, f.Type) {
			return false
		}
		delete(others, name)
	}
	return len(others) == 0
}

// within reports whether a setting, or one inside it, passes a test.
func within(f setting.Field, test func(setting.Field) bool) bool {
	t := f.Type
	for t.Elem != nil {
		t = *t.Elem
	}
	return test(f) || slices.ContainsFunc(t.Fields, func(f setting.Field) bool { return within(f, test) })
}

func isPath(f setting.Field) bool   { return f.Path }
func isSecret(f setting.Field) bool { return f.Secret }
func isURL(f setting.Field) bool    { return f.URL }

// login matches a URL with a password, which any setting may hold.
var login = regexp.MustCompile(`://[^\s/]*:\S+@`)

var bareVariable = regexp.MustCompile(`\$\{\w+\}`)

// mayBeRelative reports whether a path begins with a variable that has no default.
func mayBeRelative(v value.Value) bool {
	return anyLeaf(v, func(text string) bool {
		at := bareVariable.FindStringIndex(text)
		return at != nil && at[0] == 0
	})
}

func anyLeaf(v value.Value, test func(text string) bool) bool {
	found := v.Kind() != value.KindObject && v.Kind() != value.KindArray && test(v.Plain())
	for _, member := range v.Members() {
		found = found || anyLeaf(member, test)
	}
	for _, element := range v.Elements() {
		found = found || anyLeaf(element, test)
	}
	return found
}

// show goes by a setting's tags as well as by the decoded secrets, because those
// lack what is written around a variable or as its default.
func (e *entry) show(name string) string {
	const most = 120
	v := e.settings.Get(name)
	f, known := e.field(name)
	secret := func(text string) bool {
		return within(f, isSecret) && bareVariable.FindString(text) != text ||
			within(f, isURL) && strings.ContainsAny(text, "@?") || login.MatchString(text) ||
			slices.ContainsFunc(e.secrets, func(secret string) bool { return strings.Contains(text, secret) })
	}
	text := v.JSON()
	switch {
	case v.IsNull():
		return "(not set)"
	case !known, anyLeaf(v, secret):
		return "(hidden)"
	case len(text) > most:
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
