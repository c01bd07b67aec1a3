package setting

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/galestream/gale/topology/value"
)

// Encode returns a config's settings as a file would give them: an object without
// the fields that are zero. Config is a struct or a pointer to one.
func Encode(config any) value.Value {
	v := reflect.Indirect(reflect.ValueOf(config))
	if !v.IsValid() {
		return value.Object()
	}
	return encodeObject(v)
}

func encodeObject(v reflect.Value) value.Value {
	var members []value.Member
	for _, f := range fieldsOf(v.Type()) {
		member := encodeField(v.FieldByIndex(f.index))
		if member.IsNull() && f.short != nil {
			member = encodeField(v.FieldByIndex(f.short))
		}
		if !member.IsNull() {
			members = append(members, value.Field(f.Name, member))
		}
	}
	return value.Object(members...)
}

// encodeField returns null for a field that is not given.
func encodeField(v reflect.Value) value.Value {
	if v.IsZero() {
		return value.Null
	}
	encoded := encode(v)
	if v.Kind() == reflect.Struct && kindOf(v.Type()) == KindObject && encoded == value.Object() {
		return value.Null
	}
	return encoded
}

func encode(v reflect.Value) value.Value {
	if k := v.Kind(); (k == reflect.Pointer || k == reflect.Slice || k == reflect.Map) && v.IsNil() {
		return value.Null
	}
	if v.Kind() == reflect.Pointer {
		return encode(v.Elem())
	}
	switch kindOf(v.Type()) {
	case KindCustom:
		addressable := reflect.New(v.Type())
		addressable.Elem().Set(v)
		return addressable.Interface().(Custom).EncodeSetting()
	case KindAny:
		return v.Interface().(value.Value)
	case KindString:
		return value.String(v.String())
	case KindBool:
		return value.Bool(v.Bool())
	case KindDuration:
		return encodeDuration(time.Duration(v.Int()))
	case KindSize:
		return encodeSize(v.Int())
	case KindNumber:
		if number, err := value.Of(v.Float()); err == nil {
			return number
		}
		return value.String(strconv.FormatFloat(v.Float(), 'g', -1, 64)) // NaN or Inf, for Decode to refuse
	case KindInteger:
		if v.CanInt() {
			return value.Int(v.Int())
		}
		return value.Trusted(strconv.FormatUint(v.Uint(), 10))
	case KindList:
		elements := make([]value.Value, v.Len())
		for i := range elements {
			elements[i] = encode(v.Index(i))
		}
		return value.Array(elements...)
	case KindMap:
		var members []value.Member
		for key, member := range v.Seq2() {
			members = append(members, value.Field(key.String(), encode(member)))
		}
		slices.SortFunc(members, func(a, b value.Member) int { return strings.Compare(a.Name, b.Name) })
		return value.Object(members...)
	}
	return encodeObject(v)
}

// encodeDuration writes 5m, as a person would, rather than 5m0s.
func encodeDuration(d time.Duration) value.Value {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return value.String(text)
}

// encodeSize uses the largest unit that loses nothing.
func encodeSize(size int64) value.Value {
	unit := ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size == 0 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, larger
	}
	if unit == "" {
		return value.Int(size)
	}
	return value.String(strconv.FormatInt(size, 10) + unit)
}
