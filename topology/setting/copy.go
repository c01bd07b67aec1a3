package setting

import (
	"reflect"

	"github.com/galestream/gale/topology/value"
)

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
