package expr

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/galestream/gale/topology/value"
)

// The properties are seeded. -rapid.seed=0 and -rapid.checks=N explore further.
func TestMain(m *testing.M) {
	for name, v := range map[string]string{"rapid.seed": "1", "rapid.checks": "4000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, v); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }

var (
	someNames   = []string{`"a"`, `"b"`, `"a"`, `"b"`, `"c"`, `"\u0061"`, `"0"`, `""`, `"a\"b"`, `"é"`, `"\u00e9"`, `"a\\"`}
	someStrings = append([]string{`"ab"`, `"Ab\n"`, `"a\u0062"`, `"}]\\"`, `"\ud83d\ude00"`, `"😀"`, `"\ud800"`, `"\/"`, `"/"`, `"null"`}, someNames...)
	someNumbers = []string{
		"0", "-0", "1", "-1", "2", "3", "1.0", "1e0", "1.10", "1.1", "-2.5", "1E2", "100", "1e400", "-1e400", "1e-400", "0.0",
		"2147483648", "999999999999999999", "9007199254740992", "9007199254740993", "9007199254740992.0", "9223372036854775807",
		"-9223372036854775808", "9223372036854775808", "18446744073709551615", "18446744073709551614", "1" + strings.Repeat("0", 320),
	}
)

func drawJSON(t *rapid.T, depth int, kinds ...string) string {
	if depth == 0 {
		kinds = []string{"word", "number", "string"}
	} else if kinds == nil {
		kinds = []string{"object", "string", "number", "array", "word"}
	}
	space := func() string { return pick(t, "", "", " ", "\t ") }
	kind := pick(t, kinds...)
	switch kind {
	case "word":
		return pick(t, "null", "true", "false")
	case "number":
		return pick(t, someNumbers...)
	case "string":
		return pick(t, someStrings...)
	}
	parts := make([]string, rapid.IntRange(0, 5).Draw(t, "size"))
	for i := range parts {
		if parts[i] = space() + drawJSON(t, depth-1) + space(); kind == "object" {
			parts[i] = space() + pick(t, someNames...) + space() + ":" + parts[i]
		}
	}
	if kind == "object" {
		return "{" + strings.Join(parts, ",") + space() + "}"
	}
	return "[" + strings.Join(parts, ",") + space() + "]"
}

// In these forms Q is a query, P a path, S a string, N a number and K a name.
var (
	leafForms = []string{"P", "P", "P", "P", ".", "S", "N", "null", "true", "false", "{}", "[]", "empty", "type", "length"}
	pathForms = []string{
		".a", ".b", ".c", ".a.b", ".a.a", ".b.a.b", ".K", ".[K]", ".a[K]", ".a[0]", ".b[1].a", ".a[-1]", ".[0]", ".a[N]",
		".a?", ".a.b?", ".a?.b", `.a."0"`, `.a["+0"]`,
	}
	queryForms = []string{
		"Q | Q", "P | Q", "(Q) == (Q)", "(Q) != (Q)", "(Q) < (Q)", "(Q) <= (Q)", "P > N", "P >= S", "P == P", "P < P",
		"(Q) and (Q)", "(Q) or (Q)", "Q | not", "(Q) // (Q)", "(Q) + (Q)", "P + P", "P - N", "P * 3", "P % N", "P + N",
		"if Q then Q else Q end", "if Q then Q end", "if Q then Q elif Q then Q elif Q then Q else Q end", "select(Q)",
		"P | startswith(S)", "P | endswith(S)", "P | contains(S)", "startswith(Q)", "has(K)", "P | has(Q)", `P | test("^a|b$")`,
		"Q | length", "Q | type", "Q | tostring", "P | ascii_downcase", "P | ascii_upcase", `"<\(Q)\n\(P)"`, `"\(Q)"`,
		"[Q]", "[Q, Q]", "[(Q), (Q), P]", "{b: (Q), a: (Q)}", "{K: (Q), K: P}", "{a, K}", ". + {K: (Q)}", "P + {c: P}", "{a: P} + .",
		"(Q).a", "(Q)[Q]", ".[Q]", ".a[Q]", ".a[Q]?", ".a[P]?.b", `."\(P)"`, "(Q)?", "try (Q)", "try (Q) catch S", "-(Q)",
		// Forms for gojq alone, which make a query split.
		"P[]", "P[]?", "P[].a", "P[][P]", "P[]?[0]", "P[1:]", "Q | keys", "Q | tojson", "Q | map(Q)", "Q, Q", "P as $x | Q | [., $x]",
		"def length: 7; Q", "Q | def not: 7; Q", "Q | .a = 1", "(Q) / N", "{(Q): 1}", "@json \"\\(P)\"",
	}
	placeholder = regexp.MustCompile(`[QPSNK]`)
)

func drawQuery(t *rapid.T, form string, depth int) string {
	return placeholder.ReplaceAllStringFunc(form, func(letter string) string {
		switch letter {
		case "P":
			return drawQuery(t, pick(t, pathForms...), 0)
		case "S":
			return pick(t, someStrings...)
		case "N":
			return "(" + pick(t, someNumbers...) + ")"
		case "K":
			return pick(t, someNames...)
		}
		if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 3 {
			return drawQuery(t, pick(t, leafForms...), 0)
		}
		// Rapid favours small numbers, which the multiplication spreads over all forms.
		return drawQuery(t, queryForms[rapid.Uint32().Draw(t, "form")*2654435761%uint32(len(queryForms))], depth-1)
	})
}

// spell writes a value with all that a reader could tell apart: the order and
// repeats of names, and the digits of numbers.
func spell(v value.Value) string {
	var parts []string
	for name, member := range v.Members() {
		parts = append(parts, fmt.Sprintf("%q:%s", name, spell(member)))
	}
	for _, element := range v.Elements() {
		parts = append(parts, spell(element))
	}
	if v.Kind() < value.KindArray {
		parts = append(parts, v.Plain())
	}
	return fmt.Sprintf("%s%q", v.Kind(), parts)
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Context() context.Context
	Fatalf(format string, args ...any)
}

func agree(t tester, q *query, in value.Value) {
	got, want := transcript(t, q, in), transcript(t, &query{name: q.name, whole: q.whole}, in)
	if !slices.Equal(got, want) {
		t.Fatalf("%s on %s:\n fast: %s\n gojq: %s", q.name, in, got, want)
	}
}

func transcript(t tester, q *query, in value.Value) (lines []string) {
	err := q.each(t.Context(), Scope{Fields: in}, func(v value.Value) error {
		if parsed, err := value.Parse([]byte(v.JSON())); err != nil || parsed != v {
			t.Fatalf("the result %s is not well formed: %v", v, err)
		}
		lines = append(lines, spell(v))
		return nil
	})
	truthy, testErr := q.test(t.Context(), Scope{Fields: in})
	return append(lines, fmt.Sprint(err, truthy, testErr))
}

func TestFastPathAgreesWithGojq(t *testing.T) {
	runs, whole, split := 0, 0, 0
	rapid.Check(t, func(t *rapid.T) {
		code := drawQuery(t, "Q", rapid.IntRange(1, 3).Draw(t, "depth"))
		q, err := compileQuery(code)
		if err != nil {
			t.Fatalf("%s: %v", code, err)
		}
		for range 4 {
			in := value.MustParse(drawJSON(t, 3, "object", "object", "object", "array", "string"))
			agree(t, q, in)
			runs++
			if rest, _, _ := q.start(Scope{Fields: in}); rest == nil {
				whole++
			} else if rest == q.tail {
				split++
			}
		}
	})
	t.Logf("of %d runs, the fast path finished %d and began %d", runs, whole, split)
	if whole < runs/4 || split < runs/100 {
		t.Error("the generated queries hardly reach the fast path")
	}
}

// The generator seldom brings two particular scalars together, so this tries every pair.
func TestFastOperatorsAgreeOnEveryPair(t *testing.T) {
	scalars := slices.Concat(someNumbers, someStrings, []string{"null", "true", "false", "[]", "{}", `{"b":1,"a":2}`, `[1,2]`})
	for _, code := range []string{
		".a == .b", ".a < .b", ".a >= .b", ".a + .b", ".a - .b", ".a % .b", ".a[.b]",
		`select([(.a | type), (.b | type)] | .[0] == .[1]) | .a * .b`,
		".a | startswith(B)", ".a | endswith(B)", ".a | contains(B)", ".a | has(B)", ".a <= B", ".a + B",
	} {
		for _, b := range scalars {
			q, err := compileQuery(strings.ReplaceAll(code, "B", b))
			if err != nil {
				t.Fatal(err)
			}
			for _, a := range scalars {
				agree(t, q, value.MustParse(`{"a":`+a+`,"b":`+b+`}`))
			}
		}
	}
}

func TestCommonFormsNeedNoGojq(t *testing.T) {
	in := value.MustParse(`{"body": {"body":"email: hi\n", "n":12, "price":1.10, "id":18446744073709551615, "tags":["a","b"]}}`)
	for code, want := range map[string]string{
		`.body.body | startswith("email:")`:                  `true`,
		`.body.missing.deeper // "none"`:                     `"none"`,
		`.body.n > 10 and .body.price <= 1.5`:                `true`,
		`.body.id == 18446744073709551614`:                   `false`,
		`.body.tags[-1]`:                                     `"b"`,
		`.body | {price, id, count: (.tags | length)}`:       `{"count":2,"id":18446744073709551615,"price":1.10}`,
		`{n: .body.n} + {kind: "n\(.body.n % 5)"}`:           `{"kind":"n2","n":12}`,
		`if .body | has("n") then [.body.n + 1] else [] end`: `[13]`,
		`select(.body.body | test("^e") | not)`:              `null`,
	} {
		q, err := compileQuery(code)
		if err != nil {
			t.Fatal(err)
		}
		if rest, got, _ := q.start(Scope{Fields: in}); rest != nil || got.JSON() != want {
			t.Errorf("%s: got %s (left to gojq: %t), want %s", code, got, rest != nil, want)
		}
	}
}

func TestGojqGetsOnlyWhatReachesIt(t *testing.T) {
	in := value.MustParse(`{"large":"...","body":{"items":[{"n":1}]}}`)
	for _, code := range []string{`.body.items[].n`, `.body | .items | map(.n)`, `.body.items[] | {n}`} {
		q, err := compileQuery(code)
		if err != nil {
			t.Fatal(err)
		}
		if _, got, _ := q.start(Scope{Fields: in}); got != in.Get("body", "items") {
			t.Errorf("%s: gojq is given %s", code, got)
		}
	}
}

func BenchmarkQuery(b *testing.B) {
	scope := Scope{Fields: value.MustParse(`{"body":{"id":1234567,"user":"user-4711","time":"2026-01-02T03:04:05Z","tags":["a","b"],"body":"email: ` +
		strings.Repeat("lorem ipsum ", 8) + `"}}`)}
	for name, code := range map[string]string{
		"prefix": `.body.body | startswith("email:")`,
		"object": `.body | {id, text: .body}`,
		"merge":  `.body + {seen: true}`,
		"gojq":   `.body | del(.tags)`,
	} {
		b.Run(name, func(b *testing.B) {
			s := JQ(code)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := s.One(b.Context(), scope); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
