//go:build unix

package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func wantMatch(t *testing.T, pattern, text string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no match for %s in:\n%s", pattern, text)
	}
}

func TestNotifyOnAFleetKeepsToItsLabels(t *testing.T) {
	n := newNotify(t)
	n.startGateway()
	f := newFleet(n.site, true)
	f.join("general", "mailer --label role=email")
	f.fails(`"sms" cannot be placed: no worker has the labels role=sms`, "submit", "notify.yaml", "--wait", "6s")
	wantMatch(t, `(?s)notify is waiting.*"sms" cannot be placed`, f.run(0, "status", "notify"))
	f.join("texter --label role=sms")
	wantMatch(t, `no change\nnotify revision 1 is running on 3 workers`, f.run(0, "submit", "notify.yaml"))

	n.publish(scale(1000, 10_000))
	n.awaitMail(len(n.emails))
	n.rabbit.AwaitCounts(t, notifyQueue, 0, 0)
	status := f.status("notify")
	if got := fmt.Sprint(workersOf(status, "email"), workersOf(status, "sms")); got != "[mailer] [texter]" {
		t.Errorf("email and sms are on %s", got)
	}
	f.workers["mailer"].awaitPage("/metrics", fmt.Sprintf(`acked_total\{component="email".* %d\n`, len(n.emails)))
	f.workers["texter"].awaitPage("/metrics", fmt.Sprintf(`acked_total\{component="sms".* %d\n`, len(n.texts)))

	// Without its only worker the SMS wait, and the email goes on.
	f.workers["texter"].terminate()
	n.publish(200)
	n.awaitMail(len(n.emails))
	wantMatch(t, `(?s)sms +- .*unplaced.*role=sms.*oldest pending tuple .* "sms"`, f.run(0, "status", "notify"))
	f.join("texter")
	n.finishWithoutRepeats(f.workers["general"])
}

func TestHandoversUnderLoadRepeatNothingAndKeepOrder(t *testing.T) {
	for _, source := range []string{"rabbitmq", "file"} {
		t.Run(source, func(t *testing.T) {
			f := newFleet(newSite(t), true)
			l := newLedger(f.site)
			spout := f.load(l, source, 18_000)
			f.join("a", "b", "c")
			f.submit(pipeline(spout, paced))
			for _, step := range []struct {
				what string
				do   func()
			}{
				{"SIGTERM of the leader", func() { leader := f.leader(); f.workers[leader].terminate(); f.join(leader) }},
				{"SIGTERM of the spout's worker", func() {
					name := workersOf(f.awaitTasksOn("t", "a", "b", "c"), "in")[0]
					f.workers[name].terminate()
					f.join(name)
				}},
				{"a worker joining", func() { f.join("d"); f.awaitTasksOn("t", "a", "b", "c", "d") }},
				{"scale", func() { f.run(0, "scale", "t", "step=5", "out=2") }},
				{"an update", func() { f.submit(pipeline(spout, paced+", timeout: 50s")) }},
				{"a rollback", func() { f.run(0, "rollback", "t") }},
				{"pause and resume", func() {
					f.run(0, "pause", "t")
					f.awaitStatus("t", "has run dry", func(t inspect.Topology) bool { return t.State == "paused" && t.Oldest == nil })
					before, _ := l.counts()
					if f.status("t"); before == l.sent {
						t.Error("a paused topology read everything")
					} else if after, _ := l.counts(); after != before {
						t.Errorf("%d messages arrived during the pause", after-before)
					}
					f.run(0, "resume", "t")
				}},
				{"kill and submit", func() { f.run(0, "kill", "t"); f.run(0, "submit", "t.yaml") }},
			} {
				l.during(step.what, 100, step.do)
			}
			f.submit(pipeline(spout, ""))
			l.wantOnceAndInOrder()
			wantMatch(t, `(?s)2 .*scale step=5 out=2.*4 .*rollback to 2.*6 .*current`, f.run(0, "history", "t"))
		})
	}
}

func TestUpdateThatCannotStartLeavesTheOldRevisionRunning(t *testing.T) {
	f := newFleet(newSite(t), true)
	l := newLedger(f.site)
	good := pipeline(f.load(l, "file", 6000), paced)
	f.join("a", "b")
	f.submit(good)
	starts := f.starts()
	wantMatch(t, "^no change\nt revision 1 ", f.submit("# a comment\n"+good))

	f.write("t.yaml", strings.Replace(good, "LEDGER_URL", "NOT_SET", 1))
	wantMatch(t, `^~ integration ledger: url: "\$\{LEDGER_URL\}" -> "\$\{NOT_SET\}"\n$`, f.run(0, "submit", "t.yaml", "--dry-run"))
	f.fails(`revision 2 cannot start, so revision 1 keeps running:\n"out" .*NOT_SET`, "submit", "t.yaml")
	f.write("t.yaml", good+"  log: {type: log, inputs: [in], placement: {disk: ssd}}\n")
	f.fails(`no worker has the labels disk=ssd`, "submit", "t.yaml")
	if f.starts() != starts {
		t.Error("the running revision was stopped for one that a check could refuse")
	}
	f.write("t.yaml", good+"  copy: {type: file, inputs: [in], path: in.jsonl/copy}\n")
	f.fails(`revision 4 cannot start.*\n.*bolt "copy".*not a directory`, "submit", "t.yaml")

	l.awaitMore(100)
	wantMatch(t, `(?s)1 .*current.*2 .*rejected.*3 .*rejected.*4 .*rejected`, f.run(0, "history", "t"))
	f.fails("already running in the fleet", "run", "t.yaml")
	f.submit(pipeline(fileSpout, ""))
	l.wantOnceAndInOrder()
	f.awaitStatus("t", "has finished", func(t inspect.Topology) bool { return t.State == "finished" })
}

