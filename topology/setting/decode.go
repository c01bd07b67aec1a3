package setting

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/value"
)

// Options are what [Decode] needs from outside the settings.
type Options struct {
	// Env finds variables. If it is nil, each ${VAR} stays as it is written.
	Env Env
	// Dir is where relative paths start. If it is empty, they stay relative.
	Dir string
	// Others are top-level settings that the caller reads itself. Decode passes
	// over them, and suggests them for a near miss.
	Others []string
	// ReadFile and ReadTree are given to each field of their types.
	ReadFile ReadFile
	ReadTree ReadTree
	// Data says that each value.Value is data, such as a tuple, in which ${ means nothing.
	Data bool
}

// Decode reads an object of settings into the struct that into points to. It
// returns the secrets in them, and every problem. Despite a problem it fills in
// all the settings that it can.
//
// A setting that is missing or null keeps what the struct already holds, or else
// gets its default; either is then treated as if it had been written. Nothing
// that the struct points to is changed, so a copy of a prototype is safe to pass.
// A struct that is not given gets its defaults, but its rules do not apply.
//
// A string setting takes a number or a boolean as its text, and a list takes a
// lone value as its only element. Variables expand in strings and where a
// [Custom] asks for it, and are refused in a value.Value and in the keys of a map.
//
// Decode panics if a tag is malformed or a tagged field cannot be a setting.
func Decode(v value.Value, into any, o Options) (secrets []string, problems Problems) {
	d := &decoder{Options: o, unexpanded: map[string]bool{}}
	d.object(v, reflect.ValueOf(into).Elem(), place{})
	secrets = slices.Compact(slices.Sorted(slices.Values(d.secrets)))
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" }), d.problems
}

type decoder struct {
	Options
	secrets  []string
	problems Problems
	// broken counts the problems that leave a struct unfit for its Check.
	broken int
	// unexpanded has the paths of the settings that still hold a ${VAR}.
	unexpanded map[string]bool
}

// place is a value's path, with the rules of the field that it is, or is in.
type place struct {
	path []string
	field
	// element says that the value is in the field's list or map.
	element bool
}

func (p place) below(name string) []string { return append(slices.Clip(p.path), name) }

func (p place) item(name string) place {
	p.path, p.element = p.below(name), true
	return p
}

func pathKey(path []string) string { return fmt.Sprintf("%q", path) }

