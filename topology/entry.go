package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

// entry is an [Entry] while it is compiled. It knows which of its settings are
// already reported, so that nothing more is said of them or of what follows from them.
type entry struct {
	Entry
	role
	*compiler
	// built is set for an entry of a [Builder].
	built *built
	// faulty has the pointer of each reported setting as true, and of those
	// around one as false.
	faulty map[string]bool
}

func (e *entry) String() string { return e.noun + " " + words.Quote(e.Name) }

func (e *entry) path(below []string) []string {
	return append([]string{e.section, e.Name}, below...)
}

// failf reports a sentence whose subject is the entry, at the setting at path.
func (e *entry) failf(path []string, format string, args ...any) {
	e.errs = append(e.errs, e.spec.errorf(e.path(path), "%s %s", e.String(), fmt.Sprintf(format, args...)))
}

func (e *entry) report(problems setting.Problems) {
	for _, p := range problems {
		e.markFaulty(p.Path)
	}
	e.errs = append(e.errs, e.errorsOf(problems)...)
}

func (e *entry) markFaulty(path []string) {
	if e.faulty == nil {
		e.faulty = map[string]bool{}
	}
	for n := 1; n <= len(path); n++ {
		key := pointer(path[:n])
		e.faulty[key] = e.faulty[key] || n == len(path)
	}
}

func (e *entry) errorsOf(problems setting.Problems) Errors {
	var errs Errors
	for _, p := range problems {
		errs = append(errs, e.spec.errorf(e.path(p.Path), "%s: %v", e.String(), setting.Problems{p}))
	}
	return errs
}

// sound reports whether nothing is known to be wrong at, within or around a setting.
func (e *entry) sound(path ...string) bool {
	for n := 1; n < len(path); n++ {
		if e.faulty[pointer(path[:n])] {
			return false
		}
	}
	_, touched := e.faulty[pointer(path)]
	return !touched
}

func (e *entry) has(name string) bool { return !e.Settings.Get(name).IsNull() }

// misspells reports whether a key seems to be meant for a common setting, whose
// absence is then no news.
func (e *entry) misspells(name string) bool {
	for key := range e.Settings.Members() {
		if key != name && words.Nearest(key, e.common) == name {
			return true
		}
	}
	return false
}

// decodeCommon reads the common settings among settings. It returns false if
// those are not even a map.
func (e *entry) decodeCommon(settings value.Value, into any) bool {
	if kind := settings.Kind(); kind != value.KindObject && kind != value.KindNull {
		e.failf(nil, "must be a map of settings, one of them its type")
		return false
	}
	var members []value.Member
	for name, member := range settings.Members() {
		if slices.Contains(e.common, name) {
			members = append(members, value.Field(name, member))
		}
	}
	_, problems := setting.Decode(value.Object(members...), into, setting.Options{})
	e.report(problems)
	e.refuseVarsInCode(into)
	for path, v := range setting.Scalars(value.Object(members...)) {
		inCode := func(code string) bool { return strings.HasPrefix(pointer(path)+"/", code+"/") }
		if setting.HasVariable(v.Plain()) && e.sound(path...) && !slices.ContainsFunc(codeSettings, inCode) {
			e.report(setting.Problems{{Path: path, Message: "cannot use ${VAR}, because it is read before any worker's variables are; declare a var, and write ${vars.NAME}"}})
		}
	}
	return true
}

// resolved is an entry's own settings, decoded without variables.
type resolved[C any] struct {
	config C
	// valid is false if a problem may have left the config incomplete.
	valid     bool
	configure Configure[C]
	unopened  unopened
}

// resolve finds an entry's type, and checks the type's own settings. It returns
// false if there is no such type.
func resolve[C any](e *entry, typeName string) (resolved[C], bool) {
	prototype, found := e.types[e.section][typeName].(C)
	if e.built != nil {
		prototype, found = e.built.config.(C)
	}
	if !found && e.adopted != nil {
		absent, _ := absentType(e.role, e.adopted[e.Name]).(C)
		return resolved[C]{absent, true, func(setting.Env) (none C, _ []string, _ error) {
			return none, nil, fmt.Errorf("this program has no %s type %q", e.noun, typeName)
		}, func(setting.ReadFile, setting.ReadTree) any { return nil }}, true
	}
	if !found {
		names := slices.Sorted(maps.Keys(e.types[e.section]))
		switch what := e.noun + " types"; {
		case !e.sound("type"):
		case typeName == "":
			e.failf(nil, "needs a type%s", words.Hint("", what, names))
		default:
			e.failf([]string{"type"}, "has the unknown type %s%s", words.Quote(typeName), words.Hint(typeName, what, names))
		}
		return resolved[C]{}, false
	}

	options := setting.Options{Dir: e.spec.Dir, Others: e.common, ReadFile: e.spec.readFile, ReadTree: e.spec.readTree}
	config, _, problems := setting.DecodeCopy(e.Settings, prototype, options)
	e.report(problems)
	e.refuseVarsInCode(config)
	own := settingNames(prototype)
	// A stray key harms the config only if it is meant for one of its settings.
	harms := func(p setting.Problem) bool {
		return len(p.Path) != 1 || words.Nearest(p.Path[0], own) != ""
	}
	configure := func(env setting.Env) (C, []string, error) {
		options := options
		options.Env = env
		config, secrets, problems := setting.DecodeCopy(e.Settings, prototype, options)
		return config, secrets, e.errorsOf(problems).Err()
	}
	return resolved[C]{config, !slices.ContainsFunc(problems, harms), configure, func(read setting.ReadFile, readTree setting.ReadTree) any {
		options := options
		options.ReadFile, options.ReadTree = read, readTree
		config, _, _ := setting.DecodeCopy(e.Settings, prototype, options) // its problems are reported
		return config
	}}, true
}
