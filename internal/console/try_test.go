package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/galestream/gale/topology/value"
)

const shop = `name: shop
integrations:
  api: {type: http, url: "${API}", auth: {bearer: "${KEY}"}}
  unset: {type: http, url: "${UNSET}"}
  mail: {type: smtp, url: "${UNSET}"}
  half: {type: sms}
spouts:
  in: {type: file}
  other: {type: start}
bolts:
  plain: {type: script, inputs: [in], streams: {default: , odd: [n]}}
  keyed: {type: script, inputs: [{from: in, fields: [body]}], tick: 1h}
  both: {type: script, inputs: [in, other], join: {key: .body}}
  called: {type: script, parameters: {n: {default: 7}}}
  rows: {type: http, inputs: [in], checks: [.n < 3]}
  get: {type: http, title: Get It, integration: api, path: "/items/{{ .id }}", rows: "{got: .httpResponse.body}"}
  after: {type: file, inputs: [get], path: after.jsonl}
  post: {type: http, integration: api, method: POST, path: "/items/{{ .id }}"}
  send: {type: email, integration: mail, from: a@example.com, to: b@example.com, subject: "Order {{ .id }}", text: hi}
  away: {type: http, integration: unset}
  broken: {type: jq, query: "("}
  nested:
    type: script
    script: |
      function processRow(n, row) { script.log("in nested"); return {ok: bolt.withName("post").withParameter("id", 2).execute().ok} }
  loop: {type: script, script: 'function processRow() { return bolt.withName("loop").list().error.app_error }'}
`

func (s *site) try(component, script string, rows ...string) value.Value {
	s.t.Helper()
	return s.json("try", draft(shop, "component", component, "script", script, "rows", rows))
}

// tuples returns a trial's rows as one object a stream and tuple.
func tuples(trial value.Value) value.Value {
	var all []value.Value
	for _, row := range trial.Get("rows").Elements() {
		all = append(all, value.Object(value.Field(row.Get("stream").Plain(), value.MustParse(row.Get("tuple").Plain()))))
	}
	return value.Array(all...)
}

func TestTryGivesRowsLogsAndErrorsWithTheirLines(t *testing.T) {
	s := newSite(t)
	got := s.try("plain", `function processRow(rowNo, row, context) {
		script.log("row", rowNo)
		if (row.n == 1) context.emit("odd", context.source.in)
		if (row.n == 2) row.no.such
		return row
	}`, `{"n":1}`, `{"n":2}`, `{"n":12345678901234567890}`)
	wantMatch(t, tuples(got), `\{"odd":\{"n":1\}\},\{"default":\{"n":1\}\}`, `\{"default":\{"n":12345678901234567890\}\}`, `\{"error":\{"tuple":\{"n":2\}`)
	wantJSON(t, got.Get("logs"), `[{"line":2,"text":"row 0"},{"line":2,"text":"row 1"},{"line":2,"text":"row 2"}]`)
	wantMatch(t, got.Get("errors"), `^\[\{"line":4,"message":"TypeError[^}]*\}\]$`)
	wantMatch(t, s.try("plain", "\n\nfunction ("), `^\{"rows":\[\],"logs":\[\],"errors":\[\{"line":3,"message":"SyntaxError.*"withheld":\[\]\}`)
	wantMatch(t, s.try("plain", "function process() {}\nthrow 'top'"), `"line":2,"message":"it threw top`)
	wantMatch(t, s.try("plain", "function process(r, c) { for (let n = 0; n < 1500; n++) c.emit('odd', {n}) }", "{}").Get("logs"), "500 more rows")
	wantMatch(t, s.ask(http.StatusUnprocessableEntity, "try", draft(shop, "component", "plain", "rows", []string{"{}", "[]"})), "row 2 is not an object")
	s.ask(http.StatusUnprocessableEntity, "try", draft(shop, "component", "plain", "from", "other"))
}

