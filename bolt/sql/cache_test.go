package sql_test

import (
	"strings"
	"testing"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/testrun"
)

// Each run of the query gives another number, so equal rows show that it ran once.
func TestACachedQueryRunsOnceForEachValue(t *testing.T) {
	for settings, written := range map[string]string{"into: found": "[.found.id, .found.draw]", "concurrency: 4": "[.id, .draw]"} {
		s := testrun.New(t, cmd.Builtins())
		s.Write("in", strings.Repeat("1\n2\n3\n", 500))
		result := s.Run(`integrations: {db: {type: sql, url: "sqlite:db", create: true}}
spouts: {in: {type: file, path: in}}
bolts:
  it: {type: sql, integration: db, inputs: [in], query: "SELECT :id AS id, random() AS draw", args: {id: "{{ .body }}"}, cache: {ttl: 1h}, ` + settings + `}
  out: {type: file, path: out, inputs: [it], value: "{{ ` + written + ` }}"}`)
		times := map[string]int{}
		for _, line := range s.Lines("out") {
			times[line]++
		}
		for line, n := range times {
			if n != 500 || len(times) != 3 {
				t.Fatalf("with %s, there are %d different rows, and %d are %s", settings, len(times), n, line)
			}
		}
		var hits int64
		for _, c := range result.Status.Components {
			hits += c.CacheHits
		}
		if hits != 1497 {
			t.Errorf("with %s, the status shows %d hits", settings, hits)
		}
	}
}
