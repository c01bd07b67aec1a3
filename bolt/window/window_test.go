package window_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/bolt/window"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

func open(t testing.TB, settings string, unread ...string) topology.Bolt {
	task := topologytest.NewTask(t, nil)
	task.Unread = unread
	return topologytest.OpenBolt(t, topologytest.Config[window.Config](t, settings), task)
}

func at(time int64, v string) topologytest.Input {
	return topologytest.Input{Key: `"k"`, Time: time, Fields: `{"v":` + v + `}`}
}

// rows gives what was emitted, with "late" for a late tuple and the reason for a failed one.
func rows(outcomes []topologytest.Outcome) (rows []string) {
	for _, o := range outcomes {
		if o.Err != nil {
			rows = append(rows, o.Err.Error())
		}
		for _, e := range o.Emitted {
			if e.Stream == window.LateStream && e.Forwarded {
				rows = append(rows, "late")
			} else {
				rows = append(rows, value.MustParse(e.Fields.JSON()).JSON())
			}
		}
	}
	return rows
}

func expect(t *testing.T, outcomes []topologytest.Outcome, want ...string) {
	t.Helper()
	if got := rows(outcomes); !slices.EqualFunc(got, want, strings.Contains) {
		t.Fatalf("got  %.300q\nwant %.300q", got, want)
	}
}