func TestTryFeedsEachKindOfBolt(t *testing.T) {
	s := newSite(t)
	const count = `function processRow(n, row, c) { c.state.set((c.state.get() ?? 0) + 1); return null }
		function tick(c) { return c.state.keys().sort().map(key => ({key, n: c.state.of(key).get()})) }`
	for range 2 { // state starts empty each time
		wantJSON(t, tuples(s.try("keyed", count, `{"body":"a"}`, `{"body":"b"}`, `{"body":"a"}`)), `[{"default":{"key":"a","n":2}},{"default":{"key":"b","n":1}}]`)
	}
	wantJSON(t, tuples(s.try("both", `function processRow(n, row, c) { return {sum: row.in.n + c.source.other.n} }`, `{"in":{"n":1},"other":{"n":2}}`)), `[{"default":{"sum":3}}]`)
	wantMatch(t, s.ask(http.StatusUnprocessableEntity, "try", draft(shop, "component", "both", "rows", []string{`{"in":{}}`})), `lacks an object under "other"`)
	wantJSON(t, tuples(s.try("called", `function processRow(n, row, c) { return c.parameters }`, `{}`, `{"n":1}`)), `[{"default":{"n":7}},{"default":{"n":1}}]`)
	got := s.try("rows", `function process(rows) { return rows.map(r => ({n: r.n, of: rows.length})) }`, `{"n":1}`, `{"n":3}`)
	wantMatch(t, tuples(got), `\{"default":\{"n":1,"of":2\}\}`, `\{"error":.*check`)
	wantMatch(t, s.try("send", `function process(rows) { return rows }`).Get("errors"), "produces no rows")
}

