package expr

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

func scope(fields string) Scope { return Scope{Fields: value.MustParse(fields)} }

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.80s: got the error %.500v, want %q", what, err, want)
	}
}

func TestSelectorResults(t *testing.T) {
	in := scope(`{"n":0,"list":[false,2],"none":[]}`)
	for _, c := range []struct {
		query, each, one string
		test             bool
	}{
		{`.n`, `[0]`, `0`, true},
		{`.missing`, `[null]`, `null`, false},
		{`.n > 0`, `[false]`, `false`, false},
		{`select(.n > 0)`, `[]`, `null`, false},
		{`.none[]`, `[]`, `null`, false},
		{`.list[]`, `[false,2]`, ``, true},
		{`.list[] == 3`, `[false,false]`, ``, false},
		{`"AP8=" | @base64d`, `[{"$bytes":"AP8="}]`, `{"$bytes":"AP8="}`, true},
		{`def env: 1; env`, `[1]`, `1`, true},
	} {
		s := JQ(c.query)
		var all []value.Value
		err := s.Each(t.Context(), in, func(v value.Value) error { all = append(all, v); return nil })
		if got := value.Array(all...).JSON(); err != nil || got != c.each {
			t.Errorf("%s: Each gives %s, %v", c.query, got, err)
		}
		if got, err := s.Test(t.Context(), in); err != nil || got != c.test {
			t.Errorf("%s: Test gives %t, %v", c.query, got, err)
		}
		if got, err := s.One(t.Context(), in); c.one == "" {
			wantError(t, c.query, err, "several results")
		} else if err != nil || got.JSON() != c.one {
			t.Errorf("%s: One gives %s, %v", c.query, got, err)
		}
	}
}

