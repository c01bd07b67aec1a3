//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// labeller builds a text from each item and the customer. From deadly, that is 150 GB, which one step then reads.
const labeller = `"function processRow(n, row) {
      const label = (row.body.items ?? []).reduce((s, i) => s + row.body.customer + ',' + i, '').trim();
      return {n: row.body.n, length: label.length} }"`

var deadly = fmt.Sprintf(`{"customer":%q,"items":[%s0]}`, strings.Repeat("x", 3_000_000), strings.Repeat("0,", 50_000))

// withPoison returns a ledger's next messages, with the deadly one in their middle.
func withPoison(l *ledger, count int) []string { return slices.Insert(l.next(count), count/2, deadly) }

func wantOneDeadlyLetter(t *testing.T, letters []letter, deaths int) {
	t.Helper()
	if len(letters) != 1 || letters[0].Component != "label" || !strings.Contains(letters[0].Reason, "ended its worker") || len(letters[0].Tuple) < len(deadly) {
		t.Errorf("the dead letters are %.300q", letters)
	}
	if deaths == 0 || deaths > 3 {
		t.Errorf("it took %d deaths", deaths)
	}
}

func labelling(spout string) string {
	return fmt.Sprintf(`name: labels
integrations:
  broker: {type: rabbitmq, url: "${AMQP_URL:-amqp://127.0.0.1}"}
  ledger: {type: http, url: "${LEDGER_URL}"}
spouts: {in: {%s}}
bolts:
  label: {type: script, inputs: [in], script: %s}
  out: {type: http, integration: ledger, inputs: [label], method: POST, query: {n: "{{ .n }}"}}
`, spout, labeller)
}

func TestTupleThatEndsEachWorkerBecomesOneDeadLetter(t *testing.T) {
	f := newFleet(newSite(t), false)
	l := newLedger(f.site)
	f.write("other.jsonl", strings.Join(numbered(`{"n":%d}`, 100_000), "\n"))
	f.join("a", "b")
	f.submit(`name: other
spouts: {in: {type: file, path: other.jsonl, max_pending: 100}}
bolts:
  busy: {type: script, parallelism: 2, inputs: [in], rate_limit: 100, script: "const processRow = (n, row) => row"}
  out: {type: file, inputs: [busy], path: other.out}`)
	address := fmt.Sprint("127.0.0.1:", testservice.Port(t))
	f.submit(labelling(`type: http, listen: "` + address + `"`))
	messages := withPoison(l, 600)
	await.Until(t, "the messages are accepted", func() bool { return post("http://"+address, messages) == nil })

	deaths := 0
	await.Until(t, "the other messages have arrived", func() bool {
		for name, worker := range f.workers {
			if worker.died() {
				deaths++
				f.join(name)
			}
		}
		arrived, _ := l.counts()
		return arrived == l.sent || deaths > 3
	})
	await.Until(t, "there is a dead letter", func() bool { return len(f.dead("labels")) > 0 || deaths > 3 })
	wantOneDeadlyLetter(t, f.dead("labels"), deaths)
	f.awaitLines("other.out", len(f.lines("other.out"))+50)
	if letters := f.dead("other"); len(letters) > 0 {
		t.Errorf("the other topology has the dead letters %.300q", letters)
	}
}

// RabbitMQ gives a message a fresh id each time, so it is known by its body.
func TestTupleThatEndsARunBecomesOneDeadLetter(t *testing.T) {
	s, rabbit := newSite(t), testservice.SharedRabbitMQ(t)
	l, queue := newLedger(s), rabbit.Queue(t, nil)
	rabbit.Publish(t, queue, withPoison(l, 600)...)
	s.setenv("AMQP_URL", rabbit.URL)
	s.write("t.yaml", labelling("type: rabbitmq, integration: broker, queue: "+queue))
	deaths, gale := 0, s.start("run", "t.yaml")
	await.Until(t, "the other messages have arrived", func() bool {
		if gale.died() {
			deaths, gale = deaths+1, s.start("run", "t.yaml")
		}
		arrived, _ := l.counts()
		return arrived == l.sent && strings.Contains(gale.stderr.String(), "dead letter") || deaths > 3
	})
	gale.awaitPage("/metrics", `gale_tuples_contained_total\{component="label",topology="labels"\} 1\n`)
	if status := s.run(0, "status", "labels"); !strings.Contains(status, "ended its worker") {
		t.Errorf("the status is:\n%s", status)
	}
	gale.terminate()
	wantOneDeadlyLetter(t, s.dead("labels"), deaths)
}

