//go:build linux

package wide

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"go.uber.org/zap"
)

func copying(name, spout string) trial {
	c := passing(name, "", nil)
	c.spout, c.out = spout, `inputs: [in], value: "{{ .body }}"`
	return c
}

// eachLine is a trial that reads the input in another format, and writes what f makes of a line.
func eachLine(format string, f func([]byte) any) trial {
	c := copying("file spout: "+format, "{type: file, path: input, format: "+format+"}")
	c.floor = func(r *run) {
		for line := range r.lines() {
			r.write(f(line))
		}
	}
	return c.on(flatShapes)
}

// report is a trial in which one tuple of a spout gives all the rows.
func report(name, spout string) trial {
	return trial{name: name, shapes: smallFlat, spout: spout, bolts: "it: {type: jq, inputs: [in], query: '{v: range(<n>)}'}", out: "inputs: [it]", floor: func(r *run) {
		for i := range r.N {
			r.write(result[int]{i})
		}
	}}
}

func fileTrials() []trial {
	table := copying("file spout: csv", "{type: file, path: input, format: csv, columns: {qty: number}}").on(flatShapes)
	table.prepare, table.floor = writeCSV, readCSV
	text := building("file bolt: text", "", func(r *run, o *order) { r.writeLine([]byte(o.User + ": " + o.Text)) })
	text.out = `inputs: [in], format: text, value: "{{ .<order>.user }}: {{ .<order>.text }}"`
	built := computing("file bolt: a map of values", "", func(o *order) []any { return []any{o.ID, o.User, o.Price} })
	built.out = `inputs: [in], value: {v: ["{{ .<order>.id }}", "{{ .<order>.user }}", "{{ .<order>.price }}"]}`
	return []trial{
		copying("file spout and bolt: json", "").on(everyShape), table, text, built,
		eachLine("text", func(line []byte) any { return string(line) }),
		eachLine("bytes", func(line []byte) any { return map[string][]byte{"$bytes": line} }),
		report("start spout: a report's rows", "{type: start}"),
		report("cron spout: a report's rows", "{type: cron, schedule: '* * * * * *', until: {records: 1}}"),
	}
}

func writeCSV(_ testing.TB, r *run) func() []string {
	var content bytes.Buffer
	w := csv.NewWriter(&content)
	var names []string
	for line := range r.lines() {
		var members map[string]jsontext.Value
		check(json.Unmarshal(line, &members))
		if names == nil {
			names = slices.Sorted(maps.Keys(members))
			check(w.Write(names))
		}
		var cells []string
		for _, name := range names {
			cells = append(cells, string(bytes.Trim(members[name], `"`)))
		}
		check(w.Write(cells))
	}
	w.Flush()
	r.replace("input", content.Bytes())
	return nil
}

func readCSV(r *run) {
	rows := csv.NewReader(must(os.Open(r.path("input"))))
	names := must(rows.Read())
	rows.ReuseRecord = true
	for range r.N {
		check(r.encoder.WriteToken(jsontext.BeginObject))
		for i, cell := range must(rows.Read()) {
			token := jsontext.String(cell)
			if names[i] == "qty" {
				token = jsontext.Int(int64(must(strconv.Atoi(cell))))
			}
			check(r.encoder.WriteToken(jsontext.String(names[i])))
			check(r.encoder.WriteToken(token))
		}
		check(r.encoder.WriteToken(jsontext.EndObject))
	}
}

// A floor's process runs one trial once, so its state can be in variables.
func boltTrials() []trial {
	seen, passed := map[int]bool{}, map[string]int{}
	discard := copying("discard", "")
	discard.bolts = "it: {type: discard, inputs: [in]}"
	log := trial{name: "log", shapes: smallFlat, bolts: `it: {type: log, inputs: [in], value: "{{ .body }}"}`, prepare: findInLog(`order-\d+`), floor: func(r *run) {
		config := zap.NewProductionConfig()
		config.Sampling, config.DisableCaller = nil, true
		logger := must(config.Build())
		for line := range r.lines() {
			logger.Info("tuple", zap.ByteString("value", line))
		}
	}}
	emails := map[int]string{}
	table := trial{name: "table", spouts: "rows: {type: file, path: input}", out: `inputs: [it], value: {v: "{{ .email }}"}`,
		bolts: "it: {type: table, inputs: [rows, in], rows: rows, key: .<order>.id, value: .<order>.email, into: email}",
		floor: func(r *run) {
			for o := range r.orders() {
				emails[o.ID] = o.Email
			}
			for o := range r.orders() {
				r.write(result[string]{emails[o.ID]})
			}
		}}
	return []trial{
		discard, log, table,
		passing("filter", "it: {type: filter, inputs: [in], routes: [{stream: default, when: .<order>.price > 500}]}", func(o *order) bool { return o.Price > 500 }).on(everyShape),
		passing("dedupe", "it: {type: dedupe, inputs: [in], key: .<order>.id - .<order>.qty}", func(o *order) bool {
			defer func() { seen[o.ID-o.Qty] = true }()
			return !seen[o.ID-o.Qty]
		}),
		passing("throttle", "it: {type: throttle, inputs: [in], key: .<order>.user, limit: 2, per: 1h}", func(o *order) bool {
			passed[o.User]++
			return passed[o.User] <= 2
		}),
		passing("delay", "it: {type: delay, inputs: [in], for: 1ms}", nil),
		pairing("match", "type: match, key: .id, time: .placed, within: 1m"),
		pairing("join: by message", "type: jq, query: ., join: true"),
		pairing("join: by key", "type: jq, query: ., join: {key: .id}"),
		windows("tumbling", "size: 1m", 1), windows("sliding", "size: 5m, slide: 1m", 5), windows("session", "gap: 1d", 0),
		runningTotal("window: running", "it: {type: window, inputs: [in], key: .<order>.user, emit: each, aggregate: {v: {sum: .<order>.qty}}}"),
	}
}