func TestEachStopsAtTheCallersError(t *testing.T) {
	stop := errors.New("stop")
	for _, query := range []string{`.`, `repeat(1)`} {
		if err := JQ(query).Each(t.Context(), Scope{}, func(value.Value) error { return stop }); !errors.Is(err, stop) {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestUntouchedValuesComeOutAsTheyWentIn(t *testing.T) {
	for _, text := range []string{
		`18446744073709551615`, `-123456789012345678901234567890`, `1.10`, `1e400`, `1E-400`, `-0`, `0.1000000000000000000001`,
		`null`, `""`, `[]`, `{}`, `{"$bytes":"AP8="}`, `{"$bytes":""}`, `"\ud800 \u00e9\/"`, `{"z":1, "a":2,"z":[1.0]}`,
	} {
		for _, query := range []string{`.`, `{v, w}`, `. + {w: 1}`, `.w |= . + 1`, `del(.none) | .w = 1`, `with_entries(.)`, `[.] | sort[]`} {
			got, err := JQ(query).One(t.Context(), scope(`{"v":`+text+`,"w":0}`))
			if err != nil || got.Get("v").JSON() != text {
				t.Errorf("%s made %s of %s (%v)", query, got, text, err)
			}
		}
	}
}

func TestChangedValuesAreNotTakenForUntouched(t *testing.T) {
	in := scope(`{"o":{"b":1,"a":2},"p":{"c":3},"s":"a\nb"}`)
	for query, want := range map[string]string{
		`.o.a = 5 | .o`:                `{"a":5,"b":1}`,
		`.o[] |= . + 1 | .o`:           `{"a":3,"b":2}`,
		`del(.o.a) | .o`:               `{"b":1}`,
		`[([.o, .p] | add), .o]`:       `[{"a":2,"b":1,"c":3},{"b":1,"a":2}]`,
		`[.o * {a: 0}, .o]`:            `[{"a":0,"b":1},{"b":1,"a":2}]`,
		`[.s[:2], .s[:0], .s[:9], {}]`: `["a\n","","a\nb",{}]`,
	} {
		if got, err := JQ(query).One(t.Context(), in); err != nil || got.JSON() != want {
			t.Errorf("%s: got %s, %v, want %s", query, got, err, want)
		}
	}
}

func TestLongIDsCompareExactly(t *testing.T) {
	for _, ids := range [][2]string{{"9007199254740992", "9007199254740993"}, {"18446744073709551614", "18446744073709551615"}} {
		for _, form := range []string{".id == %[1]s and .id != %[2]s and .id < %[2]s", ".id | IN(%s) and (IN(%s) | not)", ".id + 1 | . == %[2]s and . > %[1]s"} {
			query := fmt.Sprintf(form, ids[0], ids[1])
			if ok, err := JQ(query).Test(t.Context(), scope(`{"id":`+ids[0]+`}`)); !ok || err != nil {
				t.Errorf("%s: %t, %v", query, ok, err)
			}
		}
	}
}

func TestBadSelectorsAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		`".a | | .b"`:            "jq `.a | | .b`: unexpected token \"|\" at byte 6",
		`" "`:                    "empty",
		`"nosuch(1)"`:            "nosuch/1",
		`"{{ .a }}"`:             "leave out the {{ }}",
		`".a == 'x'"`:            "double quotes",
		`".a > ${LIMIT}"`:        "not expanded in code",
		`{"js":"row."}`:          "js `row.`: SyntaxError",
		`{"a":".b"}`:             "put it in quotes",
		`{"jq":null}`:            "empty",
		`"$ENV.HOME"`:            "$ENV is not available",
		`"\"\\(env.HOME)\""`:     "env is not available",
		`"{$ENV}"`:               "$ENV is not available",
		`"[inputs]"`:             "inputs is not available",
		`"input"`:                "input is not available",
		`"debug(1)"`:             "debug is not available",
		`"stderr"`:               "stderr is not available",
		`"if .a then halt end"`:  "halt is not available",
		`"import \"a\" as a; ."`: "modules cannot be imported",
	} {
		wantError(t, source, new(Selector).DecodeSetting(value.MustParse(source), nil), want)
	}
	bad := JQ(".a |")
	_, err := bad.Test(t.Context(), Scope{})
	wantError(t, "evaluating", err, "unexpected EOF")
	wantError(t, "decoding again", new(Selector).DecodeSetting(bad.EncodeSetting(), nil), "unexpected EOF")
}

func TestSelectorSettings(t *testing.T) {
	for source, want := range map[string]string{
		`".a"`: `1`, `{"jq":".a"}`: `1`, `false`: `false`, `null`: `null`,
	} {
		var s Selector
		if err := s.DecodeSetting(value.MustParse(source), expandA); err != nil {
			t.Fatal(err)
		}
		got, err := s.One(t.Context(), scope(`{"a":1}`))
		if err != nil || got.JSON() != want || s.EncodeSetting().JSON() != source || s.IsSet() != (source != "null") {
			t.Errorf("%s: gives %s, %v, and encodes as %s", source, got, err, s.EncodeSetting())
		}
	}
}

func TestErrorsNameTheQueryAndStayShort(t *testing.T) {
	in := scope(`{"s":"` + strings.Repeat("é(", 5000) + `"}`)
	for _, query := range []string{`.s + 1`, `.s.a`, `error(.s)`, `error(.)`, `.s | test(.)`, `.s | tonumber`, `error(null)`} {
		_, err := JQ(query).One(t.Context(), in)
		if wantError(t, query, err, "jq `"+query+"`: "); err != nil && len(err.Error()) > 300 {
			t.Errorf("%s: the error has %d bytes", query, len(err.Error()))
		}
	}
}

func lower[T any](t *testing.T, limit *T, to T) {
	was := *limit
	*limit = to
	t.Cleanup(func() { *limit = was })
}

func drain(ctx context.Context, query string) error {
	return JQ(query).Each(ctx, scope(`{"s":"`+strings.Repeat("x", 1<<20)+`"}`), func(value.Value) error { return nil })
}

func TestLimits(t *testing.T) {
	lower(t, &limits.Time, time.Hour)
	for query, want := range map[string]string{
		`repeat(1)`: "more than 1000000 results",
		`repeat(.)`: "together are larger than 64 MiB",
		`.s * 17`:   "larger than 16 MiB",
		`.s | [., .]` + strings.Repeat(` | [., .]`, 60): "larger than 16 MiB",
		`reduce range(2001) as $i (1; [.])`:             "more than 2000 levels deep",
		`"[" * 1999 + "]" * 1999 | fromjson | [[.]]`:    "more than 2000 levels deep",
	} {
		wantError(t, query, drain(t.Context(), query), want)
	}
	deep := scope(strings.Repeat("[", limits.Depth) + strings.Repeat("]", limits.Depth))
	if _, err := JQ(`., .`).Test(t.Context(), deep); err != nil {
		t.Errorf("the deepest input: %v", err)
	}
	_, err := JQ(`{a: .}`).One(t.Context(), deep)
	wantError(t, "wrapping the deepest input", err, "levels deep")
}

// Reading such a number would take minutes, in one step that no limit interrupts.
func TestLongNumbersAreRefused(t *testing.T) {
	for digits, refused := range map[int]bool{limits.Digits: false, limits.Digits + 1: true} {
		n := strings.Repeat("7", digits)
		for query, in := range map[string]string{`.n > 500`: n, `.n + 1 > 0`: n, `.n | tonumber > 0`: `"` + n + `"`} {
			if ok, err := JQ(query).Test(t.Context(), scope(`{"n":`+in+`}`)); refused {
				wantError(t, query, err, "more than 10000 digits")
			} else if !ok {
				t.Errorf("%s: %v", query, err)
			}
		}
	}
}

func TestRunawayQueryFailsForGood(t *testing.T) {
	lower(t, &limits.Time, 20*time.Millisecond)
	for _, query := range []string{`def f: f; f`, `try last(repeat(1)) catch 1`, `repeat(.s | explode | length)`} {
		err := drain(t.Context(), query)
		if wantError(t, query, err, "ran for more than 20ms"); errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s would be retried", query)
		}
	}
}

func TestGreedyQueryFails(t *testing.T) {
	lower(t, &limits.Memory, 16<<20)
	lower(t, &limits.Time, time.Minute)
	for _, query := range []string{`[repeat(1)]`, `[repeat(.s + "x")]`} {
		wantError(t, query, drain(t.Context(), query), "more than 16 MiB of memory")
	}
}

func TestEndedContextGivesItsOwnError(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if err := drain(ctx, `try last(repeat(1)) catch 1`); err != context.DeadlineExceeded { //nolint:errorlint // it must not be wrapped
		t.Errorf("got %v", err)
	}
}

func TestConcurrentUse(t *testing.T) {
	v := Template(`{{ .n }} {{ [range(.n)] | length }} {{ .n | tostring | sub(.; "x") }} {{ {a: {}} | .a.b = 1 }}`)
	var wg sync.WaitGroup
	for n := range 8 {
		wg.Go(func() {
			for range 20 {
				got, err := v.Text(t.Context(), scope(fmt.Sprintf(`{"n":%d}`, n)), nil)
				if want := fmt.Sprintf(`%d %[1]d x {"a":{"b":1}}`, n); err != nil || got != want {
					t.Errorf("got %q, %v, want %q", got, err, want)
				}
			}
		})
	}
	wg.Wait()
}
