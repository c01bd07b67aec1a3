//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/topology/value"
)

const tallyScript = `"function processRow(_, row, context) { context.state.set((context.state.get() ?? 0) + 1); return row }"`

// exchange returns the status and the body of an answer. Having none counts as 503.
func exchange(response *http.Response, err error) (status int, body string) {
	if err != nil {
		return http.StatusServiceUnavailable, err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return http.StatusServiceUnavailable, err.Error()
	}
	return response.StatusCode, string(data)
}

// wantEntries checks that `gale state` lists each of the keys from 0 once, with that value.
func (s *site) wantEntries(keys, count int, flags ...string) {
	s.t.Helper()
	listed := strings.Fields(s.run(0, append([]string{"state", "t/count"}, flags...)...))
	wantOnce(s.t, "the listing", numbered(fmt.Sprintf(`{"key":%%d,"value":%d}`, count), keys), listed)
}

func TestStateIsReadFromTheStoreAfterARun(t *testing.T) {
	f := &fleet{site: newSite(t)}
	text := `name: t
spouts: {in: {type: file, path: in.jsonl}}
bolts:
  count: {type: script, parallelism: 2, inputs: [{from: in, fields: [body.k]}], script: ` + tallyScript + `}
  out: {type: discard, inputs: [count]}
`
	f.write("t.yaml", text)
	f.write("in.jsonl", strings.Join(slices.Concat(roundOf(300, 0), roundOf(300, 1)), "\n"))
	f.run(0, "run", "t.yaml")
	f.wantEntries(300, 2)
	wantMatch(t, `^\{"key":7,"value":2\}\n$`, f.run(0, "state", "t/count", "7"))
	f.fails(`t/count has no state for the key "7"`, "state", "t/count", `"7"`)
	f.fails("t/out: it keeps no state", "state", "t/out")
	f.fails(`t has no bolt of that name; it has \["count" "out"\]`, "state", "t/cuont")
	f.fails(`no topology named "u"`, "state", "u/count")
	f.run(2, "state", "count")

	check(t, os.Rename(filepath.Join(f.dir, "t.yaml"), filepath.Join(f.dir, "moved.yaml")))
	lost := f.start("state", "t/count")
	lost.wait(2)
	lost.logged("give --file")
	f.wantEntries(300, 2, "--file", "moved.yaml")
	f.write("t.yaml", strings.Replace(text, "body.k", "body.before", 1))
	f.fails("has changed since that was stored", "state", "t/count")
}

func TestStateIsReadOverHTTPThroughHandoversAndAFrozenWorker(t *testing.T) {
	const keys = 20
	f, in, api := newFleet(newSite(t), false), freeAddress(t), freeAddress(t)
	f.join("a --label role=front", "b", "c")
	f.submit(fmt.Sprintf(`name: t
spouts:
  in: {type: http, listen: "%s", id: .body, placement: {role: front}}
  api: {type: http, listen: "%s", placement: {role: front}, call: count}
bolts:
  count: {type: script, response: mono, parallelism: 3, inputs: [{from: in, fields: [body.k]}], script: %s}
`, in, api, tallyScript))
	read := func(key int) (count int64, ok bool) {
		status, body := exchange(http.Get(fmt.Sprintf("http://%s/?key=%d", api, key)))
		if status != http.StatusOK && status != http.StatusServiceUnavailable {
			t.Errorf("a read gives %d: %s", status, body)
		} else if ok = status == http.StatusOK; ok {
			count, _ = value.MustParse(body).Get("result", "value").Int()
		}
		return count, ok
	}
	// Each round adds one to every key, so no read may give less than the rounds that were seen before it.
	var rounds atomic.Int64
	var reader sync.WaitGroup
	var over atomic.Bool
	stop := func() { over.Store(true); reader.Wait() }
	defer stop()
	round := func() {
		body := strings.NewReader(strings.Join(roundOf(keys, int(rounds.Load())), "\n"))
		await.Until(t, "the round is accepted", func() bool {
			status, _ := exchange(http.Post("http://"+in, "application/json", io.NewSectionReader(body, 0, body.Size())))
			return status == http.StatusAccepted
		})
		for key := range keys {
			await.Until(t, fmt.Sprint("the key ", key, " is counted"), func() bool { count, _ := read(key); return count > rounds.Load() })
		}
		rounds.Add(1)
	}
	round()
	reader.Go(func() {
		for key := 0; !over.Load(); key = (key + 1) % keys {
			least := rounds.Load()
			if count, ok := read(key); ok && count < least {
				t.Errorf("the key %d reads as %d after round %d", key, count, least)
			}
		}
	})
	f.run(0, "scale", "t", "count=5")
	round()
	f.workers["c"].signal(syscall.SIGSTOP)
	f.awaitTasksOn("t", "a", "b")
	round()
	f.workers["c"].signal(syscall.SIGCONT)
	f.awaitTasksOn("t", "a", "b", "c")
	round()
	stop()

	if status, body := exchange(http.Get("http://" + api + "/")); status != http.StatusBadRequest {
		t.Errorf("a request without a key gives %d: %s", status, body)
	}
	f.run(0, "pause", "t")
	f.wantEntries(keys, 4)
	f.run(0, "kill", "t")
	f.wantEntries(keys, 4)
}
