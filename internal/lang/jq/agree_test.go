package jq

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

var (
	seed    = flag.Uint64("jq.seed", 1, "the seed of the generated queries")
	queries = flag.Int("jq.queries", 2000, "how many queries to generate")
)

// outcome is the results of a query as gojq writes them, and its error.
type outcome struct {
	results []string
	err     string
}

const mostResults = 200

var errEnough = errors.New("enough")

// pair is a query as both compile it.
type pair struct {
	text    string
	program *Program
	code    *gojq.Code
}

func compilePair(t *testing.T, text string) pair {
	t.Helper()
	tree, err := gojq.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	program, err := Compile("q", tree)
	code, gojqErr := gojq.Compile(tree)
	if err != nil || gojqErr != nil {
		t.Fatalf("%s: %v, and in gojq %v", text, err, gojqErr)
	}
	return pair{strings.TrimPrefix(text, definitions), program, code}
}

func decoded(t *testing.T, v value.Value) (x any) {
	if err := v.Decode(&x); err != nil {
		t.Fatalf("%s is not well formed: %v", v, err)
	}
	return x
}

func (o *outcome) add(result any) bool {
	text, _ := gojq.Marshal(result)
	o.results = append(o.results, string(text))
	return len(o.results) < mostResults
}

func (p pair) ours(t *testing.T, in value.Value) (o outcome) {
	err := p.program.Each(t.Context(), in, nil, func(v value.Value) error {
		if !o.add(decoded(t, v)) {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		o.err = strings.TrimPrefix(err.Error(), "jq q: ")
	}
	return o
}

func (p pair) gojqs(t *testing.T, in value.Value) (o outcome) {
	for run := p.code.Run(decoded(t, in)); ; {
		result, ok := run.Next()
		if thrown, isThrown := result.(gojq.ValueError); isThrown {
			text, isText := thrown.Value().(string)
			if !isText {
				text = gojq.Preview(thrown.Value())
			}
			o.err = "error: " + limits.Cut(text)
		} else if err, failed := result.(error); failed {
			o.err = limits.Cut(err.Error())
		}
		if !ok || o.err != "" || !o.add(result) {
			return o
		}
	}
}

var (
	ownError = regexp.MustCompile(ownErrors)
	// Of several errors within one of these, Gale may come to another first.
	reordered = regexp.MustCompile(`[^=!<>]=[^=]|entries|INDEX|walk|map_values|sub\(|pick`)
)

// agree compares the two on an input. It reports whether that has shown anything but an error.
func (p pair) agree(t *testing.T, in value.Value) bool {
	t.Helper()
	got := p.ours(t, in)
	if ownError.MatchString(got.err) {
		return false
	}
	want := p.gojqs(t, in)
	if reordered.MatchString(p.text) {
		if strings.Contains(p.text, "catch") && !slices.Equal(got.results, want.results) && len(got.results) == len(want.results) {
			return false
		} else if got.err != "" && want.err != "" {
			got.err = want.err
		}
	}
	if got.err != want.err || !slices.Equal(got.results, want.results) {
		t.Errorf("%s\n   on %.300s\n  got %.300s %s\n want %.300s %s", p.text, in, got.results, got.err, want.results, want.err)
	}
	isTruthy := func(result string) bool { return result != "null" && result != "false" }
	if met, err := p.program.Test(t.Context(), in, nil); len(got.results) < mostResults &&
		(met != slices.ContainsFunc(got.results, isTruthy) || (err != nil) != (!met && got.err != "")) {
		t.Errorf("%s on %s: Test gives %t, %v", p.text, in, met, err)
	}
	if met, sure := p.program.TestBriefly(in); sure && p.program.root.condition != nil && (got.err != "" || met != slices.ContainsFunc(got.results, isTruthy)) {
		t.Errorf("%s on %s: TestBriefly gives %t", p.text, in, met)
	}
	return len(got.results) > 0
}

// message returns JSON as the body of a tuple from a spout, which has an index.
func message(text string) value.Value {
	fields, ok := value.AppendIndexed([]byte(`{"body":`), 0, []byte(text))
	if !ok {
		fields = append(fields, text...)
	}
	return value.Indexed(string(fields) + "}")
}

// agreeOnGenerated tries one query on a few inputs, and counts those with results.
func agreeOnGenerated(t *testing.T, g generator) (runs, telling int) {
	p := compilePair(t, definitions+".body | "+g.query(g.pick(forms["Q"]...), g.IntN(3)))
	for ; runs < 4; runs++ {
		in := message(g.json(3, "object", "object", "object", "array"))
		if runs%2 == 1 {
			in = in.Clone() // which has no index
		}
		if p.agree(t, in) {
			telling++
		}
	}
	return runs, telling
}

func TestAgreesWithGojq(t *testing.T) {
	g, runs, telling := generator{rand.New(rand.NewPCG(*seed, 0))}, 0, 0
	for range *queries {
		more, moreTelling := agreeOnGenerated(t, g)
		runs, telling = runs+more, telling+moreTelling
	}
	if t.Logf("%d of %d runs had results", telling, runs); telling < runs/2 {
		t.Error("the generated queries hardly do anything but fail")
	}
}

// The generator seldom brings two particular scalars together, so this tries every pair.
func TestOperatorsAgreeOnEveryPair(t *testing.T) {
	values := slices.Concat(someNumbers, someStrings, []string{"null", "true", "false", "[]", "{}", `{"b":1,"a":2}`, `[1,2]`})
	for _, text := range []string{
		".a == .b", ".a < .b", ".a >= .b", ".a + .b", ".a - .b", ".a % .b", "(.a | short) / .b", ".a[.b]", "[1, 2, 3][.a:.b]",
		`select(all(type != "string")) | .a * .b`, ".b as $b | .a | startswith($b)", ".b as $b | .a | contains($b)", ".b as $b | .a | has($b)",
	} {
		p := compilePair(t, definitions+text)
		for _, a := range values {
			for _, b := range values {
				p.agree(t, value.MustParse(`{"a":`+a+`,"b":`+b+`}`))
			}
		}
	}
}

// FuzzGeneratedQuery lets the fuzzer steer the generators, which give only valid queries.
func TestSimpleConditionsAgreeWithTheMachine(t *testing.T) {
	values := strings.Fields(`0 -0 1 1.0 -1 1.5 1e0 1E2 100 9007199254740993 9007199254740992.0 123456789012345.6 -1234567890123456 ` +
		`"" "1" "a" "\u0061" "b" "ab" null true [1] {"b":1}`)
	decided := 0
	for _, constant := range values {
		for _, op := range strings.Fields("== != < <= > >=") {
			for _, form := range []string{
				".body.a ? #", ".body.a ? # and .body.a != 1", ".body.a.b ? # or .body.a == 1", ".body.a ? # or .body.b == 0",
				"(.body.a | startswith(#)) or (.body.a | endswith(#))",
			} {
				p := compilePair(t, strings.NewReplacer("?", op, "#", constant).Replace(form))
				for _, v := range values {
					in := message(`{"a":` + v + `}`)
					want, err := p.program.Test(t.Context(), in, nil)
					if met, sure := p.program.TestBriefly(in); sure && (err != nil || met != want) {
						t.Errorf("%s on %s is %t, want %t, %v", p.text, v, met, want, err)
					} else if sure && p.program.root.condition != nil {
						decided++
					}
				}
			}
		}
	}
	if decided < 1000 {
		t.Errorf("only %d were decided without a machine", decided)
	}
}

func FuzzGeneratedQuery(f *testing.F) {
	f.Add([]byte("a seed for the generators"))
	f.Fuzz(func(t *testing.T, choices []byte) {
		agreeOnGenerated(t, generator{rand.New(&steered{choices, rand.NewPCG(1, 1)})})
	})
}

// steered is a source of random numbers that takes one byte for each, while it has any.
type steered struct {
	choices []byte
	rest    rand.Source
}

func (s *steered) Uint64() uint64 {
	if len(s.choices) == 0 {
		return s.rest.Uint64()
	}
	choice := s.choices[0]
	s.choices = s.choices[1:]
	return (uint64(choice) + 1) * 0x9e3779b97f4a7c15
}

// FuzzAnyQuery checks that no text makes the compiler or a run panic, or give what is not JSON.
func FuzzAnyQuery(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(1, 0))}
	for _, form := range forms["Q"] {
		f.Add(g.query(form, 0), g.json(2, "object"))
	}
	f.Fuzz(func(t *testing.T, text, input string) {
		tree, err := gojq.Parse(strings.ToValidUTF8(text, "?")) // queries come from YAML or JSON
		if _, invalid := value.Parse([]byte(input)); err != nil || invalid != nil || strings.Contains(text, "jn") || strings.Contains(text, "yn") {
			return
		}
		p, err := Compile("q", tree)
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		err = p.Each(ctx, message(value.MustParse(input).JSON()), &Sources{}, func(v value.Value) error {
			if _, err := value.Parse([]byte(v.JSON())); err != nil {
				t.Fatalf("%s: %v", v, err)
			}
			return nil
		})
		if err != nil && strings.HasPrefix(err.Error(), "jq q: panic") {
			t.Fatal(err)
		}
	})
}