func TestAWindowHoldsItsStartAndNotItsEnd(t *testing.T) {
	ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{"size":"1m","aggregate":{"z":{"count":"."},"a":{"collect":".v"}}}`))
	expect(t, k.Execute(ctx, at(119_999, "2"), at(60_000, "1"), at(120_000, "3"), at(-1, "0")))
	expect(t, k.Expire(ctx, 119_999), `{"key":"k","start":"1969-12-31T23:59:00Z","end":"1970-01-01T00:00:00Z","z":1,"a":[0]}`)
	expect(t, k.Expire(ctx, 120_000), `{"key":"k","start":"1970-01-01T00:01:00Z","end":"1970-01-01T00:02:00Z","z":2,"a":[1,2]}`)
	expect(t, k.Execute(ctx, at(119_999, "4"), at(120_000, "5")), "late")
	expect(t, k.Expire(ctx, topology.Forever), `"a":[3,5]`)
	expect(t, k.Execute(ctx, at(900_000, "6")), "late")
}

func TestALateTupleFailsIfNothingReadsLate(t *testing.T) {
	k := topologytest.NewKeeper(open(t, `{"size":"1s"}`, window.LateStream))
	k.Watermark = 2500
	outcomes := k.Execute(t.Context(), at(1250, "1"))
	expect(t, outcomes, "its time is 1970-01-01T00:00:01.25Z, and the watermark has closed its window and is at 1970-01-01T00:00:02.5Z")
	if topology.Classify(outcomes[0].Err).Kind != topology.KindPermanent || k.Len() != 0 {
		t.Errorf("the failure is %v, with %d values stored", topology.Classify(outcomes[0].Err), k.Len())
	}
}

func TestResults(t *testing.T) {
	for _, c := range []struct{ function, values, want string }{
		{"sum", "0.1 0.2", "0.3"},
		{"sum", "9223372036854775807 9223372036854775807 1", "18446744073709551615"},
		{"sum", "999999999999999999 999999999999999999 -1", "1999999999999999997"},
		{"sum", "1.50 null 1.50", "3.00"},
		{"sum", "1e3 -1E+3", "0"},
		{"sum", "1e30 1e-3", "1000000000000000000000000000000.001"},
		{"sum", "null", "null"},
		{"count", "null false 0", "2"},
		{"count", "null", "0"},
		{"avg", "0.1 null 0.2", "0.15"},
		{"avg", "100 300", "200"},
		{"avg", "-1 1", "0"},
		{"avg", "1 0 1", "0.666666666666666666667"},
		{"avg", "12345678901234567890123456789012345678901 0", "6172839450617283945061728394506172839450.5"},
		{"avg", "null", "null"},
		{"min", "9007199254740993 9007199254740992.5 1e16", "9007199254740992.5"},
		{"max", "9 10 1.10e1 -20", "1.10e1"},
		{"max", `"b" "\u0063" "a" "7"`, `"\u0063"`},
		{"max", `"20260301" "20251231"`, `"20260301"`},
		{"first", `null {"a":1.0} 2`, `{"a":1.0}`},
		{"last", `1 false null`, `false`},
		{"last", `null`, `null`},
		{"collect", `[] null "],[" 1.0`, `[[],"],[",1.0]`},
		{"collect", `null`, `[]`},
		{"sum", "0.000000000000001 900000000000000000 1.5", "900000000000000001.500000000000001"},
		{"distinct", `1 1.0 10e-1 "1" null {"a":1,"b":2} {"b":2,"a":1}`, "3"},
		{"distinct", `null`, "0"},
		{"approx_distinct", `1 1.0 "1" null`, "2"},
		{"approx_distinct", `null`, "0"},
		{"top", `3 null 1.50 12 3.0`, "[12,3,3.0,1.50]"},
		{"top", `"b" "c" "a"`, `["c","b","a"]`},
		{"top", `null`, "[]"},
	} {
		t.Run(c.function+" "+c.values, func(t *testing.T) {
			k := topologytest.NewKeeper(open(t, `{"size":"1s","aggregate":{"r":{"`+c.function+`":".v"}}}`))
			for v := range strings.FieldsSeq(c.values) {
				expect(t, k.Execute(t.Context(), at(1, v)))
			}
			expect(t, k.Expire(t.Context(), 1000), `"r":`+c.want+"}")
		})
	}
}

func TestMinAndMaxRefuseAnOrderThatMisleads(t *testing.T) {
	for _, function := range []string{"min", "max"} {
		for _, c := range []struct{ first, second, want string }{
			{`900`, `"20"`, "text cannot be ordered against a number"},
			{`"n/a"`, `20`, "text cannot be ordered against a number"},
			{`"9"`, `"10"`, "would be ordered as text"},
		} {
			k := topologytest.NewKeeper(open(t, `{"size":"1s","aggregate":{"r":{"`+function+`":".v"}}}`))
			expect(t, k.Execute(t.Context(), at(1, c.first), at(2, c.second)), c.want)
			expect(t, k.Expire(t.Context(), 1000), `"r":`+c.first+"}")
		}
	}
}

func TestABadTupleChangesNothing(t *testing.T) {
	for _, kind := range []string{`"size":"2s","slide":"1s"`, `"count":6,"slide":3`, `"gap":"1s"`} {
		ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{`+kind+`,"aggregate":{"n":{"count":"."},"lo":{"min":".v"},"total":{"sum":".v"}}}`))
		expect(t, k.Execute(ctx, at(1, "1"), at(2, `"2"`), at(2, "{}"), at(2, "1e999999999999"), at(2, "1e-1001"), at(2, strings.Repeat("9", 1001)), at(1.7e15, "1"), at(3, "2")),
			`aggregate "total": sum takes numbers, and this tuple's value is a string`, `aggregate "lo": min takes numbers or strings`,
			"exponent from -1000 to 1000", "exponent", "at most 1000 characters", "must be milliseconds")
		outcomes := k.Expire(ctx, topology.Forever)
		expect(t, outcomes, slices.Repeat([]string{`"n":2,"lo":1,"total":3}`}, max(len(rows(outcomes)), 1))...)
	}
}