func TestNewStepAndParallelismAtOnceKeepOrder(t *testing.T) {
	f := newFleet(newSite(t), true)
	l := newLedger(f.site)
	spout := f.load(l, "file", 2000)
	f.join("a", "b")
	f.submit(pipeline(spout, "rate_limit: 100"))
	l.awaitMore(50)
	f.submit(strings.NewReplacer("from: step", "from: more", "integration: ledger, parallelism: 3", "integration: ledger, parallelism: 2").Replace(pipeline(spout, "")) +
		"  more: {type: jq, inputs: [step], query: .}\n")
	l.wantOnceAndInOrder()
}

func TestParkedTuplesKeepATopologyFromFinishing(t *testing.T) {
	f := newFleet(newSite(t), true)
	api := newEndpoint(f.site)
	api.down.Store(true)
	sent := numbered(`{"n":%d}`, 100)
	f.write("in.jsonl", strings.Join(sent, "\n"))
	f.join("a --drain 1s")
	f.submit(fileTopology)
	f.awaitLines("out.txt", len(sent))
	f.run(0, "scale", "t", "api=2")
	if state := f.awaitStatus("t", "holds them again", func(t inspect.Topology) bool { return len(t.Problems) > 0 }).State; state != "running" {
		t.Errorf("it is %s", state)
	}
	f.run(0, "kill", "t")
	api.down.Store(false)
	f.run(0, "submit", "t.yaml")
	f.awaitStatus("t", "has finished", func(t inspect.Topology) bool { return t.State == "finished" })
	bodies, _ := api.got()
	wantOnce(t, "the endpoint", sent, bodies)
}

func TestWorkerThatCannotOpenAComponentIsPassedOver(t *testing.T) {
	f := newFleet(newSite(t), true)
	f.write("in.jsonl", "1\n2\n")
	f.setenv("OUT", "in.jsonl") // no folder
	f.join("bad")
	f.setenv("OUT", ".")
	f.join("good")
	f.submit(`{name: t, spouts: {in: {type: file, path: in.jsonl}}, bolts: {out: {type: file, parallelism: 2, inputs: [in], path: "${OUT}/out.txt"}}}`)
	f.run(0, "scale", "t", "out=3")
	if on := workersOf(f.status("t"), "out"); !slices.Equal(on, []string{"good"}) {
		t.Errorf("out is on %v", on)
	}
}

func TestCorrectedURLDeliversTheHeldTuples(t *testing.T) {
	f := newFleet(newSite(t), true)
	l := newLedger(f.site)
	good := pipeline(f.load(l, "file", 1000), "")
	f.join("a", "b", "c")
	f.submit(strings.Replace(good, "${LEDGER_URL}", fmt.Sprint("http://127.0.0.1:", testservice.Port(t)), 1))
	stuck := f.awaitStatus("t", "is stuck", func(t inspect.Topology) bool {
		return len(t.Problems) > 0 && t.Components[0].Pending == ledgerPending && t.Oldest != nil && t.Oldest.Component == "out"
	})
	wantMatch(t, `"out" on . is waiting: .*refused`, stuck.Problems[0])
	f.submit(good)
	l.wantOnceAndInOrder()
}

func TestBacklogThroughASlowBoltIsNotReplayed(t *testing.T) {
	f := newFleet(newSite(t), false)
	l := newLedger(f.site)
	l.delay.Store(int64(scale(time.Second, 20*time.Second))) // each key's 8 messages take longer than a lease, or minutes
	spout := f.load(l, "rabbitmq", 8*ledgerKeys)
	f.join("a", "b")
	f.submit(pipeline(spout, ""))
	for range 8 {
		l.awaitMore(ledgerKeys)
	}
	l.wantOnceAndInOrder()
}