func TestTryReadsForRealAndWritesNothing(t *testing.T) {
	s := newSite(t)
	var writes atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"path":%q,"auth":%q}`, r.URL.Path, r.Header.Get("Authorization"))
	}))
	defer api.Close()
	s.env["API"], s.env["KEY"] = api.URL, "key-"+marker
	calling := func(call string) value.Value {
		t.Helper()
		return s.try("plain", `function processRow() { const r = bolt.withName(`+call+`; return {r: r.ok ? r.result ?? r.results : r.error.app_error} }`, "{}")
	}
	got := calling(`"Get It").withParameter("id", 1).mono()`)
	wantJSON(t, tuples(got), `[{"default":{"r":{"got":{"path":"/items/1","auth":"Bearer [secret]"}}}}]`)
	wantJSON(t, got.Get("withheld"), `[]`)
	wantMatch(t, calling(`"shop/get").withParameter("id", 1).execute()`).Get("withheld"), `^\[\{"component":"after","request":".*items/1`)
	wantMatch(t, calling(`"post").withParameter("id", 1).execute()`).Get("withheld"), `^\[\{"component":"post","request":".*POST.*items/1`)
	wantMatch(t, calling(`"send").withParameter("id", 1).execute()`).Get("withheld"), `^\[\{"component":"send","request":".*Order 1`)
	wantMatch(t, calling(`"after").withParameter("id", 1).execute()`).Get("withheld"), `^\[\{"component":"after"`)
	wantMatch(t, calling(`"far/away").withParameter("id", 1).execute()`).Get("withheld"), `^\[\{"component":"far/away","request":"\{\\"id\\":1\}"`)
	wantMatch(t, calling(`"nested").execute()`), `"component":"post","request":".*items/2`, `"line":0,"text":"nested:1: in nested"`)
	for call, pattern := range map[string]string{
		`"nested").list()`: `"ok":false`, `"post").list()`: "BAD.*it writes", `"away").list()`: "UNSET is not set", `"broken").list()`: "FAILED.*query",
		`"none").list()`: "NOT_FOUND", `"loop").list()`: "CYCLE", `"far/away").list()`: "UNAVAILABLE.*start a worker",
		`"get").withParameter("id", 1).sourceIntegration("unset").list()`: "UNSET is not set",
	} {
		got := calling(call)
		wantMatch(t, tuples(got), pattern)
		wantJSON(t, got.Get("withheld"), `[]`)
	}
	api.Close()
	wantMatch(t, s.try("plain", "function processRow() {\nthrow bolt.withName('get').withParameter('id', 1).list().error }", "{}").Get("errors"), `"line":2,"message":"calling shop/get: GET \$\{API\}/items/1: cannot connect: dial tcp \$\{API\}`)
	if entries, _ := os.ReadDir(s.dir); writes.Load() > 0 || len(entries) > 0 {
		t.Errorf("%d writes, and the folder has %v", writes.Load(), entries)
	}
}

func TestTryReadsAnotherTopologyOnTheFleet(t *testing.T) {
	s := newSite(t)
	s.startWorker()
	s.json("submit", draft("name: far\nbolts:\n  prices: {type: jq, query: '{cents: 350}'}\n"))
	wantJSON(t, tuples(s.try("plain", `function processRow() { return bolt.withName("far/prices").mono().result }`, "{}")), `[{"default":{"cents":350}}]`)
}

func TestTryHidesTheVariablesThatAServiceEchoes(t *testing.T) {
	s := newSite(t)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"url":%q,"auth":%q,"key":%q,"pin":%s,"n":%q}`, r.RequestURI, r.Header.Get("Authorization"), r.FormValue("k"), r.FormValue("pin"), r.FormValue("n"))
	}))
	defer api.Close()
	s.env = map[string]string{"API": api.URL + "/0123456789-" + marker, "BT": "bt-" + marker, "BQ": `a "b"/&+` + marker, "PIN": "73918264", "N": "eu", "PW": "pw"}
	const text = `name: t
integrations:
  open: {type: http, url: "${API}"}
  login: {type: http, url: "${API}", auth: {basic: {username: me, password: "${PW}"}}}
bolts:
  s: {type: script}
  own: {type: http, integration: open, headers: {Authorization: "Bearer ${BT}"}, query: {k: "${BQ}", pin: "${PIN}", n: "${N}"}, rows: .httpResponse.body}
  basic: {type: http, integration: login, query: {pin: 1}, rows: .httpResponse.body}
`
	got := s.json("try", draft(text, "component", "s", "rows", []string{"{}"}, "script", `function processRow() {
		const all = {own: bolt.withName("own").mono().result, basic: bolt.withName("basic").mono().result}
		script.log(all); bolt.withName("far/away").withParameters(all).execute()
		return all }`))
	wantMatch(t, tuples(got), `"auth":"Bearer \$\{BT\}","key":"\$\{BQ\}","pin":"\$\{PIN\}","n":"eu"`, `"auth":"Basic \[secret\]"`)
}

func TestTryHidesASecretThatAnErrorPageEscapes(t *testing.T) {
	s := newSite(t)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<p>unknown key %s</p>", html.EscapeString(r.Header.Get("X-Key")))
	}))
	defer api.Close()
	s.env = map[string]string{"API": api.URL, "KEY": "a&b-" + marker}
	const text = `name: t
integrations:
  api: {type: http, url: "${API}", headers: {X-Key: "${KEY}"}}
bolts:
  s: {type: script}
  get: {type: http, integration: api}
`
	got := s.json("try", draft(text, "component", "s", "rows", []string{"{}"}, "script", `function processRow() { return bolt.withName("get").mono().result }`))
	wantMatch(t, tuples(got), `unknown key \[secret\]`)
}

func TestTryHidesTheSecretsOfAScriptFile(t *testing.T) {
	s := newSite(t)
	const text = "name: t\nbolts:\n  s: {type: script, script_file: s.js}\n"
	s.write("t.yaml", text)
	s.write("s.js", `function processRow() { return {link: "/x?token=key-M4rker"} }`)
	script := s.json("file?file=t.yaml&script=s.js", nil).Get("text").Plain()
	wantMatch(t, tuples(s.json("try", draft(text, "component", "s", "rows", []string{"{}"}, "script", script))), `token=\[secret\]`)
}

func TestTryWithABoltThatHasNoStream(t *testing.T) {
	s := newSite(t)
	got := s.json("try", draft("name: t\nbolts: {s: {type: filter}}", "component", "s", "rows", []string{"{}"}))
	wantJSON(t, got, `{"rows":[],"logs":[],"errors":[],"withheld":[]}`)
}

func TestTryStartsNoProgram(t *testing.T) {
	s := newSite(t)
	text := "name: t\nbolts:\n  s: {type: script}\n  p: {type: shell, protocol: jsonl, read_only: true, command: [touch, '" + s.dir + "/started']}\n"
	wantMatch(t, s.json("try", draft(text, "component", "s", "rows", []string{"{}"}, "script", `function processRow() { return bolt.withName("p").list() }`)), "--allow-shell")
	if entries, _ := os.ReadDir(s.dir); len(entries) > 0 {
		t.Errorf("the folder has %v", entries)
	}
}

func TestTryCreatesNoDatabase(t *testing.T) {
	s := newSite(t)
	const text = "name: t\nintegrations:\n  db: {type: sql, url: 'sqlite:new.db', create: true}\nbolts:\n  s: {type: script}\n  q: {type: sql, integration: db, query: SELECT 1 AS a}\n"
	asked := draft(text, "component", "s", "rows", []string{"{}"}, "script", `function processRow() { return bolt.withName("q").list() }`)
	wantMatch(t, s.json("try", asked), "a test does not create it")
	if entries, _ := os.ReadDir(s.dir); len(entries) > 0 {
		t.Errorf("the folder has %v", entries)
	}
	s.write("new.db", "")
	wantMatch(t, tuples(s.json("try", asked)), `"results":\[\{"a":1\}\]`)
}

func TestTryListsAnErrorOnce(t *testing.T) {
	s := newSite(t)
	for _, bolt := range []string{"plain", "rows"} {
		got := s.try(bolt, `function process(rows) { return rows.map(r => ({n: r.a.n})) }`, `{"body":"b","a":{"n":1}}`, `{"body":"b"}`)
		wantMatch(t, got.Get("errors"), `^\[\{"line":1,"message":"TypeError[^}]*\}\]$`)
	}
}
