package script_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/script"
)

func TestProcessRow(t *testing.T) {
	s := open(t, &subject{
		streams: []topology.Stream{{Name: "default"}, {Name: "sms", Fields: []string{"to"}}},
		source: `const cases = [
			(row, rowNo) => ({...row, rowNo}),
			() => null,
			() => {},
			(row, rowNo, {emit}) => { const to = {to: rowNo}; emit("sms", to); to.to++; emit("sms", to) },
			(row, rowNo, context) => { context.emit("sms", {to: 1}); row.a.b },
			(row, rowNo, context) => context.emit("SMS", row),
			(row, rowNo, context) => context.emit("sms", {to: undefined}),
			(row, rowNo, context) => context.emit("error", row),
			(row, rowNo, context) => context.emit(row),
			row => [row],
			() => ({total: NaN}),
			() => { throw {code: 7} },
			() => bolt.withName("x"),
			(row, rowNo, context) => { row.n = "changed"; return context },
		]
		function processRow(rowNo, row, context) { return cases[row.n](row, rowNo, context) }`})
	want(t, s.run(t.Context(), numbered(14)),
		`{"n":0,"rowNo":0}`,
		`dropped`,
		`permanent: t.yaml:26: processRow returned nothing and emitted nothing...`,
		`sms{"to":3} sms{"to":4}`,
		`permanent: t.yaml:15: TypeError: Cannot read property 'b' of undefined`,
		`permanent: t.yaml:16: TypeError: context.emit: the stream "SMS" is not declared; the streams are "default", "sms"`,
		`permanent: t.yaml:17: TypeError: context.emit: the field "to", which stream "sms" declares, is missing or undefined`,
		`permanent: t.yaml:18: TypeError: context.emit: the stream "error" is not declared...`,
		`permanent: t.yaml:19: TypeError: context.emit(stream, row) takes the name of a stream first, not an object`,
		`permanent: t.yaml:26: the row that processRow returned: it is an array, but a row is an object`,
		`permanent: t.yaml:26: the row that processRow returned: .total is NaN...`,
		`permanent: t.yaml:22: it threw {"code":7}`,
		`permanent: t.yaml:26: the row that processRow returned: it is an object of type call builder...`,
		`permanent: t.yaml:26: the row that processRow returned: .emit is a function...`)
}

func TestContext(t *testing.T) {
	s := open(t, &subject{source: `function processRow(rowNo, row, {emit, ...rest}) { row.n = "changed"; return {rowNo, ...rest} }`})
	const rest = `"id":"00000000000000000000000000000001","task":{"topology":"test","component":"subject","index":0,"parallelism":1},"timers":{},"vars":{}}`
	want(t, s.run(t.Context(), numbered(1)), `{"rowNo":0,"state":{},"source":{"parent":{"n":0}},"parameters":{},`+rest)
	want(t, s.run(t.Context(), numbered(1)), `{"rowNo":1,...`)
	s.host.Called = true
	called := numbered(1)
	called[0].Parent = nil
	want(t, s.run(t.Context(), called), `{"rowNo":0,"state":{},"source":{},"parameters":{"n":0},`+rest)
}

func TestReturnedRowNeedsTheDefaultStream(t *testing.T) {
	s := open(t, &subject{streams: []topology.Stream{{Name: "sms"}}, source: `const processRow = (n, row) => row`})
	want(t, s.run(t.Context(), numbered(1)), `permanent: t.yaml:10: the row that processRow returned: the stream "default" is not declared; the streams are "sms"; use context.emit...`)
}

func TestLog(t *testing.T) {
	s := open(t, &subject{source: `function processRow(n, row) {
		row.self = row
		script.log("a %d", 1, 2n, undefined, null, [NaN, () => 1], row, new Error("e"), Symbol(), {get a() { throw 1 }})
		console.log(Array(1e8))
		return null
	}`})
	want(t, s.run(t.Context(), tuples(`{"p":1.10}`)), "dropped")
	logs := s.logs.All()
	want(t, []string{logs[0].Message, logs[0].ContextMap()["script"].(string)},
		`a %d 1 2 undefined null [NaN,<a function>] {"p":1.10,"self":<a value that holds itself>} Error: e <a symbol> {<it throws when read>`, "t.yaml:12")
	if long := logs[1].Message; len(long) > 20_000 || !strings.HasSuffix(long, "...") {
		t.Errorf("a long line has %d bytes", len(long))
	}
}

