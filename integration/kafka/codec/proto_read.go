package codec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/galestream/gale/topology/value"
)

func appendMessage(dst []byte, m protoreflect.Message, depth int) (_ []byte, err error) {
	if depth == maxDepth {
		return nil, errTooDeep
	}
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		number, _, _ := protowire.ConsumeTag(unknown)
		if f := m.Descriptor().Fields().ByNumber(number); f != nil {
			return nil, inField(string(f.Name()), errors.New("it was written as another type than the schema says"))
		}
		return nil, fmt.Errorf("the message %s has no field number %d; use the schema that the record was written with", m.Descriptor().FullName(), number)
	}
	if text, done, err := appendWellKnown(dst, m, depth); done {
		return text, err
	}
	dst = append(dst, '{')
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		switch name := string(f.Name()); {
		case !f.HasPresence() || m.Has(f):
			if dst, err = appendField(appendName(dst, name), f, m.Get(f), depth+1); err != nil {
				return nil, inField(name, err)
			}
		case !holdsNull(f):
			dst = append(appendName(dst, name), "null"...)
		}
	}
	return append(dst, '}'), nil
}

func appendField(dst []byte, f protoreflect.FieldDescriptor, v protoreflect.Value, depth int) (_ []byte, err error) {
	switch {
	case f.IsList():
		dst = append(dst, '[')
		for i := range v.List().Len() {
			if dst, err = appendSingle(appendComma(dst), f, v.List().Get(i), depth); err != nil {
				return nil, inElement(i, err)
			}
		}
		return append(dst, ']'), nil
	case f.IsMap():
		var keys []protoreflect.MapKey
		for key := range v.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		dst = append(dst, '{')
		for _, key := range keys {
			if !utf8.ValidString(key.String()) {
				return nil, inEntry(key.String(), errors.New("the key is not UTF-8"))
			}
			if dst, err = appendSingle(appendName(dst, key.String()), f.MapValue(), v.Map().Get(key), depth); err != nil {
				return nil, inEntry(key.String(), err)
			}
		}
		return append(dst, '}'), nil
	}
	return appendSingle(dst, f, v, depth)
}

func appendSingle(dst []byte, f protoreflect.FieldDescriptor, v protoreflect.Value, depth int) ([]byte, error) {
	switch {
	case len(dst) > maxDecoded:
		return nil, errTooLarge
	case f.Message() != nil:
		return appendMessage(dst, v.Message(), depth)
	case f.Enum() != nil:
		if known := f.Enum().Values().ByNumber(v.Enum()); known != nil {
			return value.AppendString(dst, known.Name()), nil
		}
		return strconv.AppendInt(dst, int64(v.Enum()), 10), nil
	}
	return appendPrimitive(dst, v.Interface()), nil
}
