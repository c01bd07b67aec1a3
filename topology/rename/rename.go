// Package rename finds what must change in a topology's code when a component gets
// another reference. The key itself, inputs and after are the caller's to change.
// It also finds the calls that a changed name has left without a target, and the
// bolts that nothing feeds or calls.
package rename

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Edit is a setting's new text. Its path has the old reference.
type Edit struct {
	Path  []string `json:"path"`
	Value string   `json:"value"`
}

// Miss is a place that may use the old reference, and that no edit mends.
type Miss struct {
	Path []string `json:"path"`
	Why  string   `json:"why"`
}

// Changes is what a renaming takes.
type Changes struct {
	Edits  []Edit `json:"edits"`
	Missed []Miss `json:"missed"`
}

type renaming struct {
	Changes
	spec     *topology.Spec
	from, to string
	// callable says that the component is a bolt.
	callable bool
	// joined has the bolts whose output may have a field of the old name.
	joined map[string]bool
	// pairing has the types that emit a field for each parent.
	pairing map[string]bool
	// readsErrors says that the bolt at hand reads the failures, which name the component.
	readsErrors bool
}

// Component returns the changes, or says why a component cannot have that reference.
// The topology need not be valid.
func Component(spec *topology.Spec, registry *topology.Registry, from, to string) (Changes, error) {
	named := func(ref string) func(topology.Entry) bool {
		return func(e topology.Entry) bool { return e.Name == ref }
	}
	all := slices.Concat(spec.Spouts, spec.Bolts)
	r := &renaming{Changes: Changes{[]Edit{}, []Miss{}}, spec: spec, from: from, to: to, callable: slices.ContainsFunc(spec.Bolts, named(from))}
	switch {
	case !slices.ContainsFunc(all, named(from)):
		return Changes{}, fmt.Errorf("the topology has no spout or bolt %q", from)
	case from == to:
		return r.Changes, nil
	case !topology.ValidReference(to):
		return Changes{}, fmt.Errorf("%.80q is no reference; use 1 to 64 ASCII letters, digits and _", to)
	case slices.ContainsFunc(all, named(to)):
		return Changes{}, fmt.Errorf("another spout or bolt is named %q", to)
	}
	serves, configs := map[string]bool{}, map[string]topology.BoltConfig{} // by type
	r.pairing = map[string]bool{}
	for _, config := range registry.Spouts() {
		_, serves[config.SpoutInfo().Type] = config.(topology.Server)
	}
	for _, config := range registry.Bolts() {
		info := config.BoltInfo()
		configs[info.Type], r.pairing[info.Type] = config, info.Pairs
	}
	r.findJoined()
	for _, e := range spec.Spouts {
		if serves[e.Settings.Get("type").Plain()] && r.callable && e.Settings.Get("call").Plain() == from {
			r.Edits = append(r.Edits, Edit{[]string{"spouts", e.Name, "call"}, to})
		}
	}
	for _, e := range spec.Bolts {
		r.bolt(e, configs[e.Settings.Get("type").Plain()])
	}
	return r.Changes, nil
}

func (r *renaming) reads(e topology.Entry, stream string) bool {
	return slices.ContainsFunc(e.Inputs(), func(in topology.WrittenInput) bool {
		return in.From.Component == r.from && (stream == "" || in.From.Stream == stream)
	})
}

func (r *renaming) joins(e topology.Entry) bool {
	return r.reads(e, "") && (e.Settings.Get("join").Truthy() || r.pairing[e.Settings.Get("type").Plain()])
}

func (r *renaming) afterJoin(e topology.Entry) bool {
	return slices.ContainsFunc(e.Inputs(), func(in topology.WrittenInput) bool { return r.joined[in.From.Component] })
}

// findJoined fills in joined, with the joins of the component and all bolts after them, since any may pass on what it reads.
func (r *renaming) findJoined() {
	r.joined = map[string]bool{}
	for grown := true; grown; {
		grown = false
		for _, e := range r.spec.Bolts {
			if !r.joined[e.Name] && (r.joins(e) || r.afterJoin(e)) {
				r.joined[e.Name], grown = true, true
			}
		}
	}
}