func TestScriptThatCannotLoad(t *testing.T) {
	for source, message := range map[string]string{
		"function process() {}\nbolt.withName('x').list()": "t.yaml:11: TypeError: a bolt cannot be called while the script loads...",
		"function process() {}\n\nmissing()":               "t.yaml:12: ReferenceError: missing is not defined",
		"const process = 5":                                "t.yaml:10: process is a number, and must be a function",
	} {
		want(t, []string{fmt.Sprint((&subject{source: source}).wrap(t))}, message)
	}
}

func TestProcessGetsBatchesOfOneParent(t *testing.T) {
	s := open(t, &subject{size: 3, source: `const process = (rows, context) => [{n: rows.map(r => r.n), from: context.source}, null]`})
	all := numbered(6)
	all[4].Parent.Component, all[5].Parent.Component = "other", "other"
	want(t, s.run(t.Context(), all),
		`{"n":[0,1,2],"from":{"parent":{"n":0}}}`, "bundled", "bundled",
		`{"n":[3],"from":{"parent":{"n":3}}}`,
		`{"n":[4,5],"from":{"other":{"n":4}}}`, "bundled")
}

func TestProcessMustReturnRows(t *testing.T) {
	s := open(t, &subject{size: 1, source: `const process = ([row], context) =>
		[() => {}, () => row, () => [undefined], () => [1], () => [], () => null, () => context.emit("default", row)][row.n]()`})
	want(t, s.run(t.Context(), numbered(7)),
		"permanent: t.yaml:10: process returned nothing and emitted nothing...",
		"permanent: t.yaml:10: process returned an object; return an array of rows",
		"permanent: t.yaml:10: a row that process returned: it is undefined, but a row is an object",
		"permanent: t.yaml:10: a row that process returned: it is a number, but a row is an object",
		"dropped", "dropped", `{"n":6}`)
}

func TestOneBadRowDoesNotTakeItsBatch(t *testing.T) {
	s := open(t, &subject{source: `function process(rows) {
		for (const row of rows) {
			bolt.withName("mail").withParameters(row).execute()
			if ((row.n += 10) == 12) throw new Error("two")
		}
		return rows
	}`})
	want(t, s.run(t.Context(), numbered(6)),
		`mail{"n":0} {"n":10}`, `mail{"n":1} {"n":11}`, "permanent: t.yaml:13: Error: two",
		`mail{"n":3} mail{"n":4} mail{"n":5} {"n":13} {"n":14} {"n":15}`, "bundled", "bundled")
	ids := map[value.Value]topology.ID{}
	for _, call := range s.calls {
		if id, repeated := ids[call.Parameters]; repeated && id != call.ID {
			t.Errorf("the repeated call with %s has a new id", call.Parameters)
		}
		ids[call.Parameters] = call.ID
	}
}

func TestOutageFailsABatchAtOnce(t *testing.T) {
	s := open(t, &subject{size: 2, answer: failing(topology.ErrorUnavailable), source: `const process = () => { throw bolt.withName("db").list().error }`})
	const down = "unavailable: t.yaml:10: calling db: no"
	want(t, s.once(t.Context(), numbered(3)), down, down, "unreached")
	if len(s.calls) != 1 {
		t.Errorf("%d calls", len(s.calls))
	}
}

func TestKeyOrder(t *testing.T) {
	const fn = `function processRow(n, row) { if (row.n == 0) throw bolt.withName("db").list(); return row }`
	for _, inner := range []topology.Bolt{nil, topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		out.Forward(topology.DefaultStream)
		return nil
	})} {
		for _, source := range []string{fn, fn + "\nconst process = rows => rows"} {
			s := open(t, &subject{inner: inner, source: source, answer: failing(topology.ErrorTimeout)})
			all := numbered(2)
			all[0].Key, all[1].Key = 7, 7
			want(t, s.once(t.Context(), all), "retry: ...", "unreached")
		}
	}
}

func TestHaltLeavesTuplesUnreached(t *testing.T) {
	var halt atomic.Bool
	s := open(t, &subject{
		host:   turn.Host{Halt: &halt},
		source: `const processRow = (n, row) => (bolt.withName("x").list(), row), process = rows => rows`,
		answer: func(context.Context, topology.Call) *topology.Response { halt.Store(true); return &topology.Response{} },
	})
	want(t, s.once(t.Context(), numbered(2)), `{"n":0}`, "unreached")
}

func TestSlowRowsAreHandedBack(t *testing.T) {
	s := open(t, &subject{source: `function processRow(n, row) { for (const end = Date.now() + 25; Date.now() < end;); return row }`})
	want(t, s.once(t.Context(), numbered(2)), `{"n":0}`, "unreached")
}

