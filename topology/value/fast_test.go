package value

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func draw(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }

// drawLine draws JSON on one line, whose few names repeat. Some lines have no escape at all.
func drawLine(t *rapid.T, depth int, texts []string) string {
	kind := rapid.IntRange(0, 4).Draw(t, "kind")
	if depth == 0 || kind == 4 {
		return draw(t, append([]string{"null", "true", "false", "-0", "1.50e+3", "123456789012345678901234567890"}, texts...)...)
	}
	parts := make([]string, rapid.IntRange(0, 4).Draw(t, "size"))
	for i := range parts {
		if parts[i] = drawLine(t, depth-1, texts); kind > 0 {
			parts[i] = draw(t, texts...) + draw(t, ":", ":", " : ") + parts[i]
		}
	}
	inside := strings.Join(parts, draw(t, ",", ",", " , ")) + draw(t, "", "", " ")
	if kind > 0 {
		return "{" + inside + "}"
	}
	return "[" + inside + "]"
}

var (
	plainTexts   = []string{`"a"`, `"a"`, `"b"`, `"ab"`, `"} and a ] in more than 8 bytes"`, `"{["`, `"é"`, `""`, `"ba"`}
	escapedTexts = append([]string{`"\u0061"`, `"\""`, `"\\"`, `"\"a\":{"`, `"1234567\\\"}"`, `"\u00e9"`}, plainTexts...)
)

func drawAnyLine(t *rapid.T) string {
	return drawLine(t, 4, rapid.SampledFrom([][]string{plainTexts, escapedTexts}).Draw(t, "texts"))
}

func checkValidity(t interface{ Fatalf(string, ...any) }, data []byte) {
	want, got := jsontext.Value(data).IsValid(lenient...), surelyValid(data)
	mayRefuse := bytes.ContainsAny(data, "\t\r\n") || len(bytes.TrimSpace(data)) < len(data) || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > 63
	if got && (!want || bytes.ContainsAny(data, "\r\n")) || want && !got && !mayRefuse {
		t.Fatalf("%q: surelyValid says %t, and jsontext %t", data, got, want)
	}
}

func TestQuickValidityAgreesWithJSONText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := drawAnyLine(t)
		checkValidity(t, []byte(line))
		for range 20 {
			at := rapid.IntRange(0, len(line)-1).Draw(t, "at")
			damage := draw(t, "", ",", ":", `"`, `\`, `\u12`, `\u00eG`, `\x`, "{", "}", "[", "]", "0", "-", ".", "e", "E+", " ", "\n", "\x00", "\x1f", "\xff", "nul")
			checkValidity(t, []byte(line[:at]+damage))
			checkValidity(t, []byte(line[:at]+damage+line[at:]))
			checkValidity(t, []byte(line[:at]+damage+line[at+1:]))
		}
	})
	for depth := 60; depth < 70; depth++ {
		checkValidity(t, []byte(strings.Repeat(`{"a":`, depth)+"1"+strings.Repeat("}", depth)))
		checkValidity(t, []byte(`{"a":`+strings.Repeat("[", depth)+strings.Repeat("]", depth+1)))
	}
}

func FuzzQuickValidity(f *testing.F) {
	f.Add([]byte(`{"a long enough name":[1,-2.5e3,true,null,{"b":"\u00e9\n"}], "c" : {}}`))
	f.Fuzz(func(t *testing.T, data []byte) { checkValidity(t, data) })
}

func TestStoppingAtTheFirstMemberAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := drawAnyLine(t)
		path := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "b", "ab", "é", "", `"`, `\`, `a":`}), 1, 3).Draw(t, "path")
		want := json.RawMessage(line)
		for _, name := range path {
			var members map[string]json.RawMessage
			_ = json.Unmarshal(want, &members) // anything but an object has none
			want = members[name]
		}
		if got := find(line, path); got != string(want) {
			t.Fatalf("%q in %s is %s, not %s", path, line, want, got)
		}
		if has := Trusted(line).Has(path[0]); len(path) == 1 && has != (want != nil) {
			t.Fatalf("Has(%q) of %s is %t", path[0], line, has)
		}
	})
}
