package topology_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

type scriptConfig struct {
	logConfig
	Outputs topology.Outputs `gale:"streams"`
}

func (scriptConfig) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "js", Scripted: true}
}
func (c scriptConfig) Streams() []topology.Stream { return c.Outputs.Streams() }

// mapConfig emits rows of any fields, and knows a tick.
type mapConfig struct{ logConfig }

func (mapConfig) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "map", Ticks: true} }
func (mapConfig) Streams() []topology.Stream  { return topology.Outputs{}.Streams() }

type lookupConfig struct{ mapConfig }

func (lookupConfig) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "lookup", Concurrency: 4}
}

type windowConfig struct {
	logConfig
	Key   expr.Selector `gale:"key"`
	Time  expr.Selector `gale:"time"`
	Lag   time.Duration `gale:"lag"`
	Shape string        `gale:"shape"`
}

func (windowConfig) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "window"} }
func (windowConfig) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream}, {Name: "late", Passes: true}}
}
func (c windowConfig) Keeps() topology.Keeping {
	return topology.Keeping{OwnKey: true, Key: c.Key, Shape: c.Shape, Time: &topology.EventTime{Of: c.Time, Lag: c.Lag}}
}

// fileConfig reads its input again in a fresh run, and may serve calls.
type fileConfig struct {
	Call string `gale:"call"`
}

func (fileConfig) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "file", Positional: true}
}
func (fileConfig) Streams() []topology.Stream { return (&linesConfig{}).Streams() }
func (c fileConfig) Serves() string           { return c.Call }
func (fileConfig) Open(context.Context, *topology.Task) (topology.Spout, error) {
	return nil, errNotRun
}

// withBolts compiles bolts, one a line, behind the spouts a and b, and f which is a file.
func withBolts(t *testing.T, bolts ...string) *topology.Plan {
	t.Helper()
	return mustCompile(t, "name: t\nspouts: {a: {type: lines}, b: {type: lines}, f: {type: file}}\nbolts:\n  "+strings.Join(bolts, "\n  "))
}

var staged = []string{
	"left: {type: map, inputs: [a]}",
	"right: {type: map, inputs: [{from: a, durable: true}, {from: a, stream: error, durable: true, max_backlog: 1MiB}]}",
	"both: {type: filter, routes: [{stream: default}], inputs: [left, b, right, left.error], join: true}",
	`keyed: {type: log, inputs: [a, f], join: {key: '.source.a.body // "$" + "{X}"', within: 1m}}`,
	"win: {type: window, inputs: [f], key: {js: row.body}, time: .body.at, lag: 1s, script: 'const process = rows => rows'}",
	"count: {type: js, inputs: [{from: win, fields: [key]}], state: {ttl: 72h}, tick: 10s, script: 'function tick() {}'}",
	"implied: {type: js, inputs: [{from: a, grouping: global}, f], join: true, script: 'function processRow(n, row, {state}) {}'}",
	"clock: {type: map, tick: 1s, join: false, state: false}",
	"plain: {type: js, inputs: [a], script: 'let tick = 0; function processRow(n, row) { return row.state }'}",
}

