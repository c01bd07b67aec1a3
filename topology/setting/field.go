package setting

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/galestream/gale/topology/value"
)

// Kind is the shape of a setting's value.
type Kind string

// The kinds. KindAny is a value.Value, and KindObject a struct.
const (
	KindString   Kind = "string"
	KindBool     Kind = "boolean"
	KindInteger  Kind = "integer"
	KindNumber   Kind = "number"
	KindDuration Kind = "duration"
	KindSize     Kind = "size"
	KindList     Kind = "list"
	KindMap      Kind = "map"
	KindObject   Kind = "object"
	KindAny      Kind = "any"
	KindCustom   Kind = "custom"
)

// kindOf looks through pointers. It panics on a type that cannot be a setting,
// which is a mistake in a program and never in a file.
func kindOf(t reflect.Type) Kind {
	t = pointee(t)
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[Custom]()):
		return KindCustom
	case t == reflect.TypeFor[value.Value]():
		return KindAny
	case t == reflect.TypeFor[time.Duration]():
		return KindDuration
	case t == reflect.TypeFor[Size]():
		return KindSize
	}
	switch t.Kind() {
	case reflect.String:
		return KindString
	case reflect.Bool:
		return KindBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return KindInteger
	case reflect.Float64:
		return KindNumber
	case reflect.Slice:
		return KindList
	case reflect.Struct:
		return KindObject
	case reflect.Map:
		if t.Key().Kind() == reflect.String {
			return KindMap
		}
	}
	panic(fmt.Sprintf("setting: a %v cannot be a setting", t))
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// field is one tagged field of a struct. Its rules also apply to each element of
// a list or a map. Only [Describe] fills in its Type.
type field struct {
	Field
	index []int
	// short is the index of a field that Go code may set instead, or nil.
	short []int
	typ   reflect.Type
}

// fieldsOf returns a struct's settings in order. One of an embedded struct gives
// way to an outer one of the same Go name, as in Go.
func fieldsOf(t reflect.Type) []field {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		tag, tagged := f.Tag.Lookup("gale")
		if !tagged || !inlined(t, f.Index) {
			continue
		}
		if !f.IsExported() {
			panic(fmt.Sprintf("setting: %v.%s has a gale tag but is not exported", t, f.Name))
		}
		parts := strings.Split(tag, ",")
		parsed := field{index: f.Index, typ: f.Type, Field: Field{
			Name: parts[0], Doc: f.Tag.Get("doc"), Default: f.Tag.Get("default"), Min: f.Tag.Get("min"), Max: f.Tag.Get("max"),
			PathAfter: f.Tag.Get("path_after"),
		}}
		if short, found := t.FieldByName(f.Tag.Get("short")); found {
			parsed.short = short.Index
		}
		if enum := f.Tag.Get("enum"); enum != "" {
			parsed.Enum = strings.Split(enum, ",")
		}
		options := map[string]*bool{"required": &parsed.Required, "secret": &parsed.Secret, "url": &parsed.URL, "path": &parsed.Path, "code": &parsed.Code}
		for _, option := range parts[1:] {
			if options[option] == nil {
				panic(fmt.Sprintf("setting: %v.%s has the unknown option %q", t, f.Name, option))
			}
			*options[option] = true
		}
		fields = append(fields, parsed)
	}
	return fields
}

// inlined reports whether every struct on the way to a field lends its settings
// to the one around it.
func inlined(t reflect.Type, index []int) bool {
	for n := 1; n < len(index); n++ {
		if !lends(t.FieldByIndex(index[:n])) {
			return false
		}
	}
	return true
}

func lends(f reflect.StructField) bool {
	return f.Anonymous && f.Type.Kind() == reflect.Struct && f.Tag.Get("gale") == ""
}

// Written returns the text of a default, min or max tag as a file would give it
// for a setting of this kind.
func (k Kind) Written(text string) value.Value {
	data := []byte(text)
	switch k {
	case KindString:
		return value.String(text)
	case KindList, KindMap, KindObject:
		data, _ = yaml.YAMLToJSON(data) // what is not YAML is reported as a misplaced string
	}
	if v, err := value.Parse(data); err == nil {
		return v
	}
	return value.String(text)
}

// Field describes one setting.
type Field struct {
	Name, Doc string
	Type      Type
	// Default, Min and Max are written as in a file, and empty if there is none.
	Default, Min, Max string
	Enum              []string
	// Required, Secret, URL, Path and Code are the options of the gale tag.
	Required, Secret, URL, Path, Code bool
	// PathAfter is a prefix, such as sqlite:, that makes the rest a path.
	PathAfter string
}

// Type describes the values that a setting takes.
type Type struct {
	Kind Kind
	// Name is for people: "duration", "list of string", or what a [Custom] calls itself.
	Name string
	// Elem is the type of a list's or a map's elements.
	Elem *Type
	// Fields are an object's settings. An object within itself has none.
	Fields []Field
	// Schema is the JSON text that a [Shaped] gives, and otherwise empty.
	Schema string
}

// Describe returns the settings of a config, a struct or a pointer to one, in
// the order of its fields. It panics where [Decode] would.
func Describe(config any) []Field {
	return describeFields(pointee(reflect.TypeOf(config)), nil)
}

func describeFields(t reflect.Type, around []reflect.Type) []Field {
	if slices.Contains(around, t) {
		return nil
	}
	var fields []Field
	for _, f := range fieldsOf(t) {
		f.Type = describeType(f.typ, append(around, t))
		fields = append(fields, f.Field)
	}
	return fields
}

func describeType(t reflect.Type, around []reflect.Type) Type {
	t = pointee(t)
	described := Type{Kind: kindOf(t)}
	described.Name = string(described.Kind)
	switch described.Kind {
	case KindCustom:
		custom := reflect.New(t).Interface().(Custom)
		described.Name = custom.SettingType()
		if shaped, ok := custom.(Shaped); ok {
			described.Schema = shaped.SettingSchema().JSON()
		}
	case KindList, KindMap:
		described.Elem = new(describeType(t.Elem(), around))
		described.Name += " of " + described.Elem.Name
	case KindObject:
		described.Fields = describeFields(t, around)
	}
	return described
}
