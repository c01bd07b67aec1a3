package jq

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

func compile(t *testing.T, text string) (*Program, error) {
	t.Helper()
	tree, err := gojq.Parse(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return Compile("q", tree)
}

func mustCompile(t *testing.T, text string) *Program {
	t.Helper()
	p, err := compile(t, text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return p
}

// The generator does not reach these: values that are large, shared or changed several times.
func TestRareShapesAgreeWithGojq(t *testing.T) {
	var members []string
	for i := range 400 {
		members = append(members, fmt.Sprintf(`"name %d":[%d,{"n":%d}]`, i*37%300, i, i%7))
	}
	in := message(`{"wide":{` + strings.Join(members, ",") + `},"list":[[1,2],[3,[4]],5],"o":{"a":{"b":1}}}`)
	for _, text := range []string{
		`.wide | [.["name \(range(305))"][0]], keys, length, (. + {"name 1": 0}), with_entries(.key |= .[:6]), ([.[] | {"\(.[0] % 50)": 1}] | add)`,
		`[.wide[]] as $all | [$all[range(-302; 302)][0]], ($all | sort_by(.[1].n), group_by(.[1]), unique_by(.[1].n, 1))`,
		`[range(1100) | {"k\(. % 700)": .}] | add`,
		`(.o.a.b, .o, .o.x.a.b) |= if type == "object" then {x: ., y: .} else . + 1 end`,
		`(.list[0], .list[:2], .list[0][0]) |= if length == 2 then [., .] else 0 end`,
		`.o as $o | (.x, .y) = $o | .x.a.b = 2 | [., $o]`,
		`({a: {b: 1}} | .a.c = 2) as $fixed | .o = $fixed | (.o.a.b, .o.a.c) += 1 | [.o, $fixed]`,
		`. as $whole | $whole.o.a = 1`, `del(.list[0, 0, 2], .list[1][1:], .list[1][1][0], .o.a.b, .o.a)`,
		`def f($n): if $n < 3 then (f($n + 1), $n) end; def g(h): def i: h, 1; i; [limit(9; g(f(0) | type))]`,
		`def f(g): if . < 3 then . + 1 | f(g + 1) else g end; 0 | f(.)`,
		`[label $a | range(5) as $i | label $b | $i, if $i == 3 then break $a else break $b end, 9]`,
	} {
		if p := compilePair(t, ".body | "+text); !p.agree(t, in) || !p.agree(t, in.Clone()) {
			t.Errorf("%s has no results", text)
		}
	}
}

func TestEveryFunctionOfGojqIsThere(t *testing.T) {
	err := mustCompile(t, `builtins[]`).Each(t.Context(), value.Null, nil, func(v value.Value) error {
		name, arity, _ := strings.Cut(v.Plain(), "/")
		// An argument without results shows a function that is wrongly taken for one of values.
		text := name + []string{"", "(#)", "(#; #)", "(#; #; #)", "(#; #; #; #)"}[arity[0]-'0']
		if _, err := compile(t, strings.ReplaceAll(text, "#", ".")); err != nil {
			if !strings.Contains(err.Error(), "is not available") {
				t.Errorf("%s: %v", v, err)
			}
		} else if arity != "0" && name != "repeat" && name != "until" {
			compilePair(t, strings.ReplaceAll(text, "#", "empty")).agree(t, value.MustParse(`[[1],[2]]`))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecursionCannotOverflowTheStack(t *testing.T) {
	for text, want := range map[string]string{
		`def f: if . < 300000 then . + 1 | f end; 0 | f`:                 "300000",
		`def f($n): if $n == 300000 then $n else f($n + 1) end; f(0)`:    "300000",
		`last(0 | while(. < 300000; . + 1))`:                             "299999",
		`def f: if . == 0 then 0 else (. - 1 | f) + 1 end; 10000 | f`:    "10000",
		`def f: 1 + f; try f catch 0`:                                    "nested too deeply",
		`def f(g): f(g); f(.)`:                                           "nested too deeply",
		`reduce range(300000) as $_ (1; [.]) | . == [.]`:                 "nested too deeply",
		`reduce range(150000) as $_ (1; [.]) | [..] | length`:            "nested too deeply",
		`reduce range(550000) as $_ (1; [.]) | try (. + 1) catch length`: "nested too deeply",
	} {
		if v, err := mustCompile(t, text).One(t.Context(), value.Null, nil); !strings.Contains(fmt.Sprint(v, err), want) {
			t.Errorf("%s: got %s, %v", text, v, err)
		}
	}
}

// refusing is the owner of a guard in a chain, which lets no long run begin.
type refusing struct{ limits.Owner }

var errChained = errors.New("it cannot run in a chain")

func (refusing) Begin() error { return errChained }

func TestOnlyLongRunsComeUnderTheGuard(t *testing.T) {
	ctx := limits.WithGuard(t.Context(), &limits.Guard{Owner: refusing{}})
	doubling, nesting := "def f0: .;", "def f0(g): g;"
	for i := range 60 {
		doubling += fmt.Sprintf("def f%d: f%d | f%[2]d | not;", i+1, i)
		nesting += fmt.Sprintf("def f%d(g): f%d(f%[2]d(g));", i+1, i)
	}
	in := message(`{"n":1e6,"s":"` + strings.Repeat("a", 100) + `b"}`)
	for text, isLong := range map[string]bool{
		`reduce range(100) as $i (0; . + $i)`: false, `.s | gsub("a"; "b") | split("") | sort`: false, `try (.s + 1) catch .`: false,
		`[range(.n)]`: true, `def f: f; f`: true, `"x" * .n`: true, `jn(.n; 1)`: true, `.s | test("^(a+)+$")`: true,
		`[[1], [1]]` + strings.Repeat(` | [., .]`, 60) + ` | .[0] == .[1]`: true, doubling + "f60": true, nesting + "f60(not)": true,
	} {
		p := mustCompile(t, ".body | "+text)
		if _, err := p.Test(ctx, in, nil); errors.Is(err, errChained) != isLong || !isLong && err != nil {
			t.Errorf("%.100s: %v", text, err)
		}
		if _, sure := p.TestBriefly(in); sure == isLong {
			t.Errorf("%.100s: a brief test is sure: %t", text, sure)
		}
	}
}

func TestPanicsOfTheQueryAreErrorsAndTheCallersAreNot(t *testing.T) {
	p := &Program{name: "q", root: single(traits{}, func(*machine, *frame, data.Value) data.Value { panic("bang") })}
	if _, err := p.One(t.Context(), value.Null, nil); fmt.Sprint(err) != "jq q: panic: bang" {
		t.Errorf("got %v", err)
	}
	defer func() {
		if cause := recover(); cause != "own" {
			t.Errorf("got the panic %v", cause)
		}
	}()
	_ = mustCompile(t, `1, 2`).Each(t.Context(), value.Null, nil, func(value.Value) error { panic("own") })
}

// Runs use their memory again, and share constants and what a place in a query remembers.
func TestRunsShareNothingThatChanges(t *testing.T) {
	p := mustCompile(t, `. as $n | "n\($n)" as $s | {a: {b: 0}} | (.a.b, .a.c) += $n |
		.s = ($s + "x" | sub($s; "\($n)")) | .t = (0 | strftime("%Y \($n)")) | .j = ("[\"\($s)\",\($n)]" | fromjson)`)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			results := make([]value.Value, 300)
			for n := range results {
				results[n], _ = p.One(t.Context(), value.Int(int64(n)), nil)
			}
			for n, got := range results {
				if want := fmt.Sprintf(`{"a":{"b":%d,"c":%[1]d},"j":["n%[1]d",%[1]d],"s":"%[1]dx","t":"1970 %[1]d"}`, n); got.JSON() != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
	wg.Wait()
}

func TestWhatIsNotDefinedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`$a`: "variable not defined: $a", `(1 as $a | 2), $a`: "variable not defined", `break $out`: "label not defined: $out",
		`total`: "as in .total", `def f(g): 1; f(nosuch(1))`: "nosuch/1", `def f: nosuch(1); 1`: "nosuch/1", `_only`: "_only/0", `pow(1; 2; 3; 4)`: "pow/4",
	} {
		if _, err := compile(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
