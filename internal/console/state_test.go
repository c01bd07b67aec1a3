package console_test

import (
	"net/http"
	"testing"
)

func TestStateIsLookedUpAndPaged(t *testing.T) {
	s := newSite(t)
	s.startWorker()
	s.json("submit", draft(`name: t
spouts: {once: {type: start}}
bolts:
  many: {type: jq, inputs: [once], query: '(range(120) | {k: ., v: 12345678901234567890}), {k: "big", v: ("x" * 300000)}'}
  keep: {type: script, parallelism: 2, inputs: [{from: many, fields: [k]}], script: 'function processRow(n, row, c) { c.state.set(row.v); return null }'}
`))
	wantMatch(t, s.until("topologies/t", `"stateKeys":121`), `"ref":"keep"[^}]*"state":true`)

	const path = "topologies/t/state?component=keep"
	wantJSON(t, s.json(path+"&key=7", nil),
		`{"entries":[{"key":"7","value":"12345678901234567890","entry":"{\"key\":7,\"value\":12345678901234567890}","cut":false}],"next":""}`)
	wantJSON(t, s.json(path+"&key=none", nil), `{"entries":[],"next":""}`)
	if big := s.json(path+"&key=big", nil).Get("entries", "0"); !big.Get("cut").Truthy() || big.Size() > 270_000 {
		t.Errorf("a large entry comes as %d bytes: %.100s", big.Size(), big)
	}
	keys, pages := map[string]int{}, 0
	for from := ""; pages == 0 || from != ""; pages++ {
		page := s.json(path+"&from="+from, nil)
		for _, entry := range page.Get("entries").Elements() {
			keys[entry.Get("key").Plain()]++
		}
		from = page.Get("next").Plain()
	}
	if len(keys) != 121 || pages != 3 {
		t.Errorf("%d pages have %d keys, want 3 with 121", pages, len(keys))
	}
	wantMatch(t, s.ask(http.StatusBadRequest, "topologies/t/state?component=many", nil), "keeps no state")
	s.ask(http.StatusBadRequest, path+"&from=x", nil)
	s.ask(http.StatusNotFound, "topologies/t/state?component=none", nil)
}

func TestAScriptUnderTestMayReadItsOwnState(t *testing.T) {
	const script = `function processRow(n, row, c) { c.state.set(1); const r = bolt.withName("keyed").withParameter("key", "a").mono(); return {status: r.status, result: r.result} }
		function tick() {}`
	s := newSite(t)
	text := `name: t
spouts: {in: {type: file}}
bolts: {keyed: {type: script, state: true, inputs: [{from: in, fields: [body]}], tick: 1h, script: "function tick() {}"}}
`
	got := s.json("try", draft(text, "component", "keyed", "script", script, "rows", []string{`{"body":"a"}`}))
	wantJSON(t, tuples(got), `[{"default":{"status":200,"result":null}}]`)
}