func TestKillsFromOutsideBlameNoTuple(t *testing.T) {
	t.Parallel()
	const kills = 4
	s := newSite(t)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= kills {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	s.write("in.jsonl", `{"n":1}`)
	s.write("t.yaml", `name: t
integrations: {api: {type: http, url: "`+server.URL+`"}}
spouts: {in: {type: file, path: in.jsonl}}
bolts:
  lookup: {type: http, integration: api}
  slow: {type: script, inputs: [in], script: "const processRow = (n, row) => ({ok: bolt.withName('lookup').mono().ok})"}
  out: {type: file, inputs: [slow], path: out.jsonl}`)
	for kill := range int64(kills) {
		gale := s.start("run", "t.yaml")
		await.Until(t, "the script waits for its call", func() bool { return requests.Load() > kill || gale.died() })
		gale.kill()
	}
	s.run(0, "run", "t.yaml")
	wantOnce(t, "the file", []string{`{"ok":true}`}, s.lines("out.jsonl"))
}

// Each kill comes while the messages that were in flight at the last one are being run again.
func TestKillsInQuickSuccessionBlameNoTuple(t *testing.T) {
	t.Parallel()
	s, messages := newSite(t), numbered(`{"n":%d}`, 3000)
	s.write("in.jsonl", strings.Join(messages, "\n"))
	s.write("t.yaml", `name: t
spouts: {in: {type: file, path: in.jsonl}}
bolts:
  slow: {type: script, inputs: [in], script: "function processRow(n, row) { for (let i = 0; i < 10000; i++); return row.body }"}
  out: {type: file, inputs: [slow], path: out.jsonl}`)
	for range 8 {
		gale := s.start("run", "t.yaml")
		gale.logged("INFO running")
		time.Sleep(50 * time.Millisecond)
		gale.kill()
	}
	s.run(0, "run", "t.yaml")
	wantOnce(t, "the file", messages, slices.Compact(slices.Sorted(slices.Values(s.lines("out.jsonl")))))
}

// The jq bolt would be chained to the filter, whose goroutine must not be the one that is lost.
func TestRunsThatCannotBeStoppedFailTheirTuplesAndTheWorkerStartsAgain(t *testing.T) {
	f := newFleet(newSite(t), true)
	l := newLedger(f.site)
	const huge = `{"order":1e12}` // a Bessel function loops that many times, in one step
	f.write("in.jsonl", strings.Join(slices.Insert(l.next(200), 100, huge), "\n"))
	f.join("a")
	f.submit(`name: t
integrations: {ledger: {type: http, url: "${LEDGER_URL}"}}
spouts: {in: {type: file, path: in.jsonl}}
bolts:
  all: {type: filter, inputs: [in], routes: [{stream: default}]}
  bessel: {type: jq, inputs: [all], query: 'if .body.order then {n: jn(.body.order; 1e13)} else .body end'}
  out: {type: http, integration: ledger, inputs: [bessel], method: POST, query: {n: "{{ .n }}"}}
  holes: {type: script, script: "function processRow(n, row) { new Set(new Array(4e9)); return row }"}`)
	call := f.start("call", "t/holes")
	l.awaitAll()
	call.wait(1)
	call.logged("it ran for more than 10s")
	worker := f.workers["a"]
	if log := worker.stderr.String(); strings.Contains(log, "starting again") {
		t.Error("the other messages waited for the restart")
	}

	worker.logged(`(?s)starting again.*left the fleet.*joined the fleet.*INFO running`)
	if letters := f.dead("t"); len(letters) != 1 || letters[0].Component != "bessel" || !strings.Contains(letters[0].Reason, "it ran for more than 10s") {
		t.Errorf("the dead letters are %.300q", letters)
	}
	if _, repeats := l.counts(); repeats > 0 {
		t.Errorf("%d messages were repeated", repeats)
	}
	worker.terminate()
}
