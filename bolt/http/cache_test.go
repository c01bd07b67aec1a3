package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/testkit/testrun"
)

// asking runs an http bolt with these settings on the lines, and returns how often each path was asked for.
func asking(t *testing.T, settings, written, lines string, answer func(http.ResponseWriter, *http.Request, int)) (*testrun.Site, map[string]int) {
	var mu sync.Mutex
	asked := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[r.URL.Path]++
		w.Header().Set("Content-Type", "application/json")
		answer(w, r, asked[r.URL.Path])
	}))
	defer server.Close()
	s := testrun.New(t, cmd.Builtins())
	s.Write("in", lines)
	s.Run(fmt.Sprintf(`integrations: {api: {type: http, url: %q}}
spouts: {in: {type: file, path: in}}
bolts:
  it: {type: http, integration: api, inputs: [in], %s}
  out: {type: file, path: out, inputs: [it], value: "{{ %s }}"}`, server.URL, settings, written))
	return s, asked
}

func TestACacheAsksOnceAndKeepsNoFailure(t *testing.T) {
	const settings = `path: "/{{ .body }}", into: found, cache: {ttl: 1h, max_size: 64KiB}, concurrency: 1`
	s, asked := asking(t, settings, ".found | length", strings.Repeat("\"hot\"\n\"mended\"\n", 20), func(w http.ResponseWriter, r *http.Request, times int) {
		if r.URL.Path == "/mended" && times == 1 {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprintf(w, "%q", r.URL.Path)
	})
	if got := fmt.Sprint(asked); got != "map[/hot:1 /mended:2]" || len(s.Lines("out")) != 39 {
		t.Errorf("the requests were %s, for %d rows", got, len(s.Lines("out")))
	}
	s.WantDead("400")
}

func TestEqualRequestsUnderWayAreMadeOnce(t *testing.T) {
	s, asked := asking(t, "path: /x, into: found, cache: {ttl: 1h}, concurrency: 32", ".body", strings.Repeat("1\n", 500), func(w http.ResponseWriter, _ *http.Request, _ int) {
		fmt.Fprint(w, "{}")
	})
	if asked["/x"] != 1 || len(s.Lines("out")) != 500 {
		t.Errorf("%d requests gave %d rows", asked["/x"], len(s.Lines("out")))
	}
}

func TestTheNextPageInTheBody(t *testing.T) {
	const settings = `method: POST, read_only: true, path: /graphql, body: {query: q, variables: {first: 2}},
    next: "{variables: {after: .httpResponse.body.cursor}}", next_in: body, rows: .httpResponse.body.asked`
	s, _ := asking(t, settings, ".", "1", func(w http.ResponseWriter, r *http.Request, times int) {
		body, _ := io.ReadAll(r.Body) // what is missing shows in the rows
		fmt.Fprintf(w, `{"asked":%s,"cursor":%s}`, body, []string{`"c1"`, "null"}[min(times, 2)-1])
	})
	s.WantLines("out", `{"query":"q","variables":{"first":2}}`, `{"query":"q","variables":{"first":2,"after":"c1"}}`)
}
