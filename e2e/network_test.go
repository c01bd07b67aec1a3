//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func (f *fleet) awaitFinding(name, pattern string) {
	f.t.Helper()
	re := regexp.MustCompile(pattern)
	f.awaitStatus(name, "has the finding "+pattern, func(t inspect.Topology) bool {
		return slices.ContainsFunc(t.Findings, func(f health.Finding) bool { return re.MatchString(f.Text) })
	})
}

// longestPause returns the longest time since start in which nothing arrived.
func (l *ledger) longestPause(start time.Time) (longest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.arrivals {
		if a.at.After(start) {
			longest, start = max(longest, a.at.Sub(start)), a.at
		}
	}
	return longest.Round(100 * time.Millisecond)
}

// tableLeader returns the node that leads the stream of the leases.
func (c *cluster) tableLeader() (node int) {
	t := c.site.t
	nc, err := nats.Connect(c.peers(), nats.Token(clusterToken), nats.Timeout(await.Patience))
	check(t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	check(t, err)
	await.Until(t, "the table has a leader", func() bool {
		node = -1
		for info := range js.ListStreams(t.Context(), jetstream.WithStreamListSubject("gale.default.table.>")).Info() {
			node = slices.Index(c.addresses, info.Cluster.Leader)
		}
		return node >= 0
	})
	return node
}

// Each topology needs links, calls and the store for every message. A server that leads the
// table is the harder case, since it goes on answering reads for a while.
func TestTopologiesFlowWhileAServerIsCutFromItsPeers(t *testing.T) {
	t.Parallel()
	for _, role := range scale([]string{"leader"}, []string{"leader", "follower"}) {
		t.Run(role, func(t *testing.T) {
			s := newSite(t)
			c := newCluster(s)
			f := &fleet{site: s, workers: map[string]*process{}, args: map[string][]string{}}
			f.join("a", "b", "c")
			const window = 20
			ledgers := make([]*ledger, 4)
			for i := range ledgers {
				ledgers[i] = newLedger(s)
				ledgers[i].delay.Store(int64(time.Second)) // so that the load lasts until the cut
				f.write(fmt.Sprint(i, ".jsonl"), strings.Join(ledgers[i].next(scale(200, 600)), "\n"))
				f.submit(fmt.Sprintf(`name: t%d
integrations: {ledger: {type: http, url: %q}}
spouts: {in: {type: file, path: %[1]d.jsonl, max_pending: %[3]d}}
bolts:
  echo: {type: jq, parallelism: 2, query: .}
  count:
    type: script
    parallelism: 2
    inputs: [{from: in, fields: [body.k]}]
    script: |
      function processRow(n, row, c) {
        const r = bolt.withName("echo").withParameter("k", row.body.k).mono()
        if (!r.ok) throw r.error
        const nth = c.state.get() ?? 0
        c.state.set(nth + 1)
        return {n: nth * %[4]d + row.body.k}
      }
  out: {type: http, integration: ledger, parallelism: 2, concurrency: 1, inputs: [count], method: POST, query: {n: "{{ .n }}"}}
`, i, ledgers[i].url, window, ledgerKeys))
			}
			for _, l := range ledgers {
				l.awaitMore(1)
			}
			victim := c.tableLeader()
			if role == "follower" {
				victim = (victim + 1) % 3
			}
			// This worker and this command know of the other servers only from the victim.
			f.join("d --nats " + c.addresses[victim])
			watching := f.start("status", "t0", "--watch", "--nats", c.addresses[victim])
			await.Until(t, "status shows something", func() bool { return strings.Contains(watching.stdout.String(), "t0 is") })

			cut := time.Now()
			mend := sync.OnceFunc(c.partition(victim))
			defer mend()
			for _, l := range ledgers {
				l.delay.Store(0)
			}
			for i, l := range ledgers {
				l.awaitAll()
				_, repeats := l.counts()
				t.Logf("t%d paused for %v, and repeated %d", i, l.longestPause(cut), repeats)
			}
			t.Logf("all had arrived %v after the cut", time.Since(cut).Round(100*time.Millisecond))

			moved := "worker d has moved from NATS server " + c.addresses[victim]
			await.Until(t, "status has moved, and tells of the worker's move", func() bool { return strings.Contains(watching.stdout.String(), moved) })
			f.awaitFinding("t0", "NATS server "+c.addresses[victim]+" is away")
			f.workers["d"].awaitPage("/metrics", `(?ms)^gale_nats_moves_total [1-9].*^gale_nats_servers\{state="away"\} 1`)
		})
	}
}

// One value takes longer to cross the link than a request may go unanswered.
func TestStateIsStoredAndLoadedOverASlowLink(t *testing.T) {
	t.Parallel()
	const valueSize = 466_000
	keys, rate := scale(2, 18), scale[int64](160_000, 250_000)
	f := &fleet{site: newSite(t), workers: map[string]*process{}, args: map[string][]string{}}
	address, listen := fmt.Sprint("127.0.0.1:", testservice.Port(t)), fmt.Sprint("127.0.0.1:", testservice.Port(t))
	f.start("server", "--listen", address).logged("serving NATS")
	f.setenv("GALE_NATS", address)
	link, l := newChaosProxy(t, address, nil), newLedger(f.site)
	link.rate.Store(rate)
	f.join("a --nats " + link.addr)
	f.submit(fmt.Sprintf(`name: t
integrations: {ledger: {type: http, url: "${LEDGER_URL}"}}
spouts: {in: {type: http, listen: %q}}
bolts:
  keep:
    type: script
    inputs: [{from: in, fields: [body.k]}]
    script: |
      // Text that compresses would cross the link at once.
      const noise = size => Array.from({length: size / 5}, () => Math.random().toString(36).slice(2)).join("").slice(0, size)
      function processRow(n, row, c) {
        const had = c.state.get()?.length ?? 0
        if (!had) c.state.set(noise(%d))
        return {n: row.body.k + had / %[2]d * %d}
      }
  out: {type: http, integration: ledger, inputs: [keep], method: POST, query: {n: "{{ .n }}"}}
`, listen, valueSize, keys))
	eachKey := func(what string) {
		began := time.Now()
		l.next(keys)
		await.Until(t, "it takes the requests", func() bool { return post("http://"+listen, numbered(`{"k":%d}`, keys)) == nil })
		l.awaitAll()
		t.Logf("%d bytes were %s in %v", keys*valueSize, what, time.Since(began).Round(100*time.Millisecond))
	}
	eachKey("stored")
	f.awaitFinding("t", "worker a has a slow link to NATS")
	f.workers["a"].awaitPage("/metrics", `(?m)^gale_nats_round_trip_seconds [1-9]`)
	f.workers["a"].terminate()
	f.setenv("GALE_CACHE", t.TempDir())
	f.join("a")
	eachKey("loaded")
	if _, repeats := l.counts(); repeats > 0 {
		t.Errorf("%d messages were repeated, or found no state", repeats)
	}
}