func TestPlanOfStages(t *testing.T) {
	plan := withBolts(t, staged...)
	bolt := func(ref string) *topology.BoltPlan { return plan.Component(ref).Bolt }
	both, keyed, inputs := bolt("both").Join, bolt("keyed").Join, bolt("right").Inputs
	failures := topology.Stream{Name: "error", Fields: []string{"tuple", "component", "reason"}}
	for name, c := range map[string]struct{ got, want any }{
		"join":       {[]any{both.Parents, both.Families, both.Within}, []any{[]string{"left", "b", "right"}, [][]int{{0, 2}, {1}}, time.Hour}},
		"keyed join": {[]any{keyed.Key.IsSet(), keyed.Families, keyed.Within}, []any{true, [][]int{{0, 1}}, time.Minute}},
		"joined streams": {plan.Component("both").Streams, []topology.Stream{
			{Name: "default", Fields: both.Parents, Passes: true}, {Name: "unmatched", Passes: true}, failures,
		}},
		"a sink's streams": {plan.Component("keyed").Streams, []topology.Stream{{Name: "unmatched", Fields: []string{"body", "parent"}, Passes: true}, failures}},
		"durable":          {[]any{inputs[0].Durable, inputs[0].MaxBacklog, inputs[1].MaxBacklog, bolt("left").Inputs[0].Durable}, []any{true, int64(1 << 30), int64(1 << 20), false}},
		"state":            {[]any{bolt("count").State.TTL, bolt("count").Tick, bolt("win").State.OwnKey}, []any{72 * time.Hour, 10 * time.Second, true}},
		"afresh":           {[]bool{bolt("count").State.Afresh, bolt("implied").State.Afresh}, []bool{true, false}},
		"none":             {[]bool{bolt("clock").State == nil, bolt("clock").Join == nil, bolt("plain").State == nil}, []bool{true, true, true}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for _, part := range []string{`c_a ==>|"shuffle, durable"| c_right`, `c_a -.->|"error, shuffle, durable"| c_right`, "both<br/>filter, join"} {
		if !strings.Contains(plan.Mermaid(), part) {
			t.Errorf("%s is not in\n%s", part, plan.Mermaid())
		}
	}
}

func TestOriginsAndKeysSurviveAdoption(t *testing.T) {
	own := withBolts(t, staged...)
	adopted, err := adopt(t, topology.NewRegistry(), own)
	if err != nil {
		t.Fatal(err)
	}
	for _, plan := range []*topology.Plan{own, adopted} {
		for port, want := range map[string]string{
			"a.default": "[a.]", "a.error": "[a.]", "a.end": "[a.end]", "right.default": "[a.]", "none.default": "[]",
			"both.default": "[a. b.]", "both.unmatched": "[both.unmatched]", "clock.default": "[clock.]",
			"win.default": "[win.]", "win.late": "[f.]", "win.error": "[f.]", "count.default": "[count. win.]",
		} {
			ref, stream, _ := strings.Cut(port, ".")
			if got := fmt.Sprint(plan.Origins(topology.Port{Component: ref, Stream: stream})); got != want {
				t.Errorf("%s has the origins %s, want %s", port, got, want)
			}
		}
	}
	bySource := cmp.Comparer(func(a, b expr.Selector) bool { return value.Equal(a.EncodeSetting(), b.EncodeSetting()) })
	for _, c := range own.Components[3:] {
		got := adopted.Component(c.Ref)
		if diff := cmp.Diff([]any{c.Streams, c.Bolt.State, c.Bolt.Join}, []any{got.Streams, got.Bolt.State, got.Bolt.Join}, bySource); diff != "" {
			t.Errorf("%s: %s", c.Ref, diff)
		}
	}
	key, err := adopted.Component("win").Bolt.State.Key.One(t.Context(), expr.Scope{Fields: value.MustParse(`{"body":7}`)})
	if key != value.Int(7) {
		t.Errorf("the adopted key gives %v, %v", key, err)
	}
}

func TestFamilies(t *testing.T) {
	for inputs, want := range map[string]string{
		"a, b":               "[[0] [1]]",
		"a, b, merged":       "[[0 1 2]]",
		"b, a.end, ofA":      "[[0] [1] [2]]",
		"a, ordered, b":      "[[0 1] [2]]",
		"a, keyed, b":        "[[0] [1 2]]",
		"b, related":         "[[0 1]]",
		"a, keyed.unmatched": "[[0 1]]",
		"b, win":             "[[0] [1]]",
		"a.end, win":         "[[0] [1]]",
		"a, win.late":        "[[0 1]]",
		"tickA, tickB":       "[[0] [1]]",
		"tickA, b, ofA":      "[[0 2] [1]]",
		"clock, ofClock":     "[[0 1]]",
	} {
		plan := withBolts(t, "j: {type: log, join: true, inputs: ["+inputs+"]}",
			"ofA: {type: map, inputs: [a]}", "merged: {type: map, inputs: [a, b]}", "win: {type: window, inputs: [a]}",
			"ordered: {type: map, inputs: [a, b], join: true}", "keyed: {type: map, inputs: [b, a], join: {key: .body}}",
			"related: {type: map, inputs: [a, merged], join: true}",
			"tickA: {type: map, inputs: [a], tick: 1s}", "tickB: {type: map, inputs: [b], tick: 1s}",
			"clock: {type: map, tick: 1s}", "ofClock: {type: map, inputs: [clock]}")
		if got := fmt.Sprint(plan.Component("j").Bolt.Join.Families); got != want {
			t.Errorf("%s: got %s, want %s", inputs, got, want)
		}
	}
}

func TestForks(t *testing.T) {
	const process = "script: 'const process = rows => rows'"
	others := []string{
		"rows: {type: map, inputs: [a]}", "ofRows: {type: map, inputs: [rows]}", "also: {type: map, inputs: [rows]}", "other: {type: map, inputs: [a]}",
		"lookup: {type: lookup, inputs: [rows]}", "deeper: {type: map, inputs: [lookup]}", "win: {type: window, inputs: [a]}", "win2: {type: window, inputs: [rows]}",
		"many: {type: js, inputs: [a], " + process + "}", "ofMany: {type: map, inputs: [many]}", "alsoOfMany: {type: map, inputs: [many]}",
	}
	for inputs, want := range map[string]string{
		"a, rows":            "[.]",
		"rows, other":        "[.]",
		"ofRows, also":       "[.]",
		"rows, ofRows":       "[rows.default]",
		"lookup, also":       "[rows.default]",
		"b, deeper, lookup":  "[. lookup.default]",
		"ofMany, alsoOfMany": "[many.default]",
		"b, many":            "[. .]",
		"a, ofMany":          `the function process of "many"`,
		"win, win2":          `cannot pair "win" with "win2"`,
		"a, win":             `cannot pair "a" with "win"`,
	} {
		plan, err := compile("name: t\nspouts: {a: {type: lines}, b: {type: lines}}\nbolts:\n  j: {type: log, join: true, inputs: [" + inputs + "]}\n  " + strings.Join(others, "\n  "))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(plan.Component("j").Bolt.Join.Forks)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", inputs, got, want)
		}
	}
}

func TestOriginsOfAChainOfDiamonds(t *testing.T) {
	bolts := []string{"l0: {type: map, inputs: [a]}", "r0: {type: map, inputs: [b]}"}
	for i := range 200 {
		for _, side := range []string{"l", "r"} {
			bolts = append(bolts, fmt.Sprintf("%s%d: {type: map, inputs: [l%d, r%[3]d]}", side, i+1, i))
		}
	}
	if got := fmt.Sprint(withBolts(t, bolts...).Origins(topology.Port{Component: "l200", Stream: "default"})); got != "[a. b.]" {
		t.Errorf("got %s", got)
	}
}

// The bolts of one group have the same signature, and those of no two groups do.
func TestSignatures(t *testing.T) {
	groups := map[string]int{}
	for i, group := range [][]string{
		{
			"type: map, state: true, inputs: [{from: a, fields: [body.x]}]",
			"type: js, script: 'function processRow(n, r, c) { c.state }', state: {ttl: 1h}, parallelism: 3, inputs: [{from: b, fields: [body.x], durable: true}]",
		},
		{"type: map, state: {}, inputs: [{from: a, fields: [body.y]}]"},
		{"type: map, state: {}, inputs: [{from: a, fields: [body.x, body.y]}]"},
		{"type: map, state: {}, inputs: [{from: a, grouping: global}]"},
		{"type: window, inputs: [a]"},
		{"type: window, key: .body, inputs: [a]", "type: window, key: {jq: .body}, lag: 1m, inputs: [{from: a, fields: [body.x]}]"},
		{"type: window, key: .body, shape: other, inputs: [a]"},
		{"type: log, join: true, inputs: [a, b]", "type: log, join: {within: 1s}, parallelism: 2, inputs: [b, a]"},
		{"type: log, join: true, inputs: [a, f]"},
		{"type: log, join: true, inputs: [a, ofA]"},
		{"type: log, join: true, inputs: [a.end, ofA]"},
		{"type: log, join: {key: .body}, inputs: [a, b]"},
		{"type: log, join: {key: .body.x}, inputs: [a, b]"},
	} {
		known := len(groups)
		for _, settings := range group {
			if bolt := withBolts(t, "x: {"+settings+"}", "ofA: {type: map, inputs: [a]}").Component("x").Bolt; bolt.Join != nil {
				groups[bolt.Join.Signature] = i
			} else {
				groups[bolt.State.Signature] = i
			}
		}
		if len(groups) != known+1 {
			t.Fatalf("%q adds %d signatures: %v", group, len(groups)-known, groups)
		}
	}
}

func TestBuilderWritesStagesAsAFileDoes(t *testing.T) {
	b := topology.NewBuilder("t")
	b.SetSpout("a", &linesConfig{})
	b.SetSpout("b", &linesConfig{})
	b.SetBolt("x", mapConfig{}).GlobalGrouping("a").ShuffleGrouping("b", "default", "error").Durable().MaxBacklog(1<<20).Join(expr.Selector{}, 0).State(0)
	b.SetBolt("y", mapConfig{}).GlobalGrouping("a").Durable().GlobalGrouping("b").Join(expr.JQ(".body"), time.Minute).State(time.Hour).Tick(time.Second)
	plan, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	const queued = "grouping: shuffle, durable: true, max_backlog: 1MiB}"
	for i, want := range withBolts(t,
		"x: {type: map, join: true, state: {}, inputs: [{from: a, grouping: global}, {from: b, stream: default, "+queued+", {from: b, stream: error, "+queued+"]}",
		"y: {type: map, join: {key: .body, within: 1m}, state: {ttl: 1h}, tick: 1s, inputs: [{from: a, grouping: global, durable: true}, {from: b, grouping: global}]}",
	).Spec.Bolts {
		if got := plan.Spec.Bolts[i].Settings; !value.Equal(got, want.Settings) {
			t.Errorf("got %s, want %s", got, want.Settings)
		}
	}

	b.SetBolt("z", logConfig{}).DirectGrouping("x").Durable()
	if _, err := b.Build(); !strings.Contains(fmt.Sprint(err), "durable input with the direct grouping") {
		t.Errorf("got %v", err)
	}
	b.SetBolt("early", logConfig{}).Durable()
	if _, err := b.Build(); !strings.Contains(fmt.Sprint(err), `bolt "early" calls Durable before it has an input`) {
		t.Errorf("got %v", err)
	}
}

func TestTemplateLiteralInAScriptIsNoVariable(t *testing.T) {
	const source = "const processRow = (n, row) => ({text: `$${row.price} for ${row.name}`})"
	if got := withBolts(t, "s: {type: js, inputs: [a], script: '"+source+"'}").Component("s").Bolt.Script.Source; got != source {
		t.Errorf("got %s", got)
	}
}
