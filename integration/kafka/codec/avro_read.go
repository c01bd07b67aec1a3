package codec

import (
	"errors"
	"unicode/utf8"

	"github.com/twmb/avro/atype"
)

// appendJSON appends what the library decoded with the twin of t.
func (t *avroType) appendJSON(dst []byte, native any, depth int) (_ []byte, err error) {
	if len(dst) > maxDecoded {
		return nil, errTooLarge
	}
	switch t.kind {
	case atype.Record:
		return t.appendFields(append(dst, '{'), native, depth)
	case atype.Array:
		dst = append(dst, '[')
		for i, element := range native.([]any) {
			if dst, err = t.items.appendJSON(appendComma(dst), element, depth); err != nil {
				return nil, inElement(i, err)
			}
		}
		return append(dst, ']'), nil
	case atype.Map:
		dst = append(dst, '{')
		for _, element := range native.(map[string]any)["entries"].([]any) {
			entry := element.(map[string]any)
			key := entry["key"].(string)
			if !utf8.ValidString(key) {
				return nil, inEntry(key, errors.New("the key is not UTF-8"))
			}
			if dst, err = t.items.appendJSON(appendName(dst, key), entry["value"], depth); err != nil {
				return nil, inEntry(key, err)
			}
		}
		return append(dst, '}'), nil
	case unionKind:
		return t.appendUnion(dst, native, depth)
	}
	if t.logical != nil {
		return t.logical.appendJSON(dst, native)
	}
	return appendPrimitive(dst, native), nil
}

// appendFields finishes the object that dst has begun.
func (t *avroType) appendFields(dst []byte, native any, depth int) (_ []byte, err error) {
	if depth == maxDepth {
		return nil, errTooDeep
	}
	record := native.(map[string]any)
	for _, f := range t.fields {
		if dst, err = f.typ.appendJSON(appendName(dst, f.name), record[f.name], depth+1); err != nil {
			return nil, inField(f.name, err)
		}
	}
	return append(dst, '}'), nil
}
