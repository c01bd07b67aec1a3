//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// Each key comes as the file spells it, and as jq and JavaScript make it on other workers.
// The count of a key is only whole if all three reach one task.
func TestEqualKeysFromEachLanguageAndWorkerReachOneTask(t *testing.T) {
	f := newFleet(newSite(t), true)
	keys := []string{`1.0`, `{"$bytes":"AP8="}`, `null`, `{"b":2e0,"a":[1]}`, `"\u00e9"`}
	var lines, want []string
	for n, key := range keys {
		lines = append(lines, fmt.Sprintf(`{"n":%d,"key":%s}`, n, key))
		for count := 1; count <= 3; count++ {
			want = append(want, fmt.Sprint(n, ":", count))
		}
	}
	f.write("in.jsonl", strings.Join(lines, "\n"))
	f.join("a --label at=a", "b --label at=b", "c --label at=c")
	f.submit(`name: t
spouts:
  in: {type: file, path: in.jsonl, placement: {at: a}}
bolts:
  jq:
    type: jq
    inputs: [in]
    placement: {at: b}
    query: '.body.n as $n | {body: {n: $n, key: [0.5 + 0.5, ("AP8=" | @base64d), .body.missing, {a: [1], b: 2}, "é"][$n]}}'
  js:
    type: script
    inputs: [in]
    placement: {at: c}
    script: |
      function processRow(_, {body: {n}}) {
        return {body: {n, key: [3 / 3, new Uint8Array([0, 255]), null, {b: 4 / 2, a: [1]}, "é"][n]}}
      }
  count:
    type: script
    parallelism: 6
    inputs: [{from: in, fields: [body.key]}, {from: jq, fields: [body.key]}, {from: js, fields: [body.key]}]
    script: |
      function processRow(_, row, context) {
        const count = (context.state.get() ?? 0) + 1
        context.state.set(count)
        return {line: row.body.n + ":" + count}
      }
  out: {type: file, inputs: [count], path: out.txt, format: text, value: "{{ .line }}", placement: {at: a}}
`)
	f.awaitLines("out.txt", len(want))
	wantOnce(t, "the file", want, f.lines("out.txt"))
}
