package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/galestream/gale/topology/value"
)

const sentEvent = `{"n":1.0,"list":[{"source":{"a":"element"}}],"source":{"a":"own"},"id":7}`

// The scopes in which the parent a has sent that event.
var sentScopes = map[string]Scope{
	"one parent": {Fields: value.MustParse(sentEvent), Parent: "a"},
	"joined":     {Fields: value.MustParse(sentEvent), Source: value.MustParse(`{"a":` + sentEvent + `}`)},
}

func allResults(t *testing.T, c code, in Scope) string {
	t.Helper()
	var all []string
	if err := c.each(t.Context(), in, func(v value.Value) error { all = append(all, v.JSON()); return nil }); err != nil {
		return err.Error()
	}
	return strings.Join(all, " ")
}

func TestSourceInQueries(t *testing.T) {
	for code, want := range map[string]string{
		// Read of the tuple.
		`.source.a`: sentEvent, `.source.a.n`: `1.0`, `.source["a"].id`: `7`, `.source?."a"?.id`: `7`, `.source.b.id`: `null`,
		`.source.b // .source.a | .id`:                                    `7`,
		`{x: .source.a.id, "\(.source.a.id)": 1}`:                         `{"7":1,"x":7}`,
		`@text "id \(.source.a.id)", -.source.a.id`:                       `"id 7" -7`,
		`select(.source.a.id > 1) | .source.a.id`:                         `7`,
		`select(false).source.a.id`:                                       ``,
		`. + {x: 1} | del(.n) | .y = 2 | .source.a.n`:                     `1.0`,
		`.x = .source.a.id | .x`:                                          `7`,
		`.id as $i | .source.a.id + $i`:                                   `14`,
		`. as $t | .list[] | $t.source.a.id`:                              `7`,
		`if .n then . else empty end | .source.a.id`:                      `7`,
		`.list[.source.a.id - 7].source.a`:                                `"element"`,
		`.source.a.list[].source.a`:                                       `"element"`,
		`[limit(1; .source.a.id, 2)], IN(.source.a)`:                      `[7] true`,
		`reduce .source.a.list[] as $e (.source.a.id; . + 1)`:             `8`,
		`reduce (1, 2) as $e (.; .x = .source.a.id) | .x`:                 `7`,
		`def f: .source.a.id; f`:                                          `7`,
		`def f(g; $v): [g, $v]; f(.source.a.id; .source.a.id)`:            `[7,7]`,
		`def f($k): if $k > 0 then f($k - 1) else .source.a.id end; f(2)`: `7`,
		`1 as $source | [$source, .source.a.id]`:                          `[1,7]`,
		`del(select(.source.a.id == 7) | .list, .source) | keys`:          `["id","n"]`,
		// Read anywhere.
		`.list | map($source.a.id)`: `[7]`, `$source | keys`: `["a"]`, `$source["a" + ""].id`: `7`, `{$source}.source.a.id`: `7`, `.id | . + $source.a.id`: `14`,
		// Members named source.
		`.`: sentEvent, `.source`: `{"a":"own"}`, `.source | .a`: `"own"`, `.["source"].a`: `"own"`, `.source[]`: `"own"`,
		`.list[] | .source.a`: `"element"`, `.list | map(.source.a)`: `["element"]`, `any(.list[]; .source.a == "element")`: `true`,
		`def f(g): .list[] | g; f(.source.a)`: `"element"`,
		`.list[0] |= .source.a | .list`:       `["element"]`,
		`.source.a = 1 | .source.a`:           `1`,
		`. + {source: {a: 2}} | .source.a`:    `2`,
		`del(.source.a) | .source`:            `{}`,
		`select(.source.a.id) | .`:            sentEvent,
	} {
		q, err := compileQuery(code)
		if err != nil {
			t.Errorf("%s: %v", code, err)
			continue
		}
		for name, in := range sentScopes {
			if got := allResults(t, q, in); got != want {
				t.Errorf("%s, %s: got %s, want %s", code, name, got, want)
			}
		}
	}
}

func TestSourceIsNoMemberOfTheTuple(t *testing.T) {
	in := Scope{Fields: value.MustParse(`{"n":1}`), Parent: "a"}
	if got := allResults(t, JQ(`.source.a.n, ., keys, has("source"), .source`).code, in); got != `1 {"n":1} ["n"] false null` {
		t.Errorf("got %s", got)
	}
}

func TestSourceOfWhatMayBeTheTupleIsRefused(t *testing.T) {
	for _, code := range []string{`(., .body) | .source.a`, `.. | .source.a?`, `def f: .source.a; f, (.body | f)`, `walk(.source.a)`} {
		_, err := compileQuery(code)
		wantError(t, code, err, `write $source.a for a parent's event, or .["source"].a`)
	}
}

func TestScopeOfAnOutputKeepsTheInput(t *testing.T) {
	for name, in := range sentScopes {
		in = in.With(value.MustParse(`{"id":0}`)).With(value.MustParse(`{"id":1}`))
		for _, s := range []Selector{JQ(`[.id, .source.a.id]`), JQ(`[.id, .source.a.id | floor]`), JS(`[row.id, context.source.a.id]`)} {
			if got, err := s.One(t.Context(), in); err != nil || got.JSON() != `[1,7]` {
				t.Errorf("%s, %s: got %s, %v", name, s.source, got, err)
			}
		}
	}
}

func TestSourceInTemplates(t *testing.T) {
	got, err := Template(`/{{ .source.a.id }}/{{ .source.b.id // "none" }}`).Eval(t.Context(), sentScopes["one parent"])
	if err != nil || got != value.String("/7/none") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestReferences(t *testing.T) {
	v := ValueOf(value.MustParse(`{
		"t": "{{ .source.a.x.y }} {{ .body | .source.no }} {{ $source.b[0] }}",
		"l": [1, {"js": "context.source.c?.x.trim() + context.source['d'].hasOwnProperty('e') + context.source[row.no] + row.l.map(context => context.source.no)"}]
	}`))
	script := `function processRow(n, r, ctx) {
		var x = ctx.source.e.x, context = r
		return [context.source.no].map(() => ctx.source.f)
	}
	const process = (rows, c) => rows.map(({c}) => c.source.no).concat(c.source.g)
	function helper(context, other) { return other.source.no || context.source.h.x }`
	var got []string
	for _, r := range append(v.References(), ScriptReferences(script)...) {
		got = append(got, fmt.Sprintf("%s %s %s %v %d", r.Root, r.Parent, r.Field, r.Path, r.Line))
	}
	want := []string{
		".source a x [t] 0", "$source b  [t] 0", "context.source c x [l 1] 0", "context.source d  [l 1] 0",
		"context.source e x [] 2", "context.source f  [] 3", "context.source g  [] 5", "context.source h x [] 6",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
