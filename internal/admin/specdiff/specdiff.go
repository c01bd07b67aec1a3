// Package specdiff says in words how two revisions of a topology differ.
package specdiff

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/authoring/excerpt"
	"github.com/galestream/gale/internal/authoring/secret"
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
	lines = changedVars(before.Spec.Vars, after.Spec.Vars, slices.Concat(old, next))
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
	return slices.Concat(lines, changedFiles(before.Spec.Files, after.Spec.Files), changedCopies(before.Spec.Copies, after.Spec.Copies))
}

// changedVars shows no value that is a secret by its name or its look, or by a setting that it is put in.
func changedVars(before, after value.Value, entries []*entry) (lines []string) {
	show := func(name string, v value.Value) string {
		field := []setting.Field{{Name: name, Type: setting.Type{Kind: setting.KindAny}}}
		if slices.ContainsFunc(entries, func(e *entry) bool { return e.unknown || e.screen.Hides(field, name, v) }) {
			return "(hidden)"
		}
		return v.JSON()
	}
	for name, is := range after.Members() {
		if was, had := before.Lookup(name); had && was != is {
			from, to := excerpt.Apart(show(name, was), show(name, is), mostShown)
			lines = append(lines, fmt.Sprintf("~ var %s: %s -> %s", name, from, to))
		} else if !had {
			lines = append(lines, fmt.Sprintf("+ var %s: %s", name, excerpt.Of(show(name, is), mostShown)))
		}
	}
	return lines
}

// changedCopies compares the files of programs, of which a folder can gain or lose some with the same settings.
func changedCopies(before, after map[string]setting.File) (lines []string) {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[path]; !stays {
			lines = append(lines, "- file "+path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if was, had := before[path]; !had {
			lines = append(lines, "+ file "+path)
		} else if !bytes.Equal(was.Data, after[path].Data) || was.Executable != after[path].Executable {
			lines = append(lines, "~ file "+path)
		}
	}
	return lines
}

// changedFiles also has a file with a new text that takes another's place. That may
// happen with the same settings, since a file is named from the topology's folder.
func changedFiles(before, after map[string]string) (lines []string) {
	gone := maps.Clone(before)
	maps.DeleteFunc(gone, func(path, _ string) bool { _, stays := after[path]; return stays })
	for _, path := range slices.Sorted(maps.Keys(after)) {
		was, had := before[path]
		if had && was != after[path] || !had && len(gone) > 0 && !slices.Contains(slices.Collect(maps.Values(gone)), after[path]) {
			lines = append(lines, "~ the text of "+path)
		}
	}
	return lines
}

type entry struct {
	name, dir string
	settings  value.Value
	// fields are the settings that Gale applies, and then those of the type.
	fields []setting.Field
	// unknown says that the type is not here.
	unknown bool
	// decoded has its relative paths resolved, with the default of each variable.
	decoded value.Value
	screen  *secret.Screen
}

func (s Side) entries() (all []*entry, byName map[string]*entry) {
	byName, screen := map[string]*entry{}, &secret.Screen{}
	add := func(noun string, entries []topology.Entry, common []setting.Field) {
		for _, written := range entries {
			e := &entry{name: noun + " " + written.Name, dir: s.Spec.Dir, settings: written.Settings, fields: common, unknown: s.Plan == nil, screen: screen}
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
	_, _, err := configure(nil)
	if e.unknown = err != nil; e.unknown {
		return
	}
	// Every variable is empty, so that its default counts. Whatever is then wrong
	// is left out, and the rest is filled in all the same.
	config, _, _ := configure(func(string) (string, bool) { return "", true })
	e.fields, e.decoded = slices.Concat(e.fields, setting.Describe(config)), setting.Encode(config)
	e.screen.Learn(e.fields, e.settings)
}

// mostShown is how many characters of a setting a line has.
const mostShown = 120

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
		f, _ := named(next.fields, name)
		if !same(was, is, f.Type) {
			from, to := excerpt.Apart(old.show(name), next.show(name), mostShown)
			lines = append(lines, fmt.Sprintf("~ %s: %s: %s -> %s", next.name, name, from, to))
		} else if moved && hasPath(f) && (old.decoded.Get(name) != next.decoded.Get(name) || mayBeRelative(is, f.PathAfter)) {
			lines = append(lines, fmt.Sprintf("~ %s: %s: a relative path starts from %s, not %s", next.name, name, next.dir, old.dir))
		}
	}
	if moved && next.unknown {
		lines = append(lines, fmt.Sprintf("~ %s: any relative path starts from %s, not %s", next.name, next.dir, old.dir))
	}
	return lines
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

// hasPath reports whether a setting, or one inside it, may be a path.
func hasPath(f setting.Field) bool {
	t := f.Type
	for t.Elem != nil {
		t = *t.Elem
	}
	return f.Path || f.PathAfter != "" || slices.ContainsFunc(t.Fields, hasPath)
}

var leadingVariable = regexp.MustCompile(`^\$\{\w+\}`)

// mayBeRelative reports whether a path begins with a variable that has no default.
func mayBeRelative(v value.Value, prefix string) (found bool) {
	for _, scalar := range setting.Scalars(v) {
		found = found || leadingVariable.MatchString(strings.TrimPrefix(scalar.Plain(), prefix))
	}
	return found
}

func (e *entry) show(name string) string {
	v := e.settings.Get(name)
	switch _, known := named(e.fields, name); {
	case v.IsNull():
		return "(not set)"
	case !known, e.screen.Hides(e.fields, name, v):
		return "(hidden)"
	}
	return v.JSON()
}
