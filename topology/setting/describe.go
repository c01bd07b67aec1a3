package setting

import (
	"reflect"
	"slices"
)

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
		fields = append(fields, Field{
			Name: f.name, Doc: f.doc, Type: describeType(f.typ, append(around, t)),
			Default: f.fallback, Min: f.min, Max: f.max, Enum: f.enum,
			Required: f.required, Secret: f.secret, URL: f.url, Path: f.path, Code: f.code, PathAfter: f.pathAfter,
		})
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
