package script_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// stored is one task's state, by the JSON of each key. The key "theirs" is another task's.
type stored map[string]value.Value

func (s stored) Load(key *turn.Key, _ uint64) value.Value { return s[key.Value.JSON()] }

func (stored) Next(*turn.Key, uint64) (uint64, value.Value, bool) { panic("a script has no parts") }

func (stored) Locate(key value.Value) turn.Key {
	if key == value.String("theirs") {
		return turn.Key{}
	}
	return turn.NewKey(key, key.AppendCanonical(nil))
}

func (s stored) Keys() iter.Seq[value.Value] {
	var keys []value.Value
	for _, key := range slices.Sorted(maps.Keys(s)) {
		keys = append(keys, value.MustParse(key))
	}
	return slices.Values(keys)
}

// run runs tuples whose key is their field k. It keeps every change that is left in
// the batch, so one that a failed tuple leaves behind shows.
func (s stored) run(t testing.TB, subject *subject, all []topology.Tuple) (lines []string) {
	for len(lines) < len(all) {
		rest, changes := all[len(lines):], &turn.Changes{Stored: s}
		for i := range rest {
			var key turn.Key
			if k, ok := rest[i].Fields.Lookup("k"); ok {
				key = s.Locate(k)
			}
			changes.Keys, rest[i].Key = append(changes.Keys, key), key.Hash
		}
		subject.host.State = changes
		more := subject.once(t.Context(), rest)
		if end := slices.Index(more, "unreached"); end > 0 {
			more = more[:end]
		}
		lines = append(lines, more...)
		for _, c := range changes.List {
			if s[c.Key.Value.JSON()] = c.Value; c.Value.IsNull() {
				delete(s, c.Key.Value.JSON())
			}
		}
	}
	return lines
}

func (s stored) want(t *testing.T, text string) {
	t.Helper()
	var entries []string
	for key := range s.Keys() {
		entries = append(entries, key.Plain()+"="+s[key.JSON()].JSON())
	}
	if got := strings.Join(entries, " "); got != text {
		t.Errorf("the state is %s, want %s", got, text)
	}
}

const counting = `function processRow(rowNo, row, {state}) {
	state.set((state.get() ?? 0) + 1)
	if (row.bad) throw new Error("bad")
	return row.quiet ? null : {key: state.key, n: state.get(), late: row.late}
}`

func TestStateCountsByKey(t *testing.T) {
	state := stored{`"b"`: value.Int(10)}
	want(t, state.run(t, open(t, &subject{source: counting}), tuples(`{"k":"a"}`, `{"k":"b"}`, `{"k":"a","bad":1}`, `{"k":"a","quiet":1}`, `{"k":"a"}`)),
		`{"key":"a","n":1}`, `{"key":"b","n":11}`, "permanent: t.yaml:12: ...", "dropped", `{"key":"a","n":3}`)
	state.want(t, "a=3 b=11")
}

func TestStateValues(t *testing.T) {
	const exact = `{"big":12345678901234567890,"price":1.10}`
	s := open(t, &subject{source: `function processRow(n, row, c) {
		const was = c.state.get()
		if (row.forget) c.state.delete()
		else if ("v" in row) c.state.set(row.v)
		else was.price = 0 // which is not stored
		if (row.v) row.v.later = true
		return {was}
	}`})
	state := stored{`"b"`: value.Int(1), `"c"`: value.Int(2)}
	want(t, state.run(t, s, tuples(`{"k":"a","v":`+exact+`}`, `{"k":"a"}`, `{"k":"b","v":null}`, `{"k":"c","forget":1}`, `{"k":"c","v":false}`)),
		`{"was":null}`, `{"was":{"big":12345678901234567890,"price":0}}`, `{"was":1}`, `{"was":2}`, `{"was":null}`)
	state.want(t, "a="+exact+" c=false")
}