func TestTheTupleThatWouldOverflowARowFails(t *testing.T) {
	text := func(mebibytes int) string { return `"` + strings.Repeat("x", mebibytes<<20) + `"` }
	ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{"size":"1s","aggregate":{"all":{"collect":".v"}}}`))
	expect(t, k.Execute(ctx, at(1, text(9)), at(1, text(7)), at(1, text(7)), at(1, text(2)), at(0, "1")), "too large to collect", "would be over 16 MiB")
	outcomes := k.Expire(ctx, 1000)
	expect(t, outcomes, `"all":[1,`+text(7)+","+text(7)+"]}")

	k = topologytest.NewKeeper(open(t, `{"size":"1s","aggregate":{"a":{"first":".v"},"b":{"last":".v"}}}`))
	expect(t, k.Execute(ctx, at(1, text(5))), "would be over 8 MiB")
}

func TestAKeyWritesLittleHoweverMuchItHolds(t *testing.T) {
	const n = 3000
	for name, c := range map[string]struct {
		settings string
		rows     int
	}{
		"a long list":   {`{"size":"1h","aggregate":{"all":{"collect":".v"}}}`, 1},
		"many sessions": {`{"gap":"1ms"}`, n},
	} {
		k := topologytest.NewKeeper(open(t, c.settings))
		for i := range int64(n) {
			expect(t, k.Execute(t.Context(), at(i*7%n, fmt.Sprint(i))))
		}
		if got := len(rows(k.Expire(t.Context(), 7_200_000))); k.Written > n*600 || got != c.rows || k.Len() != 0 {
			t.Errorf("%s: %d bytes written for %d tuples, %d rows, %d values left", name, k.Written, n, got, k.Len())
		}
	}
}

func TestSettingsThatAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		`{}`:                                `needs "size"`,
		`{"size":"1m","gap":"1m"}`:          `gap: cannot go with "size"`,
		`{"size":"1500us"}`:                 "size: must be a whole number of milliseconds",
		`{"size":"1m","slide":5}`:           "slide: must be a duration",
		`{"count":5,"slide":"1s"}`:          "slide: must be a number of tuples",
		`{"count":5,"slide":0}`:             "above zero",
		`{"count":5,"slide":6}`:             "is more than the count",
		`{"gap":"1m","slide":"1s"}`:         "sessions do not slide",
		`{"size":"0s"}`:                     "size: must be at least 1ms",
		`{"size":"1y"}`:                     "such as 1w or 3mo",
		`{"size":"1mo","slide":"1d"}`:       "must both be in months",
		`{"size":"1w","slide":"8d"}`:        "is more than the size",
		`{"size":"1d","timezone":"Berlin"}`: `timezone: "Berlin" is not a time zone`,
		`{"gap":"1m","timezone":"UTC"}`:     "timezone: applies only to windows by time",
		`{"count":1,"aggregate":{"p":{"percentile":".a","at":0.95}}}`: "looks like a fraction; write 95,",
		`{"emit":"all"}`:                                                 `emit: must be "each"`,
		`{"emit":"each","slide":"1s"}`:                                   "slide: needs a size or a count",
		`{"emit":"each","aggregate":{"final":{"count":"."}}}`:            "aggregate.final: every row has the fields key, start, end and final",
		`{"count":1,"aggregate":{"p":{"percentile":".a"}}}`:              "aggregate.p: needs to say which percentile",
		`{"count":1,"aggregate":{"p":{"percentile":".a","at":101}}}`:     "aggregate.p.at: must be at most 100",
		`{"count":1,"aggregate":{"p":{"top":".a","n":0}}}`:               "aggregate.p.n: must be at least 1",
		`{"count":1,"aggregate":{"p":{"sum":".a","by":".b"}}}`:           "aggregate.p.by: is not an option of sum",
		`{"count":1,"aggregate":[]}`:                                     "must be a map of names",
		`{"count":1,"aggregate":{"end":{"count":"."}}}`:                  "aggregate.end: every row has",
		`{"count":1,"aggregate":{"n":"count"}}`:                          "aggregate.n: must be one function",
		`{"count":1,"aggregate":{"n":{"min":".a","max":".a"}}}`:          "aggregate.n: must be one function",
		`{"count":1,"aggregate":{"n":{"mean":".a"}}}`:                    "aggregate.n.mean: unknown function",
		`{"count":1,"aggregate":{"n":{"count":null}}}`:                   "aggregate.n.count: needs a query",
		`{"count":1,"aggregate":{"n":{"sum":".a +"}}}`:                   "aggregate.n.sum: ",
		`{"count":1,"aggregate":{"n":{"count":"."},"n":{"count":".a"}}}`: "two aggregates",
	} {
		_, problems := setting.Decode(value.MustParse(settings), &window.Config{}, setting.Options{})
		if len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: got %q, want %q", settings, problems.Error(), want)
		}
	}
}

func TestTheShapeIsWhatGivesStoredWindowsTheirMeaning(t *testing.T) {
	shape := func(settings string) string {
		config := topologytest.Config[window.Config](t, settings)
		return topologytest.Config[window.Config](t, setting.Encode(config).JSON()).Keeps().Shape
	}
	const base = `{"size":"1m","aggregate":{"n":{"sum":".a"}}}`
	if same := `{"size":"60s","slide":"1m","lag":"0s","idle":"5s","emit":"each","timezone":"UTC","aggregate":{"m":{"sum":{"jq":".a"}}}}`; shape(same) != shape(base) {
		t.Errorf("%s differs from %s", shape(same), shape(base))
	}
	seen := map[string]bool{shape(base): true}
	for _, change := range [][2]string{
		{"1m", "2m"}, {"size", "gap"}, {`"size":"1m"`, `"count":60000`}, {`"1m"`, `"1m","slide":"1s"`}, {`"1m"`, `"1m","time":".t"`}, {"sum", "max"}, {".a", ".b"},
		{"1m", "7d"}, {"1m", "1w"}, {"1m", "31d"}, {"1m", "1mo"}, {`"1m"`, `"1m","timezone":"Europe/Berlin"`}, {`"size":"1m"`, `"emit":"each"`},
		{"sum", "top"}, {`"sum"`, `"n":3,"top"`}, {`"sum"`, `"by":".b","top"`},
	} {
		s := shape(strings.Replace(base, change[0], change[1], 1))
		if seen[s] {
			t.Errorf("%q makes no new shape", change)
		}
		seen[s] = true
	}
}

func TestSizeIsADurationInGo(t *testing.T) {
	inGo := window.Config{Size: time.Minute, Slide: window.Slide{Time: time.Second}}
	settings := setting.Encode(inGo).JSON()
	if decoded := topologytest.Config[window.Config](t, settings); decoded.Length.Time != time.Minute || decoded.Keeps().Shape != inGo.Keeps().Shape {
		t.Errorf("the settings %s give %+v", settings, decoded)
	}
	k := topologytest.NewKeeper(topologytest.OpenBolt(t, window.Config{Size: time.Minute}, topologytest.NewTask(t, nil)))
	expect(t, k.Execute(t.Context(), at(61_000, "1")))
	expect(t, k.Expire(t.Context(), 120_000), `"start":"1970-01-01T00:01:00Z","end":"1970-01-01T00:02:00Z"`)
}

func TestATupleThatChangesNoAggregateHasNoRowOfChanges(t *testing.T) {
	for _, kind := range []string{`"size":"1h",`, `"size":"1h","slide":"1m",`, `"count":9,`, `"gap":"2s",`, ``} {
		k := topologytest.NewKeeper(open(t, `{`+kind+`"emit":"changes","aggregate":{"least":{"min":".v"},"best":{"top":".v","n":2}}}`))
		expect(t, k.Execute(t.Context(), at(1, "null"), at(2, "5"), at(3, "9"), at(4, "null"), at(5, "1"), at(6, "3")),
			`"least":null,"best":[]}`, `"least":5,"best":[5]}`, `"least":5,"best":[9,5]}`, `"least":1,"best":[9,5]}`)
		expect(t, k.Execute(t.Context(), at(7, "5"), at(8, "7")), `"least":1,"best":[9,7]}`)
	}
	for function, rows := range map[string]int{"distinct": 2, "first": 1, "last": 3, "max": 2, "count": 4, "sum": 4, "collect": 4} {
		k := topologytest.NewKeeper(open(t, `{"time":".v + 1800000000000","emit":"changes","aggregate":{"n":{"`+function+`":".v % 2"}}}`))
		expect(t, k.Execute(t.Context(), at(0, "2"), at(0, "4"), at(0, "5"), at(0, "6")), make([]string, rows)...)
	}
}

func TestSessionsThatBecomeOneHaveARowOfChanges(t *testing.T) {
	k := topologytest.NewKeeper(open(t, `{"gap":"2s","emit":"changes","aggregate":{"n":{"max":".v"}}}`))
	expect(t, k.Execute(t.Context(), at(1000, "5"), at(4000, "9"), at(2500, "1")), `"n":5}`, `"n":9}`, `"n":9}`)
}

func TestRunningRowsComeAtMostThatOften(t *testing.T) {
	for _, kind := range []string{`"size":"1h",`, `"size":"1h","slide":"1m",`, `"count":9,`, `"gap":"2s",`, ``} {
		task, clock := topologytest.NewTask(t, nil), clockwork.NewFakeClockAt(time.UnixMilli(0))
		task.Clock = clock
		config := topologytest.Config[window.Config](t, `{`+kind+`"emit":"10s","aggregate":{"n":{"sum":".v"}}}`)
		ctx, k := t.Context(), topologytest.NewKeeper(topologytest.OpenBolt(t, config, task))
		for i := range int64(4) { // the session grows, and so moves to other parts
			expect(t, k.Execute(ctx, at(9000-1500*i, "1")))
			clock.Advance(3 * time.Second)
			if i < 3 {
				expect(t, k.Fire(ctx, clock.Now()))
			}
		}
		expect(t, k.Fire(ctx, clock.Now()), `"final":false,"n":4}`)
		expect(t, k.Fire(ctx, clock.Now().Add(time.Hour)))
	}
}

func TestSlidingWindowsRefuseAnOrderThatMisleadsAcrossSlices(t *testing.T) {
	ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{"size":"2s","slide":"1s","aggregate":{"r":{"max":".v"}}}`))
	expect(t, k.Execute(ctx, at(1, "5"), at(1001, `"a"`)), "text cannot be ordered against a number")
	expect(t, k.Expire(ctx, topology.Forever), `"r":5}`, `"r":5}`)
}

