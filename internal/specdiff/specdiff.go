// Package specdiff says in words how two revisions of a topology differ.
package specdiff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Side is one revision. The plan tells which values are secret; without it, all are.
type Side struct {
	Spec *topology.Spec
	Plan *topology.Plan
}

// Between returns a line for each entry that is added (+) or removed (-), and for
// each setting that changes (~). Comments, layout and the order of entries and of
// their settings are no change.
func Between(before, after Side) (lines []string) {
	old, next := before.entries(), after.entries()
	for _, e := range old {
		if !slices.ContainsFunc(next, e.sameName) {
			lines = append(lines, "- "+e.name)
		}
	}
	for _, e := range next {
		if i := slices.IndexFunc(old, e.sameName); i >= 0 {
			lines = append(lines, changes(old[i], e, before.Spec.Dir, after.Spec.Dir)...)
		} else {
			lines = append(lines, fmt.Sprintf("+ %s (%s)", e.name, e.settings.Get("type").Plain()))
		}
	}
	return lines
}

type entry struct {
	name     string
	settings value.Value
	// decoded is null if the type is not known.
	decoded value.Value
	secrets []string
}

func (e entry) sameName(other entry) bool { return e.name == other.name }

func (s Side) entries() (all []entry) {
	add := func(noun string, entries []topology.Entry, decode func(name string, into *entry)) {
		for _, written := range entries {
			e := entry{name: noun + " " + written.Name, settings: written.Settings}
			if s.Plan != nil {
				decode(written.Name, &e)
			}
			all = append(all, e)
		}
	}
	add("integration", s.Spec.Integrations, func(name string, e *entry) {
		for _, c := range s.Plan.Components {
			if c.Integration != nil && c.Integration.Name == name {
				decode(c.Integration.Configure, e)
			}
		}
	})
	add("spout", s.Spec.Spouts, func(ref string, e *entry) { decode(s.Plan.Component(ref).Spout.Configure, e) })
	add("bolt", s.Spec.Bolts, func(ref string, e *entry) { decode(s.Plan.Component(ref).Bolt.Configure, e) })
	return all
}

func decode[C any](configure topology.Configure[C], e *entry) {
	if config, secrets, err := configure(nil); err == nil {
		e.decoded, e.secrets = setting.Encode(config), slices.DeleteFunc(secrets, setting.HasVariable)
	}
}

func changes(old, next entry, oldDir, nextDir string) (lines []string) {
	var names []string
	for _, e := range []entry{next, old} {
		for name := range e.settings.Members() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		was, is := old.settings.Get(name), next.settings.Get(name)
		if was != is {
			lines = append(lines, fmt.Sprintf("~ %s: %s: %s -> %s", next.name, name, old.show(was), next.show(is)))
		} else if old.decoded.Get(name) != next.decoded.Get(name) && oldDir != nextDir {
			lines = append(lines, fmt.Sprintf("~ %s: %s: starts from %s, not %s", next.name, name, nextDir, oldDir))
		}
	}
	return lines
}

func (e entry) show(v value.Value) string {
	const most = 120
	text := v.JSON()
	holds := func(secret string) bool {
		return strings.Contains(text, strings.Trim(value.String(secret).JSON(), `"`))
	}
	switch {
	case v.IsNull():
		return "(not set)"
	case e.decoded.IsNull() && v.Kind() != value.KindNumber, slices.ContainsFunc(e.secrets, holds):
		return "(hidden)"
	case len(text) > most:
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
