package value

import (
	"testing"

	"pgregory.net/rapid"
)

func TestPartsAgreeWithValues(t *testing.T) {
	indexedParts := 0
	var compare func(t *rapid.T, p Part, v Value)
	compare = func(t *rapid.T, p Part, v Value) {
		if p.Text != v.JSON() {
			t.Fatalf("got %s, want %s", p.Text, v)
		}
		if v.Kind() != KindObject {
			return
		}
		if p.Place > aroundMessage {
			indexedParts++
		}
		var want []Member
		for name, member := range v.Members() {
			want = append(want, Field(name, member))
			compare(t, p.Member(name), v.Get(name))
		}
		for name, member := range p.Members() {
			if len(want) == 0 || want[0].Name != name {
				t.Fatalf("%q is out of place in %s", name, v)
			}
			compare(t, member, want[0].Value)
			want = want[1:]
		}
		if missing := p.Member("ac"); len(want) > 0 || missing != (Part{}) {
			t.Fatalf("in %s, %v were left out, and %v was found", v, want, missing)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		message, other := drawAnyLine(t), drawAnyLine(t)
		for opening, closing := range map[string]string{`{"a":`: "}", `{"b":` + other + `,"a":`: `,"c":1}`, `{"a":{"b":`: `},"b":` + other + "}"} {
			fields, _ := indexed(opening, message, closing, 0)
			compare(t, fields.Part(), fields.Clone())
			compare(t, fields.Clone().Part(), fields.Clone())
		}
	})
	if indexedParts == 0 {
		t.Error("no part had an index")
	}
}