func findInLog(pattern string) func(testing.TB, *run) func() []string {
	return func(_ testing.TB, r *run) func() []string {
		return func() []string {
			return regexp.MustCompile(pattern).FindAllString(string(must(os.ReadFile(r.path("log")))), -1)
		}
	}
}

// pairing is a trial that splits each order in two, and pairs the halves again.
func pairing(name, settings string) trial {
	waiting := map[int]string{}
	c := computing(name, `
		who: {type: jq, inputs: [in], query: '.<order> | {id, placed, user}'}
		what: {type: jq, inputs: [in], query: '.<order> | {id, placed, qty}'}
		it: {inputs: [who, what], `+settings+"}", func(o *order) []any {
		waiting[o.ID] = o.User
		defer delete(waiting, o.ID)
		return []any{waiting[o.ID], o.Qty}
	})
	c.out = "inputs: [it], value: {jq: '{v: [.who.user, .what.qty]}'}"
	return c
}

// windows is a trial of totals by user, in which an order is in the windows of that many minutes, or with 0 in one for all time.
func windows(kind, settings string, minutes int) trial {
	type key struct {
		user   string
		minute int
	}
	type total struct {
		orders, qty int
		dearest     float64
	}
	return trial{name: "window: " + kind, out: "inputs: [it], value: {jq: '[.key, .orders, .qty, .dearest]'}",
		bolts: "it: {type: window, inputs: [in], key: .<order>.user, time: .<order>.placed, " + settings +
			", aggregate: {orders: {count: .}, qty: {sum: .<order>.qty}, dearest: {max: .<order>.price}}}",
		floor: func(r *run) {
			totals := map[key]total{}
			for o := range r.orders() {
				minute := int(must(time.Parse(time.RFC3339, o.Placed)).Unix()/60) * min(minutes, 1)
				for i := range max(minutes, 1) {
					t := totals[key{o.User, minute - i}]
					totals[key{o.User, minute - i}] = total{t.orders + 1, t.qty + o.Qty, max(t.dearest, o.Price)}
				}
			}
			for k, t := range totals {
				r.write([]any{k.user, t.orders, t.qty, t.dearest})
			}
		}}
}

// runningTotal is a trial whose bolt emits each user's quantity so far as v.
func runningTotal(name, bolts string) trial {
	totals := map[string]int{}
	c := computing(name, bolts, func(o *order) int {
		totals[o.User] += o.Qty
		return totals[o.User]
	})
	c.out = `inputs: [it], value: {v: "{{ .v }}"}`
	return c
}

func settingTrials() []trial {
	with := func(name, settings string) trial {
		return passing(name, "it: {type: filter, routes: [{stream: default}], "+settings+"}", nil)
	}
	all := with("grouping: all", "parallelism: 2, inputs: [{from: in, grouping: all}]")
	all.floor = func(r *run) {
		for line := range r.lines() {
			if jsontext.Value(line).IsValid(lenient) {
				r.writeLine(line)
				r.writeLine(line)
			}
		}
	}
	failing := func(name, settings string) trial {
		c := passing(name, "it: {type: jq, inputs: [in], query: 'error(\"no\")', "+settings+"}", nil)
		c.out = `inputs: [it.error], value: "{{ .tuple.body }}"`
		return c
	}
	return []trial{
		with("grouping: shuffle", "parallelism: 4, inputs: [in]"), all,
		with("grouping: fields", "parallelism: 4, inputs: [{from: in, fields: [<order>.user]}]"),
		with("grouping: partial_key", "parallelism: 4, inputs: [{from: in, grouping: partial_key, fields: [<order>.user]}]"),
		with("grouping: global", "parallelism: 4, inputs: [{from: in, grouping: global}]"),
		with("durable input", "inputs: [{from: in, durable: true}]"),
		with("timeout", "inputs: [in], timeout: 10s"),
		passing("checks", "it: {type: jq, inputs: [in], query: ., checks: [.<order>.qty > 0]}", func(o *order) bool { return o.Qty > 0 }),
		failing("failures: dead letters", "dead_letter: true"), failing("failures: error stream", "dead_letter: false"),
		copying("spout: id", "{type: file, path: input, id: .<order>.id}"),
		copying("spout: until", "{type: file, path: input, until: {records: <n>}}"),
		copying("spout: max_pending of 1000", "{type: file, path: input, max_pending: 1000}"),
	}
}