func TestConcurrentExecutes(t *testing.T) {
	const count = 4
	var arrived, done sync.WaitGroup
	arrived.Add(count)
	s := open(t, &subject{
		source: `let mine; function processRow(n, row) { mine = row; bolt.withName("x").list(); return mine }`,
		answer: func(context.Context, topology.Call) *topology.Response {
			arrived.Done()
			arrived.Wait()
			return &topology.Response{}
		},
	})
	for _, tuple := range numbered(count) {
		done.Go(func() { want(t, s.run(t.Context(), []topology.Tuple{tuple}), tuple.Fields.JSON()) })
	}
	done.Wait()
}

type attentive struct {
	counter
	heard []string
}

func (a *attentive) Close() error { a.heard = append(a.heard, "close"); return nil }

func TestCloseIsPassedOn(t *testing.T) {
	inner := &attentive{}
	s := open(t, &subject{inner: inner, source: "const process = r => r"})
	if err := s.bolt.Close(); err != nil {
		t.Error(err)
	}
	want(t, inner.heard, "close")
}

func BenchmarkProcessRow(b *testing.B) {
	const tuple = `{"body":{"id":9007199254740993,"kind":"email","to":"someone@example.com","total":12.50,` +
		`"text":"Your order has been shipped and will arrive soon"},"routingKey":"orders","headers":{"trace":"abc"}}`
	for _, c := range [][2]string{
		{"return", `return row.routingKey == "orders" ? row : null`},
		{"emit", `if (row.body.kind == "email") context.emit("default", row)`},
		{"change", `row.seen = true; return row`},
		{"spread", `return {...row.body, seen: true}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			s := open(b, &subject{source: "function processRow(rowNo, row, context) {" + c[1] + "}"})
			all := numbered(256)
			for i := range all {
				all[i].Fields = value.MustParse(tuple)
			}
			var ledger turn.Ledger
			b.ReportAllocs()
			b.ResetTimer()
			for done := 0; done < b.N; {
				some := all[:min(len(all), b.N-done)]
				ledger.Reset(len(some), turn.Host{})
				results, emissions := ledger.Finish(s.bolt.Execute(b.Context(), some, &ledger))
				if done += len(emissions); results[0].Err != nil {
					b.Fatal(results[0].Err)
				}
			}
		})
	}
}

// A function that only reads its context gets the same object for each row.
func TestAContextThatIsKeptGoesOnShowingItsOwnRow(t *testing.T) {
	for _, function := range []string{
		`function (n, row, context) { const mine = context; return show(() => mine.source) }`,
		`function (n, row, context) { return show(() => context.source) }`,
		`function (n, row, context, later = () => context.source) { return show(later) }`,
		`function (n, row, context) { const held = {context}; return show(() => held.context.source) }`,
		`function (n, row, context) { const mine = context.valueOf(); return show(() => mine.source) }`,
		`function (n, row, context) { class C { source = context.source }; return show(() => new C().source) }`,
		`function (n, row, context) { context.id = function () { return () => this.source }; return show(context.id()) }`,
		`function (n, row, context) { return show(eval("() => context.source")) }`,
		`function () { const mine = arguments[2]; return show(() => mine.source) }`,
		`(n, ...rest) => show(() => rest[1].source)`,
		`(n, row, {source}) => show(() => source)`,
		`(function (unused, n, row, context) { return show(() => context.source) }).bind(null, 0)`,
		`(n, row, context) => { const source = context.source; return show(() => source) }`,
	} {
		s := open(t, &subject{source: `let last; function show(next) { const before = last; last = next; return before?.().parent ?? null }
			const processRow = ` + function})
		t.Run(function, func(t *testing.T) {
			want(t, s.run(t.Context(), numbered(4)), "dropped", `{"n":0}`, `{"n":1}`, `{"n":2}`)
		})
	}
}

func TestATurnHoldsWholeBatchesForProcess(t *testing.T) {
	for _, c := range []struct {
		function        string
		batchSize, want int
	}{{"processRow", 5000, 1024}, {"process", 0, 1000}, {"process", 300, 900}, {"process", 5000, 5000}, {"process", 1e6, 100_000}} {
		o, err := script.Open(&topology.Component{Bolt: &topology.BoltPlan{
			Info: topology.BoltInfo{Scripted: true, MaxBatch: 100_000}, BatchSize: c.batchSize,
			Script: &topology.Script{Source: "function " + c.function + "() {}"},
		}}, topologytest.NewTask(t, nil))
		if err != nil {
			t.Fatal(err)
		}
		if got := o.TurnSize(); got != c.want {
			t.Errorf("%s with a batch size of %d takes %d tuples, want %d", c.function, c.batchSize, got, c.want)
		}
	}
}
