//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestLargestAndDeepestTuplesCrossAFleet(t *testing.T) {
	// Even the small size is above what NATS carries in one message.
	size := scale(3<<20, topology.MaxTupleBytes) - len(`{"body":""}`)
	lines := []string{`"` + strings.Repeat("x", size) + `"`, nested(value.MaxDepth)}
	f := newFleet(newSite(t), true)
	f.write("in.jsonl", strings.Join(lines, "\n"))
	f.join("a --label at=a", "b --label at=b")
	f.submit(`
name: large
spouts: {in: {type: file, path: in.jsonl, placement: {at: a}}}
bolts:
  there: {type: jq, query: ., inputs: [in], placement: {at: b}}
  back: {type: file, path: out.jsonl, value: "{{ .body }}", inputs: [{from: there, durable: true}], placement: {at: a}}
`)
	f.awaitLines("out.jsonl", len(lines))
	if !slices.Equal(f.lines("out.jsonl"), lines) {
		t.Error("the lines came back changed")
	}
}

// Go's JSON stops at 10,000 levels, and a list of dead letters adds some to each.
func TestDeepDeadLettersCanBeListed(t *testing.T) {
	s := newSite(t)
	s.write("in.jsonl", nested(value.MaxDepth)+"\n"+nested(10_000))
	s.write("t.yaml", `
name: deep
spouts: {in: {type: file, path: in.jsonl}}
bolts:
  deeper: {type: jq, query: "reduce range(999) as $i (.; {a: .})", inputs: [in]}
  fail: {type: jq, query: error("on purpose"), inputs: [deeper]}
`)
	s.run(3, "run", "t.yaml")
	reasons := map[string]string{}
	for _, l := range s.dead("deep") {
		reasons[l.Component] = l.Reason
	}
	if len(reasons) != 2 || !strings.Contains(reasons["in"], "line 2: the JSON is nested more than 1000 levels") || !strings.Contains(reasons["fail"], "on purpose") {
		t.Errorf("the dead letters are %q", reasons)
	}
}
