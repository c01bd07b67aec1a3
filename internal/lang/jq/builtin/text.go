package builtin

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// texts returns the content of two values, if both are strings.
func texts(r *data.Run, a, b data.Value) (x, y string, ok bool) {
	x, first := a.Text(r)
	y, second := b.Text(r)
	return x, y, first && second
}

func startsWith(r *data.Run, in, arg data.Value) data.Value {
	prefix, first := arg.Text(r)
	start, second := in.Start(r, len(prefix))
	if !first || !second {
		return data.Refused
	}
	return data.Bool(strings.HasPrefix(start, prefix))
}

func endsWith(r *data.Run, in, arg data.Value) data.Value {
	text, suffix, ok := texts(r, in, arg)
	if !ok {
		return data.Refused
	}
	return data.Bool(strings.HasSuffix(text, suffix))
}

// partOf returns a part of the text of a string, which keeps its spelling if that is all of it.
func partOf(in data.Value, text, part string) data.Value {
	if len(part) == len(text) {
		return in
	}
	return data.String(part)
}

func cutting(cut func(text, end string) string) Func1 {
	return func(r *data.Run, in, arg data.Value) data.Value {
		text, end, ok := texts(r, in, arg)
		if !ok {
			return data.Refused
		}
		return partOf(in, text, cut(text, end))
	}
}

func trimming(trim func(string, func(rune) bool) string) Func0 {
	return func(r *data.Run, in data.Value) data.Value {
		text, ok := in.Text(r)
		if !ok {
			return data.Refused
		}
		return partOf(in, text, trim(text, unicode.IsSpace))
	}
}

func shiftCase(from, to byte) Func0 {
	return func(r *data.Run, in data.Value) data.Value {
		text, ok := in.Text(r)
		if !ok {
			return data.Refused
		}
		first := 0
		for first < len(text) && text[first]-from >= 26 {
			first++
		}
		if first == len(text) {
			return in
		}
		shifted, room := r.NewText(len(text))
		copy(room, text)
		for i := first; i < len(room); i++ {
			if room[i]-from < 26 {
				room[i] += to - from
			}
		}
		return shifted
	}
}

func byteLength(r *data.Run, in data.Value) data.Value {
	if text, ok := in.Text(r); ok {
		return data.Int(len(text))
	}
	return data.Refused
}

func explode(r *data.Run, in data.Value) data.Value {
	text, ok := in.Text(r)
	if !ok {
		return data.Refused
	}
	codes := r.NewValues(utf8.RuneCountInString(text))[:0]
	for _, c := range text {
		codes = append(codes, data.Int(int(c)))
	}
	return data.Array(codes)
}

func implode(r *data.Run, in data.Value) data.Value {
	text, ok := r.Scratch(), in.Kind() == value.KindArray
	for _, element := range in.Elements(r) {
		code, isNumber := element.Whole(r)
		text, ok = utf8.AppendRune(text, rune(min(max(code, -1), utf8.MaxRune+1))), ok && isNumber
	}
	if !ok {
		return data.Refused
	}
	return r.KeepText(text)
}

func split(r *data.Run, in, arg data.Value) data.Value {
	text, separator, ok := texts(r, in, arg)
	if !ok {
		return data.Refused
	} else if text == "" {
		return data.Array(nil)
	}
	parts := r.NewValues(1 + strings.Count(text, separator))[:0]
	for part := range strings.SplitSeq(text, separator) {
		parts = append(parts, data.String(part))
	}
	return data.Array(parts)
}

// join takes null for the empty string, as a part and as the separator.
func join(r *data.Run, in, arg data.Value) data.Value {
	parts, ok := in.Values(r)
	separator, isText := arg.Text(r)
	if !ok || len(parts) > 1 && !isText && !arg.IsNull() {
		return data.Refused
	}
	joined := r.Scratch()
	for i, part := range parts {
		if i > 0 {
			joined = append(joined, separator...)
		}
		switch text, isText := part.Text(r); {
		case part.Kind() >= value.KindArray:
			return data.Refused
		case isText:
			joined = append(joined, text...)
		case !part.IsNull():
			joined = data.AppendScalar(r, joined, part)
		}
		if len(joined) > limits.TextBytes {
			return r.Fail(errJoin)
		}
	}
	return r.KeepText(joined)
}

// Interpolate puts together the parts of a string with \(...) in it, each as tostring gives it.
func Interpolate(r *data.Run, _ data.Value, parts []data.Value) data.Value {
	joined := r.Scratch()
	for _, part := range parts {
		var err error
		if text, isText := part.Text(r); isText {
			joined = append(joined, text...)
		} else if joined, err = data.AppendJSON(r, joined, part); err != nil {
			return r.Fail(err)
		}
	}
	return r.KeepText(joined)
}

// ToString is tostring.
func ToString(r *data.Run, in data.Value) data.Value {
	if digits, ok := in.Digits(); ok {
		return data.String(digits)
	} else if in.Kind() == value.KindString {
		return in
	}
	return toJSON(r, in)
}

func toJSON(r *data.Run, in data.Value) data.Value {
	text, err := data.AppendJSON(r, r.Scratch(), in)
	if err != nil {
		return r.Fail(err)
	}
	return r.KeepText(text)
}

func fromJSON(r *data.Run, in data.Value) data.Value {
	text, ok := in.Text(r)
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	parsed, err := value.Parse([]byte(text))
	if !ok || err != nil {
		return data.Refused
	}
	return data.Rebuild(r, data.Raw(parsed.Part()), 0)
}

func toBoolean(r *data.Run, in data.Value) data.Value {
	if text, _ := in.Text(r); text == "true" || text == "false" {
		return data.Bool(text == "true")
	} else if in.Kind() == value.KindBool {
		return in
	}
	return data.Refused
}