// bolt goes through the settings of one bolt. The config is that of its type, or nil if that is unknown.
func (r *renaming) bolt(e topology.Entry, config topology.BoltConfig) {
	shared, _, fields := topology.CommonSettings()
	w := walk{renaming: r, code: map[string]language{"value": template, "selector": jq}}
	fields = append(fields, shared...)
	if config != nil {
		fields = append(fields, setting.Describe(config)...)
		for _, custom := range setting.Customs(config) {
			if _, ok := custom.(topology.ParentUser); ok && w.code[custom.SettingType()] == plain {
				w.code[custom.SettingType()] = jq
			}
		}
	}
	r.readsErrors = r.reads(e, topology.ErrorStream)
	input := use{parent: r.reads(e, ""), field: r.joins(e) && e.Settings.Has("join"), maybeField: r.joined[e.Name]}
	// Checks and scripts see the rows that the bolt produces, and a join's key each event.
	other := use{parent: input.parent, maybeField: input.maybeField}
	for name, v := range e.Settings.Members() {
		path := []string{"bolts", e.Name, name}
		i := slices.IndexFunc(fields, func(f setting.Field) bool { return f.Name == name })
		switch w.use = input; {
		case name == "script" || name == "script_file":
			if config == nil || !config.BoltInfo().Scripted {
				w.use = other
			}
			w.script(path, v.Plain())
		case name == "inputs":
			r.groupings(e)
		case i < 0:
			if (input.parent || input.maybeField) && len(places(v.JSON(), r.from)) > 0 {
				r.miss(path, "it has the old name, but the setting is unknown, so what that means there cannot be told")
			}
		default:
			switch name {
			case "checks":
				w.use = other
			case "join":
				w.use = use{parent: input.parent, maybeField: r.afterJoin(e)}
			}
			w.setting(path, v, fields[i].Type, plain)
		}
	}
}

func (r *renaming) groupings(e topology.Entry) {
	for i, in := range e.Inputs() {
		if r.joined[in.From.Component] && slices.ContainsFunc(in.Fields, func(field string) bool { return strings.Split(field, ".")[0] == r.from }) {
			r.miss([]string{"bolts", e.Name, "inputs", strconv.Itoa(i), "fields"}, fmt.Sprintf("it groups by %q, which may be the field that a join gave that name", r.from))
		}
	}
}

func (r *renaming) miss(path []string, why ...string) {
	for _, why := range why {
		r.Missed = append(r.Missed, Miss{path, why})
	}
}

// walk goes through the settings of one bolt.
type walk struct {
	*renaming
	use use
	// code has the language of a text in each custom type that holds any.
	code map[string]language
}

func (w walk) script(path []string, written string) {
	w.use.language = script
	if path[2] == "script" {
		w.text(path, written)
		return
	}
	text := w.spec.Files[written]
	rewritten, doubts := w.rewrite(text, w.use)
	if rewritten != text {
		w.miss(path, fmt.Sprintf("%s uses %q; change it there", written, w.from))
	}
	for _, doubt := range doubts {
		w.miss(path, "in "+written+", "+doubt)
	}
}

// setting finds the code in a value of type t. Within is the language of the custom type around it, if any.
func (w walk) setting(path []string, v value.Value, t setting.Type, within language) {
	if t.Kind == setting.KindList && v.Kind() != value.KindArray {
		t = *t.Elem
	}
	if t.Kind == setting.KindCustom {
		within = w.code[t.Name]
	}
	var inner setting.Type
	if t.Elem != nil {
		inner = *t.Elem
	}
	members := len(maps.Collect(v.Members()))
	for name, member := range v.Members() {
		if explicit := map[string]language{"jq": jq, "js": jsExpression}[name]; within != plain && explicit != plain && members == 1 {
			within = explicit
		}
		inner := inner
		if i := slices.IndexFunc(t.Fields, func(f setting.Field) bool { return f.Name == name }); i >= 0 {
			inner = t.Fields[i].Type
		}
		w.setting(append(slices.Clip(path), name), member, inner, within)
	}
	for i, element := range v.Elements() {
		w.setting(append(slices.Clip(path), strconv.Itoa(i)), element, inner, within)
	}
	text, ok := v.Text()
	w.use.language = within
	if ref, _, _ := strings.Cut(text, "."); t.Name == (topology.InputRef{}).SettingType() && ref == w.from {
		w.Edits = append(w.Edits, Edit{path, w.to + text[len(ref):]})
	} else if ok && within != plain {
		w.text(path, text)
	} else if t.Kind == setting.KindCustom && w.use.maybeField && slices.ContainsFunc(places(text, w.from), func(i int) bool { return i > 0 && text[i-1] == ':' }) {
		w.miss(path, fmt.Sprintf("its parameter :%s may be the field that a join gave that name", w.from))
	}
}

func (w walk) text(path []string, text string) {
	rewritten, doubts := w.rewrite(text, w.use)
	w.miss(path, doubts...)
	if rewritten != text {
		w.Edits = append(w.Edits, Edit{path, rewritten})
	}
}
