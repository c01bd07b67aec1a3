package expr

import (
	"strings"
	"testing"

	"github.com/galestream/gale/topology/value"
)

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
