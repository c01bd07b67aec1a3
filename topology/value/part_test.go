package value

import (
	"strings"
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
		inner := Object(Field("b", MustParse(other)), Field(`a"`, String("long enough to be given an index of its own")))
		built := Object(Field("a", MustParse(message)), Field("ab", inner), Field("a", Int(1)), Field("", Null))
		for _, v := range []Value{inner, built, built.With("ab", Int(2)), built.With("c", inner), built.Part().Value()} {
			plain := Trusted(v.JSON())
			compare(t, v.Part(), plain)
			for _, path := range [][]string{{"a"}, {"ab", "b"}, {"ab", `a"`}, {"c", "b", "a"}, {"none", "a"}, {""}} {
				if got, want := v.Get(path...), plain.Get(path...); got.JSON() != want.JSON() {
					t.Fatalf("%q of %s: got %s, want %s", path, v, got, want)
				}
			}
		}
	})
	if indexedParts == 0 {
		t.Error("no part had an index")
	}
}

func TestLacksFindsTheFirstMissingNameInAnyOrder(t *testing.T) {
	built := Object(Field("a", String("long enough to be given an index of its own")), Field("b", MustParse(`{"d":1}`)), Field("c", Null))
	for _, v := range []Value{built, Trusted(built.JSON())} {
		for names, want := range map[string]string{"": "", "a b c": "", "c a": "", "b b": "", "a d c e": "d", "c b e": "e"} {
			if got := v.Lacks(strings.Fields(names)); got != want {
				t.Errorf("of %q: got %q, want %q", names, got, want)
			}
		}
	}
}
