//go:build unix

package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// A client can ask for its account's limit, which is also how the embedded server gives
// the size of its disk. It finds a server's own limit only by reaching it.
const accountLimit, serverLimit = "max_file", "max_file_store"

var fullPadding = strings.Repeat("x", 8<<10)

// noisyLines returns lines with as much text as fullPadding. It does not compress, so it takes its whole size in state.
func noisyLines(total int) string {
	var lines strings.Builder
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, len(fullPadding)*3/4)
	for n := range total {
		_, _ = random.Read(noise) // it never fails
		fmt.Fprintf(&lines, "{\"n\":%d,\"text\":%q}\n", n, base64.StdEncoding.EncodeToString(noise))
	}
	return lines.String()
}

// nearlyFull starts a NATS server of 64 MiB, where another user's data leave 2 MiB and Gale's reserve.
func nearlyFull(t *testing.T, limit string) (f *fleet, makeRoom func()) {
	const size = 64 << 20
	srv, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		JetStreamMaxStore: map[string]int64{serverLimit: size, accountLimit: 4 * size}[limit],
	})
	check(t, err)
	srv.Start()
	t.Cleanup(srv.WaitForShutdown)
	t.Cleanup(srv.Shutdown)
	if !srv.ReadyForConnections(await.Patience) {
		t.Fatal("NATS did not start")
	}
	if limit == accountLimit {
		check(t, srv.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": {MaxStore: size, MaxMemory: -1, MaxStreams: -1, MaxConsumers: -1}}))
	}
	nc, err := nats.Connect(srv.ClientURL(), nats.Timeout(await.Patience))
	check(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(await.Patience))
	check(t, err)
	other, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other"})
	check(t, err)
	for range 2 * 54 {
		_, err := js.Publish(t.Context(), "other", make([]byte, 512<<10))
		check(t, err)
	}
	f = &fleet{site: newSite(t), workers: map[string]*process{}, args: map[string][]string{}}
	f.setenv("GALE_NATS", srv.ClientURL())
	f.setenv("GALE_LEASE", "1m")
	return f, func() { check(t, other.Purge(t.Context())) }
}

func (f *fleet) awaitFull(component string) {
	f.t.Helper()
	cause := regexp.MustCompile(`^"` + component + `" on \w+ is waiting: .*the store is full`)
	f.awaitStatus("t", "says that "+component+" waits for a full store", func(t inspect.Topology) bool {
		return slices.ContainsFunc(t.Problems, cause.MatchString)
	})
}

// Nobody makes room here. All that fills the store leaves it by way of further writes.
func TestStoreThatBacklogsHaveFilledEmptiesByItself(t *testing.T) {
	for _, limit := range []string{accountLimit, serverLimit} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			f, _ := nearlyFull(t, limit)
			api, listen := newEndpoint(f.site), fmt.Sprint("127.0.0.1:", testservice.Port(t))
			api.down.Store(true)
			f.join("a", "b")
			topology := `name: t
integrations: {api: {type: http, url: "${API_URL}"}}
spouts: {in: {type: http, listen: "` + listen + `", max_pending: 20}}
bolts:
  fail: {type: jq, inputs: [in], query: 'select(.body.n % 50 == 0) | error("no")'}
  left: {type: jq, inputs: [{from: in, durable: true}], query: .body}
  right: {type: jq, inputs: [in], query: '{n: .body.n}'}
  pair: {type: jq, inputs: [left, right], join: {key: .n}, query: .left}
  count:
    type: script
    inputs: [{from: pair, grouping: global}]
    script: "function processRow(n, row, c) { row.nth = c.state.get() ?? 0; c.state.set(row.nth + 1); return row }"
  out: {type: http, integration: api, inputs: [count], method: POST, query: {body: "{{ .n }} {{ .nth }}"}}
`
			f.submit(topology)
			accepted := 0
			send := func() error {
				err := post("http://"+listen, []string{fmt.Sprintf(`{"n":%d,"text":%q}`, accepted, fullPadding)})
				if err == nil {
					accepted++
				}
				return err
			}
			f.run(0, "pause", "t")
			var err error
			for err == nil && accepted < 2000 {
				err = send()
			}
			wantMatch(t, "503", fmt.Sprint(err))
			f.awaitFull("in")
			f.run(0, "resume", "t")
			f.awaitStatus("t", "waits for the sink", func(t inspect.Topology) bool { return t.Components[len(t.Components)-1].Held > 0 })

			// What an operator might try needs writes too.
			f.submit(strings.Replace(topology, "method: POST", "method: PUT", 1))
			f.workers["a"].terminate()
			f.join("a")
			f.awaitTasksOn("t", "a", "b")

			api.down.Store(false)
			api.await(t, accepted)
			await.Until(t, "it takes requests again", func() bool { return send() == nil })
			api.await(t, accepted)
			bodies, _ := api.got()
			var numbers, counts []string
			for _, body := range bodies {
				n, nth, _ := strings.Cut(body, " ")
				numbers, counts = append(numbers, n), append(counts, nth)
			}
			wantOnce(t, "the endpoint", numbered("%d", accepted), numbers)
			wantOnce(t, "the count", numbered("%d", accepted), counts)
			await.Until(t, "each failure is a dead letter", func() bool { return len(f.dead("t")) == (accepted+49)/50 })
		})
	}
}