func (d *decoder) failf(path []string, format string, args ...any) {
	d.broken++
	d.problems = append(d.problems, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (d *decoder) object(v value.Value, into reflect.Value, at place) {
	if v.Kind() != value.KindObject && !v.IsNull() {
		d.mismatch(v, at, "a map of settings")
		return
	}
	d.lendReaders(into)
	broken := d.broken
	fields := fieldsOf(into.Type())
	misspelled := d.unknown(v, fields, at)
	for _, f := range fields {
		target := into.FieldByIndex(f.index)
		f.Secret = f.Secret || at.Secret
		here := place{path: at.below(f.Name), field: f}
		if given, _ := v.Lookup(f.Name); !d.setting(given, target, here) && f.Required && !misspelled[f.Name] {
			d.failf(here.path, "is required")
		}
	}
	if d.broken == broken {
		d.check(into, at)
	}
}

// lendReaders fills in a struct's ways to read files, and those of the structs that it embeds.
func (d *decoder) lendReaders(into reflect.Value) {
	for f, field := range into.Fields() {
		switch {
		case !field.CanSet():
		case f.Type == reflect.TypeFor[ReadFile]():
			field.Set(reflect.ValueOf(d.ReadFile))
		case f.Type == reflect.TypeFor[ReadTree]():
			field.Set(reflect.ValueOf(d.ReadTree))
		case lends(f):
			d.lendReaders(field)
		}
	}
}

// unknown reports the keys that are not settings, and returns the settings that
// they seem to be meant for.
func (d *decoder) unknown(v value.Value, fields []field, at place) (misspelled map[string]bool) {
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	own := len(names)
	if len(at.path) == 0 {
		names = append(names, d.Others...)
	}
	misspelled = map[string]bool{}
	for name := range v.Members() {
		if slices.Contains(names, name) {
			continue
		}
		d.problems = append(d.problems, Problem{at.below(name), "unknown setting" + words.Hint(name, "settings", names)})
		if meant := words.Nearest(name, names); slices.Contains(names[:own], meant) {
			misspelled[meant] = true
			d.broken++
		}
	}
	return misspelled
}

// setting decodes one field of a struct, and reports whether it has a value.
func (d *decoder) setting(v value.Value, into reflect.Value, at place) bool {
	if v.IsNull() {
		v = encodeField(into)
	}
	if v.IsNull() && at.Default != "" {
		v = kindOf(at.typ).Written(at.Default)
	}
	if v.IsNull() {
		if into.Kind() == reflect.Struct && kindOf(at.typ) == KindObject {
			for _, f := range fieldsOf(at.typ) {
				d.setting(value.Null, into.FieldByIndex(f.index), place{path: at.below(f.Name), field: f})
			}
		}
		return false
	}
	if at.Required && isEmpty(v, kindOf(at.typ)) {
		d.failf(at.path, "must not be empty")
		return true
	}
	d.value(v, into, at)
	return true
}

func isEmpty(v value.Value, kind Kind) bool {
	return v == value.String("") || value.Equal(v, value.Array()) || kind == KindMap && value.Equal(v, value.Object())
}

func (d *decoder) value(v value.Value, into reflect.Value, at place) {
	kind := kindOf(into.Type())
	if v.IsNull() {
		into.SetZero()
		if kind != KindAny && kind != KindList && kind != KindMap {
			d.failf(at.path, "has no value")
		}
		return
	}
	if into.Kind() == reflect.Pointer {
		own := reflect.New(into.Type().Elem())
		if !into.IsNil() {
			own.Elem().Set(into.Elem())
		}
		d.value(v, own.Elem(), at)
		into.Set(own)
		return
	}
	switch kind {
	case KindCustom:
		d.custom(v, into, at)
	case KindAny:
		if !d.Data && !at.Code {
			v = value.Trusted(d.literal(v.JSON(), at.path))
		}
		into.Set(reflect.ValueOf(v))
		d.conceal(v, at)
	case KindObject:
		d.object(v, into, at)
	case KindList:
		d.list(v, into, at)
	case KindMap:
		d.mapping(v, into, at)
	case KindString:
		d.text(v, into, at)
	default:
		d.scalar(v, into, at)
	}
}

func (d *decoder) list(v value.Value, into reflect.Value, at place) {
	list := reflect.MakeSlice(into.Type(), 0, 0)
	add := func(element value.Value, here place) {
		var old reflect.Value
		if list.Len() < into.Len() {
			old = into.Index(list.Len())
		}
		list = reflect.Append(list, d.element(element, into.Type().Elem(), old, here))
	}
	switch kind := kindOf(into.Type().Elem()); {
	case v.Kind() == value.KindArray:
		for i, element := range v.Elements() {
			add(element, at.item(strconv.Itoa(i)))
		}
	case kind == KindObject, v.Kind() == value.KindObject && kind != KindCustom:
		d.mismatch(v, at, "a list")
	default:
		add(v, at)
	}
	into.Set(list)
}

func (d *decoder) mapping(v value.Value, into reflect.Value, at place) {
	if v.Kind() != value.KindObject {
		d.mismatch(v, at, "a map")
		return
	}
	mapping := reflect.MakeMap(into.Type())
	for name, member := range v.Members() {
		key := reflect.ValueOf(d.literal(name, at.below(name))).Convert(into.Type().Key())
		mapping.SetMapIndex(key, d.element(member, into.Type().Elem(), into.MapIndex(key), at.item(name)))
	}
	into.Set(mapping)
}

func (d *decoder) literal(text string, path []string) string {
	text, err := Literal(text)
	if err != nil {
		d.failf(path, "%v", err)
	}
	return text
}

// element decodes one element of a list or a map. A struct inherits the untagged
// fields of old, the element that it replaces, if there is one.
func (d *decoder) element(v value.Value, t reflect.Type, old reflect.Value, at place) reflect.Value {
	element := reflect.New(t).Elem()
	if old = reflect.Indirect(old); old.IsValid() && old.Kind() == reflect.Struct && kindOf(t) == KindObject {
		if t.Kind() == reflect.Pointer {
			element.Set(reflect.New(t.Elem()))
		}
		inner := reflect.Indirect(element)
		inner.Set(old)
		for _, f := range fieldsOf(old.Type()) {
			inner.FieldByIndex(f.index).SetZero()
		}
	}
	d.value(v, element, at)
	return element
}

func (d *decoder) custom(v value.Value, into reflect.Value, at place) {
	into.SetZero()
	custom := into.Addr().Interface().(Custom)
	var failed []error
	err := custom.DecodeSetting(v, func(text string) (string, error) {
		expanded, err := d.expand(text, at, v == value.String(text))
		if err != nil {
			failed = append(failed, err)
		}
		return expanded, err
	})
	problems, several := errors.AsType[Problems](err)
	switch {
	case err == nil:
	case at.Secret && len(failed) > 0:
		d.failf(at.path, "%v", failed[0])
	case at.Secret:
		d.failf(at.path, "is not a valid %s", custom.SettingType()) // its own message may quote it
	case several:
		for _, p := range problems {
			d.failf(slices.Concat(at.path, p.Path), "%s", p.Message)
		}
	default:
		d.failf(at.path, "%v", err)
	}
}

// expand expands a setting's text, or a piece of it unless whole, and notes the
// secrets in the result.
func (d *decoder) expand(text string, at place, whole bool) (string, error) {
	e, err := expansion{text: text}, error(nil)
	if !at.Code {
		e, err = expand(text, d.Env)
	}
	switch {
	case err != nil:
		return "", err
	case d.Env == nil && len(e.names) > 0:
		d.unexpanded[pathKey(at.path)] = true
		if at.element {
			d.unexpanded[pathKey(at.path[:len(at.path)-1])] = true
		}
	case e.text == "" && len(e.names) > 0 && at.Required && whole:
		return "", fmt.Errorf("must not be empty, but %s empty", variablesAre(e.names))
	case at.Secret:
		// A service that echoes "Bearer ${TOKEN}" may well echo the token alone.
		d.secrets = append(append(d.secrets, e.text), e.values...)
	}
	d.secrets = append(d.secrets, e.secrets...)
	if at.URL && !d.unexpanded[pathKey(at.path)] {
		d.secrets = append(d.secrets, urlSecrets(e.text)...)
	}
	return e.text, nil
}

// check runs the Check of a struct and of those embedded in it. Go may have
// promoted one from the other, so a problem that repeats is reported once.
func (d *decoder) check(config reflect.Value, at place) {
	for f, embedded := range config.Fields() {
		if lends(f) && f.IsExported() {
			d.check(embedded, at)
		}
	}
	checker, ok := config.Addr().Interface().(Checker)
	if !ok {
		return
	}
	for _, p := range checker.Check() {
		p.Path = slices.Concat(at.path, p.Path)
		repeats := func(q Problem) bool { return q.Message == p.Message && slices.Equal(q.Path, p.Path) }
		if !d.unexpanded[pathKey(p.Path)] && !slices.ContainsFunc(d.problems, repeats) {
			d.problems = append(d.problems, p)
		}
	}
}

// DecodeCopy is [Decode] into a copy of a prototype, which is a struct or a
// pointer to one, and may be held in an interface. The copy has the prototype's Go
// type and its untagged fields.
func DecodeCopy[C any](v value.Value, prototype C, o Options) (config C, secrets []string, problems Problems) {
	original := reflect.ValueOf(prototype)
	own := reflect.New(pointee(original.Type()))
	if content := reflect.Indirect(original); content.IsValid() {
		own.Elem().Set(content)
	}
	secrets, problems = Decode(v, own.Interface(), o)
	if original.Kind() != reflect.Pointer {
		own = own.Elem()
	}
	return own.Interface().(C), secrets, problems
}