func TestBlockedTopologyHoldsUpNoOther(t *testing.T) {
	f := newFleet(newSite(t), false)
	l := newLedger(f.site)
	spout := f.load(l, "file", 3000)
	silent, err := net.Listen("tcp", "127.0.0.1:0") // it never answers
	check(t, err)
	defer silent.Close()
	f.write("big.jsonl", strings.Repeat(`"`+strings.Repeat("x", 500)+"\"\n", 50_000))
	f.write("blocked.yaml", `name: blocked
integrations: {api: {type: http, url: "http://`+silent.Addr().String()+`"}}
spouts: {in: {type: file, path: big.jsonl, max_pending: 100000, placement: {at: a}}}
bolts: {out: {type: http, integration: api, inputs: [in], placement: {at: b}, timeout: 1h}}
`)
	f.join("a --label at=a", "b --label at=b")
	f.run(0, "submit", "blocked.yaml")
	f.awaitStatus("blocked", "has filled its queue and its link", func(t inspect.Topology) bool {
		return t.Components[1].Queued >= 4000 && t.Components[0].EmittedRate == 0
	})
	f.submit(pipeline(spout, ""))
	l.wantOnceAndInOrder()
	if pending := f.status("blocked").Components[0].Pending; pending > 20_000 || f.starts() != 4 {
		t.Errorf("the blocked spout has taken %d messages; tasks were started %d times", pending, f.starts())
	}
}

func TestLargeTuplesCrossWorkersAndLocalOnesDoNot(t *testing.T) {
	f := newFleet(newSite(t), true)
	lines := append(numbered(`{"n":%d}`, 500), `{"large":"`+strings.Repeat("é0123456", (16<<20)/9-10)+`"}`, `not JSON`)
	f.write("in.jsonl", strings.Join(lines, "\n"))
	f.join("a --label at=a", "b --label at=b")
	topology := `name: t
spouts: {in: {type: file, path: in.jsonl, placement: {at: a}}}
bolts:
  near: {type: filter, parallelism: 2, inputs: [{from: in, grouping: local_or_shuffle}], routes: [{stream: all}]}
  out: {type: file, inputs: [near.all], placement: {at: b}, path: out.txt, value: "{{ .body }}", format: text}
`
	f.submit(topology)
	status := f.awaitStatus("t", "has finished", func(t inspect.Topology) bool { return t.State == "finished" })
	if !slices.Equal(f.lines("out.txt"), lines[:501]) || len(workersOf(status, "near")) != 2 {
		t.Errorf("%d lines arrived, not as they were; near is on %v", len(f.lines("out.txt")), workersOf(status, "near"))
	}
	f.workers["b"].awaitPage("/metrics", `acked_total\{component="near".* 0\n`)

	f.submit(strings.Replace(topology, "path: in.jsonl", "path: in.jsonl, format: text", 1))
	f.run(0, "dead", "replay", "t")
	if got := f.lines("out.txt"); len(got) != 502 || got[501] != "not JSON" {
		t.Errorf("after the replay there are %d lines", len(got))
	}
}

func TestTasksGoOnlyToWorkersThatHaveTheirType(t *testing.T) {
	n := newNotify(t)
	n.startGateway()
	f := newFleet(n.site, true)
	f.join("plain --label role=email", "texter --label role=sms")
	f.binary = filepath.Join(f.dir, "notify")
	check(t, build("../examples/gobolt", f.binary))
	f.fails(`"route" cannot be placed: worker plain: this program has no bolt type "route"`, "submit", "--wait", "6s")
	f.join("custom")
	f.run(0, "submit")
	n.publish(200)
	if on := workersOf(f.status("notify"), "route"); !slices.Equal(on, []string{"custom"}) {
		t.Errorf("route is on %v", on)
	}
	n.finishWithoutRepeats(f.workers["custom"])
}

func TestHTTPSpoutListensWhereverItMay(t *testing.T) {
	f := newFleet(newSite(t), false)
	l := newLedger(f.site)
	shared, apart := fmt.Sprint("127.0.0.1:", testservice.Port(t)), fmt.Sprint("127.0.0.1:", testservice.Port(t))
	f.setenv("ADDRESS", shared)
	f.join("a --label web=yes", "b --label web=yes", "elsewhere")
	f.setenv("ADDRESS", apart) // as on another host
	f.join("c --label web=yes")
	f.submit(pipeline(`type: http, listen: "${ADDRESS}", placement: {web: "yes"}`, ""))
	listeners := func(listening, standingBy int) {
		f.awaitStatus("t", "has its listeners", func(t inspect.Topology) bool {
			return t.State == "running" && t.Components[0].Listening == listening && t.Components[0].StandingBy == standingBy
		})
	}
	listeners(2, 1)
	for _, address := range []string{shared, apart} {
		check(t, post("http://"+address, l.next(100)))
	}
	f.run(0, "scale", "t", "step=2")
	check(t, post("http://"+shared, l.next(100)))
	l.wantOnceAndInOrder()

	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer stranger.Close()
	f.write("taken.yaml", pipeline(`type: http, listen: "`+stranger.Addr().String()+`"`, ""))
	f.fails("address is taken\nrevision 2 runs again", "submit", "taken.yaml")
	listeners(2, 1)

	holder := "a"
	if log := f.workers["a"].stderr.String(); strings.LastIndex(log, "INFO listening") < strings.LastIndex(log, "INFO standing by") {
		holder = "b"
	}
	f.workers[holder].kill()
	more := l.next(100)
	await.Until(t, "the other worker has the port", func() bool { return post("http://"+shared, more) == nil })
	l.awaitAll()
	listeners(2, 0)
}