func TestRunOnAFullStoreWaitsStopsAndGoesOnWhenThereIsRoom(t *testing.T) {
	const total = 1600
	for _, c := range []struct{ name, limit, bolts string }{
		{"state", serverLimit, `
  keep:
    type: script
    inputs: [{from: in, fields: [body.n]}]
    script: "function processRow(n, row, c) { const again = c.state.get(); c.state.set(row.body.text); return {n: again ? -1 : row.body.n} }"`},
		{"join", accountLimit, `
  early: {type: jq, inputs: [in], query: '.body | select(.n < 800)'}
  late: {type: jq, inputs: [in], query: '.body | select(.n >= 800)'}
  keep: {type: jq, inputs: [early, late], join: {key: .n % 800}, query: '{n: (.early.n, .late.n)}'}`},
		{"dead letters", serverLimit, `
  keep: {type: jq, inputs: [in], query: 'error("no")'}`},
	} {
		for _, limit := range scale([]string{c.limit}, []string{accountLimit, serverLimit}) {
			t.Run(c.name+"/"+limit, func(t *testing.T) {
				t.Parallel()
				f, makeRoom := nearlyFull(t, limit)
				f.write("in.jsonl", noisyLines(total))
				f.write("t.yaml", `name: t
spouts: {in: {type: file, path: in.jsonl, max_pending: 50}}
bolts:
  seen: {type: file, inputs: [in], path: seen.txt, value: "{{ .body.n }}"}
  out: {type: file, inputs: [keep], path: out.txt, value: "{{ .n }}"}`+c.bolts)
				for range 2 {
					gale := f.start("run", "t.yaml")
					gale.logged("INFO running")
					f.awaitFull("keep")
					gale.terminate()
				}
				if seen := len(f.lines("seen.txt")); seen > total*3/4 {
					t.Fatalf("it has taken %d messages, which the store has no room for", seen)
				}
				gale := f.start("run", "t.yaml")
				gale.logged("INFO running")
				f.awaitFull("keep")
				makeRoom()
				if c.name == "dead letters" {
					gale.wait(3)
					gale.logged("left 1,?600 dead letters")
				} else {
					gale.wait(0)
					wantOnce(t, "the output", numbered("%d", total), f.lines("out.txt"))
				}
				wantOnce(t, "the other branch", numbered("%d", total), f.lines("seen.txt"))
			})
		}
	}
}

// The sink is down, and what it holds is more than the reserve can take.
func TestStopWithMoreToParkThanTheStoreTakes(t *testing.T) {
	const total = 1600
	for _, mode := range scale([]string{"run", "fleet"}, []string{"run", "fleet", "pipe"}) {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f, makeRoom := nearlyFull(t, accountLimit)
			drain := scale(2*time.Second, 10*time.Second)
			f.setenv("GALE_DRAIN", drain.String())
			api := newEndpoint(f.site)
			api.down.Store(true)
			input := strings.Join(numbered(`{"n":%d,"text":"`+fullPadding+`"}`, total), "\n")
			if path := filepath.Join(f.dir, "in.jsonl"); mode == "pipe" {
				check(t, syscall.Mkfifo(path, 0o600))
				go func() { _ = os.WriteFile(path, []byte(input), 0o600) }() // the status tells whether it was read
			} else {
				f.write("in.jsonl", input)
			}
			f.write("t.yaml", `name: t
integrations: {api: {type: http, url: "${API_URL}"}}
spouts: {in: {type: file, path: in.jsonl, max_pending: 2000}}
bolts:
  out: {type: http, integration: api, parallelism: 2, inputs: [{from: in, grouping: global}], method: POST, query: {body: "{{ .body.n }}"}}
`)
			var stopped *process
			if mode != "fleet" {
				stopped = f.start("run", "t.yaml")
				stopped.logged("INFO running")
			} else { // the worker that leaves is not the one that cannot park
				f.join("a", "b")
				f.run(0, "submit", "t.yaml")
				tasks := f.awaitTasksOn("t", "a", "b").Tasks
				holder := tasks[slices.IndexFunc(tasks, func(t inspect.Task) bool { return t.Component == "out" })].Worker
				stopped = f.workers[map[string]string{"a": "b", "b": "a"}[holder]]
			}
			f.awaitStatus("t", "holds all messages", func(t inspect.Topology) bool {
				return len(t.Components) == 2 && t.Components[1].Held+t.Components[1].Queued == total
			})
			if mode == "pipe" { // which cannot give its lines again
				stopped.signal(syscall.SIGTERM)
				stopped.wait(1)
				return
			}
			began := time.Now()
			stopped.terminate()
			t.Logf("with --drain %v, it stopped in %v", drain, time.Since(began).Round(100*time.Millisecond))
			if strings.Contains(stopped.stderr.String(), "ran out of time") {
				t.Error("it waited until its time ran out")
			}

			makeRoom()
			api.down.Store(false)
			if mode == "run" {
				stopped.logged("no room to park")
				f.run(0, "run", "t.yaml")
			}
			await.Until(t, "all have arrived", func() bool { bodies, _ := api.got(); return distinct(bodies) == total })
			bodies, _ := api.got()
			t.Logf("it repeated %d", tally(t, "the endpoint", numbered("%d", total), bodies))
		})
	}
}