func scriptTrials() []trial {
	script := func(settings, code string) string {
		return "it: {type: script, " + settings + ", script: '" + code + "'}"
	}
	eachRow := func(settings, code string) string {
		return script(settings, "function processRow(n, row, context) { const o = row.<order>; "+code+" }")
	}
	const plain, keyed = "inputs: [in]", "inputs: [{from: in, fields: [<order>.user]}]"
	const count = "const v = (context.state.get() ?? 0) + o.qty; context.state.set(v); return {v}"
	double := func(o *order) int { return 2 * o.Qty }
	recent := map[string][]int{}
	return []trial{
		passing("script: pass on", eachRow(plain, "return o.price > 500 ? row : null"), func(o *order) bool { return o.Price > 500 }).on(everyShape),
		computing("script: build", eachRow(plain, "return {v: [o.id, o.price * o.qty, `${o.user}!`]}"), func(o *order) []any { return []any{o.ID, o.Price * float64(o.Qty), o.User + "!"} }),
		rewriting("script: assign", eachRow(plain, "o.seen = true; return row"), func(o map[string]any) { o["seen"] = true }),
		rewriting("script: spread", eachRow(plain, "row.<order> = {...o, seen: true}; return row"), func(o map[string]any) { o["seen"] = true }),
		computing("script: batches", script(plain, "function process(rows) { return rows.map(row => ({v: 2 * row.<order>.qty})) }"), double),
		computing("script: after jq", "it: {type: jq, inputs: [in], query: '.<order> | {qty}', script: 'function processRow(n, row) { return {v: 2 * row.qty} }'}", double),
		runningTotal("script: state", eachRow(keyed, count)),
		runningTotal("script: state with a ttl", eachRow(keyed+", state: {ttl: 1h}", count)),
		computing("script: a list in state", eachRow(keyed, "const v = [...context.state.get() ?? [], o.id].slice(-10); context.state.set(v); return {v}"), func(o *order) []int {
			ids := append(recent[o.User], o.ID)
			recent[o.User] = ids[max(0, len(ids)-10):]
			return recent[o.User]
		}),
		computing("script: timers", script("inputs: [{from: in, fields: [<order>.id]}], state: {time: .<order>.placed}", `function processRow(n, row, context) { context.timers.set("due", row.<order>.placed); return null } `+
			`function onTimer(name, context) { return {v: context.state.key} }`), func(o *order) int { return o.ID }),
		computing("script: a call", "double: {type: jq, query: '{v: (2 * .qty)}', parameters: {qty: {type: integer}}}\n"+
			eachRow(plain, `return bolt.withName("double").withParameter("qty", o.qty).mono().result`), double).on(smallFlat),
	}
}

// commandTrials has `gale test`, with a case for each tuple. Its floor reads the same YAML, and checks each case.
func commandTrials() []trial {
	c := trial{name: "gale test: a case", shapes: smallFlat, bolts: "it: {type: jq, inputs: [in], query: '{v: (2 * .body.qty)}'}"}
	const casesInAFile = 200 // a file of cases has a limit
	c.command = []string{"test", "--junit", "output"}
	c.prepare = func(_ testing.TB, r *run) func() []string {
		for i, orders := range slices.Collect(slices.Chunk(slices.Collect(r.orders()), casesInAFile)) {
			text := []byte("cases:\n")
			for _, o := range orders {
				text = fmt.Appendf(text, "  order-%d: {given: {in: [{body: %s}]}, expect: {streams: {it: [{v: %d}]}}}\n", o.ID, must(json.Marshal(o)), 2*o.Qty)
			}
			r.replace(fmt.Sprint(i, ".yaml"), []byte(c.topology(r)))
			r.replace(fmt.Sprint(i, "_test.yaml"), text)
		}
		return func() []string { // a case that fails ends the process with an error
			return regexp.MustCompile(`order-\d+`).FindAllString(string(must(os.ReadFile(r.path("output")))), -1)
		}
	}
	c.floor = func(r *run) {
		for _, path := range must(filepath.Glob(r.path("*_test.yaml"))) {
			var file struct {
				Cases map[string]struct {
					Given  struct{ In []struct{ Body order } }
					Expect struct{ Streams struct{ It []result[int] } }
				}
			}
			check(yaml.Unmarshal(must(os.ReadFile(path)), &file))
			for name, c := range file.Cases {
				if 2*c.Given.In[0].Body.Qty == c.Expect.Streams.It[0].V {
					r.writeLine([]byte(name))
				}
			}
		}
	}
	return []trial{c}
}
