package rename_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/rename"
	"github.com/galestream/gale/topology/value"
)

func changes(t *testing.T, text, to string) rename.Changes {
	t.Helper()
	spec, err := topology.Parse("t.yaml", []byte("name: t\nbolts:\n  old: {type: jq}\n  other: {type: jq}\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	spec.Files = map[string]string{"a.js": `function process() { return bolt.withName("old").list().results }`}
	got, err := rename.Component(spec, cmd.Builtins(), "old", to)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

const (
	child, stranger, join = "inputs: [old], ", "inputs: [other], ", "inputs: [old, other], join: true, "

	jq, template, js = "type: jq, query: %s", "type: sms, text: %s", "type: filter, routes: [{stream: a, when: {js: %s}}]"
	script           = "type: script, script: %s"
)

func function(body string) string { return "function processRow(n, r, ctx) { " + body + " }" }

func TestCodeIsRewritten(t *testing.T) {
	// In the code, @ is the old name where it must change.
	for _, c := range []struct {
		bolt, code string
		missed     int
	}{
		{child + jq, `{a: .source.@.x, b: $source.@, c: .source["@"], d: .source."@", old: .old, e: .source.older} # .source.old`, 0},
		{child + jq, `{a: ".source.old", b: "\(.source.@.x) old", c: (.items | map(.source.old)), d: .body.source.old}`, 1},
		{child + jq, `$source[.name]`, 1},
		{child + jq, `.source.old | (`, 1},
		{stranger + jq, `.source.old`, 0},
		{child + template, `old .source.old {{ .source.@.old }} and {{ $source.@ }}`, 0},
		{child + "type: kafka, value: {a: [{jq: %s}]}", `.source.@`, 0},
		{child + "type: kafka, value: {jq: x, b: %s}", `.source.old`, 0},
		{child + "type: window, aggregate: {n: {sum: %s}}", `.source.@.n`, 0},
		{"inputs: [old, other], type: table, rows: %s", `@`, 0},
		{"inputs: [old.late, other], type: match, optional: [other, %s]", `@.late`, 0},
		{child + "type: jq, checks: %s", `.source.@.n == .old`, 0},
		{child + js, `context.source.@.x + context.source?.['@'] + row.old + "context.source.old" /* context.source.old */`, 0},
		{child + script, function("const old = ctx.source.@.old; return {old, a: `${ctx.source.@} old`, b: r.old}"), 0},
		{child + script, function("const {old} = ctx.source"), 1},
		{child + script, function("const {source} = ctx; return source.old"), 1},
		{child + script, function("const {source: src} = ctx; return src.old"), 1},
		{child + script, function("const d = ctx; return d['source'].old"), 1},
		{child + script, function("const k = 'source', {old} = ctx[k]; return old"), 1},
		{child + script, function("return ctx.source.hasOwnProperty('old')"), 1},
		{child + script, "function processRow(n, r, {source: s}) { return s['old'] }", 1},
		{child + script, function("const {source: s} = ctx; return {a: s.other, b: r.old} /* old */"), 0},
		{child + script, function("const old = r.source; ctx.emit('a', {old}) /* source */"), 0},
		{stranger + script, function("const {source: src} = ctx; return src.old"), 0},
		{stranger + script, function(`bolt.withName("@"); bolt.withName('t/@'); bolt.withName("far/old"); bolt.withName("old one"); return {a: "old"}`), 0},
		{stranger + script, function(`return bolt.withName(r.name).mono()`), 1},
		{join + jq, `{a: .@.x, b: .["@"], c: .other.old, d: .source.@, e: "an old one"}`, 0},
		{join + jq, `{old}`, 1},
		{join + jq, `del(.old)`, 1},
		{join + jq, `has("old")`, 1},
		{join + template, `{{ .@.x }} old`, 0},
		{join + js, `row.@.x + row.other.old`, 0},
		{join + script, function("return {a: r.@, b: r.other.old}"), 0},
		{join + script, "function process(rows) { return rows.map(r => r.old) }", 1},
		{join + "type: jq, checks: [%s]", `.old`, 1},
		{join + "type: sql, query: %s", `SELECT old FROM t WHERE a = :old`, 1},
		{"inputs: [old, other], type: log, join: {key: %s}", `.old // .source.@.id`, 0},
		{"inputs: [old.error], " + jq, `select(.component == "old")`, 1},
	} {
		written, want := strings.ReplaceAll(c.code, "@", "old"), strings.ReplaceAll(c.code, "@", "fresh")
		got, code := changes(t, "  b: {"+fmt.Sprintf(c.bolt, value.String(written))+"}\n", "fresh"), written
		for _, edit := range got.Edits {
			code = edit.Value
		}
		if code != want || len(got.Missed) != c.missed {
			t.Errorf("%s\nbecame %s\nmissed %v", c.code, code, got.Missed)
		}
	}
}

func TestANameThatStartsWithADigitGetsBrackets(t *testing.T) {
	for _, c := range [][3]string{
		{join + jq, `[.source.old.a, .old.a, 1 and .old, .["old"]]`, `[.source["1st"].a, .["1st"].a, 1 and .["1st"], .["1st"]]`},
		{child + js, `context.source.old.a + context.source?.old`, `context.source["1st"].a + context.source?.["1st"]`},
	} {
		if got := changes(t, "  b: {"+fmt.Sprintf(c[0], value.String(c[1]))+"}\n", "1st"); len(got.Edits) != 1 || got.Edits[0].Value != c[2] {
			t.Errorf("%s: %v", c[1], got)
		}
	}
}

func TestPlacesHaveTheirPaths(t *testing.T) {
	got := changes(t, `  filed: {type: script, script_file: a.js}
  both: {type: filter, inputs: [old, other], join: true, routes: [{stream: a, when: .old}]}
  later: {type: jq, inputs: [{from: both, stream: a, fields: [old.id]}], query: .old}
spouts:
  rest: {type: http, call: old}
`, "fresh")
	var missed []string
	for _, m := range got.Missed {
		missed = append(missed, strings.Join(m.Path, "."))
	}
	const want = "[{[spouts rest call] fresh} {[bolts both routes 0 when] .fresh}] [bolts.filed.script_file bolts.later.inputs.0.fields bolts.later.query]"
	if text := fmt.Sprint(got.Edits, missed); text != want {
		t.Errorf("got %s", text)
	}
}