func TestStateMisuse(t *testing.T) {
	for code, message := range map[string]string{
		"context.state.set()":                              "was given undefined",
		"context.state.set({n: NaN})":                      ".n is NaN",
		"context.state.set('x'.repeat(9 << 20))":           "may take 8 MiB",
		"context.state.set('key', 1)":                      "set(value) takes no key",
		"context.state.get('key')":                         "get() takes no key",
		"context.state.count = 1":                          "context.state.count cannot be assigned",
		"const {get} = context.state; get()":               "call it as context.state.get()",
		"context.state.keys()":                             "keys() is for tick",
		"context.state.of('a')":                            "of(key) is for tick",
		"(globalThis.old ??= context.state).set(1)":        "from an earlier call",
		"(globalThis.old ??= context).state.set(1)":        "from an earlier call",
		"if (globalThis.old) old.state.key; old = context": "from an earlier call",
	} {
		state := stored{}
		got := state.run(t, open(t, &subject{source: "function processRow(n, row, context) { " + code + "; return row }"}), tuples(`{"k":"a"}`, `{"k":"b"}`))
		if !strings.HasPrefix(got[1], "permanent") || !strings.Contains(got[1], message) || !state[`"b"`].IsNull() {
			t.Errorf("%s: got %.300q and the state %.100v, want %q", code, got[1], state, message)
		}
	}
	const prefix = "permanent: t.yaml:1"
	for message, got := range map[string][]string{
		"add state: {}":        open(t, &subject{source: counting}).run(t.Context(), numbered(1)),
		"use it in processRow": stored{}.run(t, open(t, &subject{source: "function process(rows, c) { c.state.get() }"}), tuples(`{"k":1}`)),
		"has no key":           stored{}.run(t, open(t, &subject{source: counting}), numbered(1)),
		"keeps its own state": stored{}.run(t, open(t, &subject{source: counting, plan: func(p *topology.BoltPlan) {
			p.State = &topology.StatePlan{Keeping: topology.Keeping{Private: true}}
		}}), tuples(`{"k":1}`)),
	} {
		if !strings.HasPrefix(got[0], prefix) || !strings.Contains(got[0], message) {
			t.Errorf("got %q, want %q", got, message)
		}
	}
}

func TestRowThatProcessFailsLeavesNoChange(t *testing.T) {
	const source = counting + `
		function process(rows) { if (rows.some(row => row.late)) throw new Error("late"); return rows }`
	state := stored{}
	want(t, state.run(t, open(t, &subject{source: source}), tuples(`{"k":"a","late":1}`, `{"k":"b"}`, `{"k":"a"}`, `{"k":"a"}`)),
		"permanent: ...", `{"key":"b","n":1}`, `{"key":"a","n":1}`, `{"key":"a","n":2}`)
	state.want(t, "a=2 b=1")

	state = stored{}
	got := state.run(t, open(t, &subject{source: source, inner: elements}), tuples(`{"k":"a","rows":[{},{"late":1},{"bad":1},{}]}`))
	if !strings.HasPrefix(got[0], `{"key":"a","n":1} rejected`) || !strings.HasSuffix(got[0], `{"key":"a","n":2}`) {
		t.Errorf("got %q", got)
	}
	state.want(t, "a=2")
}

func TestTupleWaitsBehindItsKeysBatch(t *testing.T) {
	s := open(t, &subject{answer: failing(topology.ErrorRetry), source: counting + `
		function process(rows) { throw bolt.withName("x").list().error }`})
	state := stored{}
	want(t, state.run(t, s, tuples(`{"k":"a"}`, `{"k":"a"}`)), "retry: ...", "retry: ...")
	state.want(t, "")
}

// elements emits each of its input's rows.
var elements = topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
	for _, row := range t.Get("rows").Elements() {
		out.Emit(topology.DefaultStream, row)
	}
	return nil
})

// failsOnce answers the first call with a failure that may pass.
func failsOnce() func(context.Context, topology.Call) *topology.Response {
	failed := false
	return func(_ context.Context, call topology.Call) *topology.Response {
		if failed {
			return &topology.Response{OK: true}
		}
		failed = true
		return topology.Failed(call.Bolt, topology.ErrorRetry, "no")
	}
}

func TestRowRetriedInPlaceCountsOnce(t *testing.T) {
	s := open(t, &subject{inner: elements, answer: failsOnce(), source: `function processRow(n, row, context) {
		context.state.set(context.state.get() + 1)
		const {error} = bolt.withName("x").list()
		if (error) throw error
		return {n: context.state.get()}
	}`})
	state := stored{}
	want(t, state.run(t, s, tuples(`{"k":"a","rows":[{},{}]}`)), `{"n":1} {"n":2}`)
	state.want(t, "a=2")
}

func TestInnerBoltKeepsState(t *testing.T) {
	for _, writes := range []bool{false, true} {
		runs := 0
		inner := topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
			runs++
			n, _ := out.State().Get().Int()
			out.State().Set(value.Int(n + 1))
			if t.Get("bad").Truthy() {
				return errors.New("bad")
			}
			out.Emit(topology.DefaultStream, t.Fields)
			return nil
		})
		s := open(t, &subject{inner: inner, writes: writes, answer: failsOnce(), source: `function processRow(n, row) {
			const {error} = bolt.withName("x").list()
			if (error) throw error
			return row
		}`})
		state, all := stored{}, tuples(`{"k":"a"}`, `{"k":"b"}`, `{"k":"c","bad":1}`, `{"k":"b"}`)
		want(t, state.run(t, s, all), "retry: ...", `{"k":"b"}`, "permanent: bad", `{"k":"b"}`)
		state.want(t, "b=2")
		want(t, state.run(t, s, all[:1]), `{"k":"a"}`)
		state.want(t, "a=1 b=2")
		if writes != (runs == 4) {
			t.Errorf("writes is %t, and it ran %d times", writes, runs)
		}
	}
}

