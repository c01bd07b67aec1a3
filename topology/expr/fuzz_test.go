package expr

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/value"
)

// costly matches what may make a query slow or large, or give another result each time.
var costly = regexp.MustCompile(`\*|\.\.|def|range|repeat|recurse|until|while|now|combinations|[^=!<>]=[^=]|path|[jy]n`)

func FuzzFastPath(f *testing.F) {
	for _, form := range queryForms {
		f.Add(strings.NewReplacer("Q", ".b", "P", ".a", "S", `"a"`, "N", "2", "K", `"c"`).Replace(form), `{"a":[1.0,{"a":"é\n"}],"b":-0,"c":{"a":"ab"}}`)
	}
	f.Fuzz(func(t *testing.T, code, input string) {
		in, err := value.Parse([]byte(input))
		if err != nil || len(code) > 100 {
			return
		}
		// Queries come from YAML or JSON, so they are always UTF-8.
		if q, err := compileQuery(strings.ToValidUTF8(code, "?")); err == nil && q.head != nil && q.whole.variables == nil && !costly.MatchString(code) {
			agree(t, q, in)
		}
	})
}

// FuzzGeneratedQuery lets the fuzzer steer the generators, which give only valid queries.
func FuzzGeneratedQuery(f *testing.F) {
	f.Add([]byte(strings.Repeat("a seed for the generators, ", 100)))
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) {
		q, err := compileQuery(drawQuery(t, "Q", 2))
		if err != nil {
			t.Fatal(err)
		}
		agree(t, q, value.MustParse(drawJSON(t, 2, "object", "array", "string")))
	}))
}

// Whatever a query's string or a tuple holds, the text around it stays as it is.
func FuzzTemplateParts(f *testing.F) {
	f.Add("a }} ", "}}{{ \\(", "{{ .b }}", "}")
	f.Fuzz(func(t *testing.T, lead, quoted, field, tail string) {
		for _, part := range []*string{&lead, &quoted, &field, &tail} {
			*part = strings.ToValidUTF8(*part, "?")
		}
		if strings.Contains(lead+"{", "{{") || strings.Contains(tail, "{{") || len(quoted) > 1000 {
			return
		}
		text := lead + "{{ " + value.String(quoted).JSON() + " }}{{{a:{b:.a}}.a.b}}" + tail
		got, err := Template(text).Text(t.Context(), Scope{Fields: value.Object(value.Field("a", value.String(field)))}, nil)
		if want := lead + quoted + field + tail; err != nil || got != want {
			t.Fatalf("%q gave %q, %v; want %q", text, got, err, want)
		}
	})
}
