package value

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON has no bytes, so they travel as {"$bytes":"<base64>"}. Being ordinary
// JSON, that form passes through expressions and storage unharmed.
const bytesName = "$bytes"

// String returns s as a JSON string. Bytes that are not UTF-8 become U+FFFD; use
// [TextOrBytes] for data that must survive whatever it holds.
func String(s string) Value {
	var room [64]byte
	return Value{raw: string(AppendString(room[:0], s))}
}

// AppendString appends s as a JSON string.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	if isPlain(s) {
		return append(append(append(dst, '"'), s...), '"')
	}
	dst, _ = jsontext.AppendQuote(dst, s) // its only error reports the replacement of broken UTF-8
	return dst
}

// isPlain reports whether s is ASCII that a JSON string holds as it is.
func isPlain[S ~string | ~[]byte](s S) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Int returns n as a JSON number.
func Int(n int64) Value { return Value{raw: strconv.FormatInt(n, 10)} }

// Bool returns b as a JSON boolean.
func Bool(b bool) Value { return Value{raw: strconv.FormatBool(b)} }

// Bytes returns data in the form {"$bytes":"<base64>"}.
func Bytes(data []byte) Value { return Value{raw: string(AppendBytes(nil, data))} }

// AppendBytes appends the text of Bytes(data).
func AppendBytes(dst, data []byte) []byte {
	dst = append(dst, `{"`+bytesName+`":"`...)
	return append(base64.StdEncoding.AppendEncode(dst, data), `"}`...)
}

// TextOrBytes returns data as a string if it is UTF-8, and as bytes otherwise.
// Either way [Value.Bytes] gives data back.
func TextOrBytes(data []byte) Value { return Value{raw: string(AppendTextOrBytes(nil, data))} }

// AppendTextOrBytes appends the text of TextOrBytes(data).
func AppendTextOrBytes[S ~string | ~[]byte](dst []byte, data S) []byte {
	if utf8.Valid([]byte(data)) {
		return AppendString(dst, data)
	}
	return AppendBytes(dst, []byte(data))
}

// Text returns the content of a string, and false for any other kind.
func (v Value) Text() (string, bool) {
	if v.Kind() != KindString {
		return "", false
	}
	return unquote(v.raw), true
}

func unquote(quoted string) string {
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // half a surrogate pair becomes U+FFFD
	return string(text)
}

// Int returns a number that is written as an integer and fits in 64 bits.
func (v Value) Int() (int64, bool) {
	if len(v.raw) > 18 || v.raw == "" || v.raw[0] == '-' {
		n, err := strconv.ParseInt(v.raw, 10, 64)
		return n, err == nil
	}
	var n int64
	for i := range len(v.raw) {
		digit := v.raw[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, true
}

// Float returns the float64 nearest to a number.
func (v Value) Float() (float64, bool) {
	f, err := strconv.ParseFloat(v.raw, 64)
	return f, err == nil
}

// IsBytes reports whether v is in the form that [Bytes] makes.
func (v Value) IsBytes() bool {
	_, ok := v.taggedBytes()
	return ok
}

// Bytes returns the content of a bytes value or of a string.
func (v Value) Bytes() ([]byte, bool) {
	if text, ok := v.Text(); ok {
		return []byte(text), true
	}
	return v.taggedBytes()
}

func (v Value) taggedBytes() (data []byte, ok bool) {
	for name, member := range v.Members() {
		text, isText := member.Text()
		if ok || name != bytesName || !isText {
			return nil, false
		}
		var err error
		if data, err = base64.StdEncoding.DecodeString(text); err != nil {
			return nil, false
		}
		ok = true
	}
	return data, ok
}

// Plain returns v as it is written outside JSON: the content of a string or of
// bytes, and the JSON text of anything else.
func (v Value) Plain() string {
	if text, ok := v.Text(); ok {
		return text
	}
	if data, ok := v.taggedBytes(); ok {
		return string(data)
	}
	return v.JSON()
}

// IsInteger reports whether v is a number without a fraction, however it is spelled.
func (v Value) IsInteger() bool {
	// The canonical form has no trailing zeros, so only a fraction needs a negative power.
	return v.Kind() == KindNumber && !bytes.Contains(v.AppendCanonical(nil), []byte("e-"))
}