func tick(more string) []topology.Tuple {
	all := tuples(`{"time":5,"ended":true` + more + `}`)
	all[0].Parent = &topology.TickPort
	return all
}

func ticking(p *topology.BoltPlan) { p.Tick = time.Second }

func TestTick(t *testing.T) {
	const unchanged = "a=1 b=2"
	for _, c := range []struct{ code, line, state string }{
		{"", "", unchanged},
		{"return null", "", unchanged},
		{"return {time: c.time, ended: c.ended}", `{"time":5,"ended":true}`, unchanged},
		{"c.emit('default', bolt.withName('x').withParameter('n', 1).list().results[0]); return [{n: 2}, null]", `{"n":1} {"n":2}`, unchanged},
		{"return c.state.keys().map(k => { const s = c.state.of(k), n = s.get(); s.delete(); return {key: s.key, n} })", `{"key":"a","n":1} {"key":"b","n":2}`, ""},
		{"c.state.of('c').set(3); return {n: c.state.of('c').get()}", `{"n":3}`, unchanged + " c=3"},
		{"c.state.of('a').delete(); c.state.of('b').set(0); return 1", "permanent: t.yaml:10: a row that tick returned: it is a number...", unchanged},
		{"c.state.get()", "permanent: t.yaml:10: TypeError: a tick has no key of its own...", unchanged},
		{"c.state.of('theirs')", `permanent: t.yaml:10: TypeError: context.state.of: the key "theirs" is not this task's...`, unchanged},
	} {
		for _, inner := range []topology.Bolt{nil, elements} {
			s := open(t, &subject{inner: inner, plan: ticking, source: "function tick(c) { " + c.code + " }; function processRow() { throw 1 }"})
			state := stored{`"a"`: value.Int(1), `"b"`: value.Int(2)}
			want(t, state.run(t, s, tick("")), c.line)
			state.want(t, c.state)
		}
	}
}

func TestTickUnderTheGlobalGrouping(t *testing.T) {
	state := stored{"null": value.Int(1)}
	want(t, state.run(t, open(t, &subject{plan: ticking, source: "const tick = c => c.state.set(c.state.get() + 1)"}), tick(`,"k":null`)), "")
	state.want(t, "null=2")
}

func TestScriptWithOnlyTickPassesTuples(t *testing.T) {
	const source = "function tick() {}"
	want(t, open(t, &subject{plan: ticking, source: source}).run(t.Context(), numbered(1)), `{"n":0}`)
	want(t, open(t, &subject{plan: ticking, source: source, streams: []topology.Stream{{Name: "other"}}}).run(t.Context(), numbered(1)),
		`permanent: a script without processRow passes each tuple on as it is, but the stream "default" is not declared...`)
}

func TestTickGoesToTheBoltIfTheScriptHasNone(t *testing.T) {
	s := open(t, &subject{inner: elements, source: "let tick = 7; function processRow(n, row) { return {tick} }", plan: func(p *topology.BoltPlan) {
		p.Tick, p.Info.Ticks = time.Second, true
	}})
	want(t, s.run(t.Context(), tick(`,"rows":[{}]`)), `{"tick":7}`)
}

func TestScriptCannotEmitAsUnmatched(t *testing.T) {
	s := open(t, &subject{
		source: "function processRow(n, row, c) { c.emit('unmatched', row) }", plan: func(p *topology.BoltPlan) { p.Join = &topology.JoinPlan{} },
		streams: []topology.Stream{{Name: topology.DefaultStream}, {Name: topology.UnmatchedStream}},
	})
	want(t, s.run(t.Context(), numbered(1)), `permanent: t.yaml:10: TypeError: context.emit: the stream "unmatched" is not declared; the streams are "default"`)
}

func BenchmarkCount(b *testing.B) {
	s := open(b, &subject{source: "function processRow(n, row, context) { context.state.set((context.state.get() ?? 0) + 1); return null }"})
	changes, all := &turn.Changes{Stored: stored{}}, numbered(256)
	var keys []turn.Key
	for i := range all {
		keys = append(keys, stored{}.Locate(value.String(fmt.Sprint("key", i))))
	}
	var ledger turn.Ledger
	b.ReportAllocs()
	for done := 0; done < b.N; done += len(changes.List) {
		changes.Reset()
		changes.Keys = append(changes.Keys, keys...)
		ledger.Reset(len(all), turn.Host{State: changes})
		if results, _ := ledger.Finish(s.bolt.Execute(b.Context(), all, &ledger)); results[0].Err != nil {
			b.Fatal(results[0].Err)
		}
	}
}