func TestASlidingRowThatIsTooLargeIsRejectedAndTheNextFollows(t *testing.T) {
	text := `"` + strings.Repeat("x", 6<<20) + `"`
	ctx, k := t.Context(), topologytest.NewKeeper(open(t, `{"size":"3s","slide":"1s","aggregate":{"n":{"count":"."},"all":{"collect":".v"}}}`))
	expect(t, k.Execute(ctx, at(0, text), at(1000, text), at(2000, text)))
	var got []string
	for _, o := range k.Expire(ctx, topology.Forever) {
		for _, e := range o.Emitted {
			got = append(got, fmt.Sprint(e.Fields.Get("n"), " ", e.Fields.Get("all").Kind(), " ", e.Err != nil))
		}
	}
	if want := []string{"1 array false", "2 array false", "3 null true", "2 array false", "1 array false"}; !slices.Equal(got, want) || k.Len() != 0 {
		t.Errorf("got %q, with %d values left", got, k.Len())
	}
}

func TestRowsThatComeOutOfOrderHoldBackTheNextWindow(t *testing.T) {
	for settings, want := range map[string]time.Duration{
		`{"size":"1h"}`:              0,
		`{"size":"1h","slide":"1m"}`: time.Hour,
		`{"size":"1d","timezone":"Europe/Berlin","emit":"each"}`: 25 * time.Hour,
	} {
		if got := topologytest.Config[window.Config](t, settings).Keeps().Time.Holds; got != want {
			t.Errorf("%s holds %v, want %v", settings, got, want)
		}
	}
}
