package topology

import (
	"slices"
	"strings"

	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// Spec is a topology as it was written, in a file or with a [Builder]: not yet
// checked, with no defaults, and with each ${VAR} unexpanded. It marshals to JSON
// and back. [Compile] makes a [Plan] of it.
type Spec struct {
	Name string `json:"name"`
	// Vars is an object of the declared vars, or null. After [Spec.Resolve] it has their values, which the
	// settings then hold too, and Assigned has those that were given.
	Vars     value.Value  `json:"vars,omitzero"`
	Assigned []Assignment `json:"-"`
	// Integrations, Spouts and Bolts are in written order.
	Integrations []Entry `json:"integrations,omitempty"`
	Spouts       []Entry `json:"spouts,omitempty"`
	Bolts        []Entry `json:"bolts,omitempty"`
	// Unknown are the file's other top-level keys. Compile refuses them, along
	// with whatever else is wrong.
	Unknown []string `json:"unknown,omitempty"`

	// File is the path as it was given, for messages.
	File string `json:"file,omitempty"`
	// Dir is the file's absolute folder, from which relative paths start. If it
	// is empty, they start from the working directory.
	Dir string `json:"dir,omitempty"`
	// Positions has the place of each key and list element in the file, by its
	// JSON Pointer: "/bolts/route/inputs/0".
	Positions map[string]Position `json:"positions,omitempty"`

	// Files has the text of each script_file, by its path as written, and of what [Plan.Pack] has
	// read. A script that has imports or is TypeScript is here as its bundle.
	Files map[string]string `json:"files,omitempty"`
	// Copies has the files that programs need, as [Plan.Pack] has read them, by their paths from Dir.
	Copies map[string]setting.File `json:"copies,omitempty"`
	// Unreadable says why each of the other scripts could not be read or bundled. Compile refuses them.
	Unreadable map[string]string `json:"unreadable,omitempty"`

	// Filled has, by its JSON Pointer, each setting that got text which is not plain from a var, and that var's name.
	Filled map[string]string `json:"-"`
}

// Entry is one named integration, spout or bolt of a [Spec].
type Entry struct {
	Name string `json:"name"`
	// Settings is an object of all that was written under the name, type included.
	Settings value.Value `json:"settings"`
}

// Position is a place in a file. Both numbers count from 1; zero means unknown.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// Position returns where a setting was written, such as ("bolts", "route",
// "inputs", "0"). For one that was not, it is the place of the nearest around it.
func (s *Spec) Position(path ...string) Position {
	for n := len(path); n >= 0; n-- {
		if position, ok := s.Positions[pointer(path[:n])]; ok {
			return position
		}
	}
	return Position{}
}

var (
	pointerEscapes   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescapes = strings.NewReplacer("~0", "~", "~1", "/")
)

func pointer(path []string) string {
	var text strings.Builder
	for _, name := range path {
		text.WriteByte('/')
		text.WriteString(pointerEscapes.Replace(name))
	}
	return text.String()
}

// Callee returns the bolt that a call means by a name: a reference or else a title, with or
// without "TOPOLOGY/" before it. If there is none, the entry has no name.
func (s *Spec) Callee(name string) Entry {
	for _, name := range []string{name, strings.TrimPrefix(name, s.Name+"/")} {
		i := slices.IndexFunc(s.Bolts, func(e Entry) bool { return e.Name == name })
		if i < 0 && name != "" {
			i = slices.IndexFunc(s.Bolts, func(e Entry) bool { return e.Settings.Has("title") && e.Settings.Get("title").Plain() == name })
		}
		if i >= 0 {
			return s.Bolts[i]
		}
	}
	return Entry{}
}

// IsForeign reports whether a call's name can only mean a bolt of another topology.
func (s *Spec) IsForeign(name string) bool {
	return strings.Contains(name, "/") && !strings.HasPrefix(name, s.Name+"/") && s.Callee(name).Name == ""
}

// section returns the entries under a top-level key, or nil if that is no section.
func (s *Spec) section(key string) *[]Entry {
	return map[string]*[]Entry{keyIntegrations: &s.Integrations, keySpouts: &s.Spouts, keyBolts: &s.Bolts}[key]
}
