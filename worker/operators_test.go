package worker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/bolt/dedupe"
	"github.com/galestream/gale/bolt/delay"
	"github.com/galestream/gale/bolt/filter"
	"github.com/galestream/gale/bolt/match"
	"github.com/galestream/gale/bolt/script"
	"github.com/galestream/gale/bolt/table"
	"github.com/galestream/gale/bolt/throttle"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/worker"
)

// These tests compare each operator with a naive model of it. The input comes in rounds, between
// which the clock moves. In each round the topology is stopped at a random moment, its source
// forgets what it was told as it would in a crash, and it is started again with other tasks.

const trialRounds, trialKeys = 4, 40

// trialEvent is a message of the kind "a" or "b". It arrives when the clock reads now, and happened at at.
type trialEvent struct {
	n, key  int
	kind    string
	now, at time.Time
}

type trial struct {
	*rig
	rand   *rand.Rand
	clock  *clockwork.FakeClock
	source *partitions
	out    *sink
	events []trialEvent
	// anyPartition spreads a key over the partitions, so that its order is chance.
	anyPartition bool
}

// trials runs a test with a few seeds. With the odd ones, nearly all state is on disk.
func trials(t *testing.T, test func(*testing.T, *trial)) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			clock := clockwork.NewFakeClockAt(today)
			opts := worker.Options{Clock: clock, Log: zap.NewNop(), StateMemory: int64(seed % 2), Cache: t.TempDir()}
			random := rand.New(rand.NewPCG(seed, 18)) //nolint:gosec // seeded on purpose
			test(t, &trial{rig: newRig(t, opts), rand: random, clock: clock, source: newPartitions(3), out: &sink{}})
		})
	}
}

// addRound adds events whose times are up to five seconds out of order.
func (tr *trial) addRound() {
	for range 200 {
		n := len(tr.events)
		e := trialEvent{n: n, key: tr.rand.IntN(trialKeys), kind: []string{"a", "a", "b"}[tr.rand.IntN(3)], now: tr.clock.Now()}
		e.at = yesterday.Add(time.Duration(n-tr.rand.IntN(6)) * time.Second)
		partition := e.key % 3
		if tr.anyPartition {
			partition = tr.rand.IntN(3)
		}
		tr.source.add(partition, e.at.UnixMilli(), `{"n":%d,"k":%d,"kind":%q}`, e.n, e.key, e.kind)
		tr.events = append(tr.events, e)
	}
}

// play gives all rounds to the bolt "subject", and then ends the input. In each round, it waits
// until the sink has as many rows as settled says.
func (tr *trial) play(t *testing.T, subject func(*topology.Builder) *topology.BoltDeclarer, settled func() int, streams ...string) {
	build := func() *topology.Builder {
		b, in := tr.source.topology()
		in.MaxPending(50)
		b.SetBolt("kinds", filter.Config{Routes: []filter.Route{{Stream: "a", When: expr.JQ(`.kind == "a"`)}, {Stream: "b"}}}).ShuffleGrouping("in")
		subject(b).Parallelism(1+tr.rand.IntN(4)).FieldsGrouping("kinds", byK, "a", "b")
		b.SetBolt("out", tr.out.config()).ShuffleGrouping("subject", streams...)
		return b
	}
	tr.source.endless = true
	for range trialRounds {
		tr.addRound()
		tr.source.forgetful = true
		stop, some := tr.start(build()), tr.rand.Int64N(200)
		tr.awaitStatus("subject", "has had some", func(c worker.ComponentStatus) bool { return c.Acked >= some })
		stop()
		tr.source.forgetful = false
		stop = tr.start(build())
		for p := range tr.source.logs {
			tr.source.awaitCommitted(t, p)
		}
		tr.out.await(t, settled())
		stop()
		tr.clock.Advance(time.Duration(20+tr.rand.IntN(30)) * time.Second)
	}
	tr.clock.Advance(time.Hour)
	tr.source.endless = false
	tr.run(build())
	if dead := tr.dead(); len(dead) > 0 {
		t.Errorf("%d dead letters, the first for this reason: %s", len(dead), dead[0].Reason)
	}
}

// byKey has what a key gave, in order.
type byKey map[int][]string

func (rows byKey) add(key int, format string, args ...any) {
	rows[key] = append(rows[key], fmt.Sprintf(format, args...))
}

func (rows byKey) count() (n int) {
	for _, ofKey := range rows {
		n += len(ofKey)
	}
	return n
}

// want compares the sink's tuples with the model's. Each is its stream and some of its fields.
func (tr *trial) want(t *testing.T, want byKey, fields ...string) {
	t.Helper()
	got := byKey{}
	for _, d := range tr.out.all() {
		key, _ := d.Get("k").Int()
		row := d.Parent.Stream
		for _, name := range fields {
			row += " " + d.Get(name).JSON()
		}
		got.add(int(key), "%s", row)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		t.Errorf("the model (-) and the bolt (+) differ:\n%s", diff)
	}
}

func subjectOf[C topology.BoltConfig](t *testing.T, settings string) func(*topology.Builder) *topology.BoltDeclarer {
	return func(b *topology.Builder) *topology.BoltDeclarer {
		return b.SetBolt("subject", topologytest.Config[C](t, "{"+settings+"}"))
	}
}

// limited is the model of a bolt that passes a tuple if fewer than limit of its key have passed within per.
func (tr *trial) limited(limit int, per time.Duration, otherwise string) byKey {
	rows, passed := byKey{}, map[int][]time.Time{}
	for _, e := range tr.events {
		passed[e.key] = slices.DeleteFunc(passed[e.key], func(at time.Time) bool { return e.now.Sub(at) >= per })
		if len(passed[e.key]) < limit {
			passed[e.key] = append(passed[e.key], e.now)
			rows.add(e.key, "default %d", e.n)
		} else {
			rows.add(e.key, "%s %d", otherwise, e.n)
		}
	}
	return rows
}

func TestDedupeAgreesWithItsModel(t *testing.T) {
	trials(t, func(t *testing.T, tr *trial) {
		tr.play(t, subjectOf[dedupe.Config](t, `"within":"1m"`), func() int { return len(tr.events) }, topology.DefaultStream, dedupe.DuplicateStream)
		tr.want(t, tr.limited(1, time.Minute, dedupe.DuplicateStream), "n")
	})
}

func TestThrottleAgreesWithItsModel(t *testing.T) {
	trials(t, func(t *testing.T, tr *trial) {
		tr.play(t, subjectOf[throttle.Config](t, `"key":".k","limit":7,"per":"1m"`), func() int { return len(tr.events) }, topology.DefaultStream, throttle.SuppressedStream)
		tr.want(t, tr.limited(7, time.Minute, throttle.SuppressedStream), "n")
	})
}

func TestTableAgreesWithItsModel(t *testing.T) {
	trials(t, func(t *testing.T, tr *trial) {
		model := func() byKey {
			rows, latest := byKey{}, map[int]string{}
			for _, e := range tr.events {
				switch {
				case e.kind == "b" && e.n%4 == 0:
					delete(latest, e.key)
				case e.kind == "b":
					latest[e.key] = fmt.Sprint(e.n)
				case latest[e.key] == "":
					rows.add(e.key, "default %d null", e.n)
				default:
					rows.add(e.key, "default %d %s", e.n, latest[e.key])
				}
			}
			return rows
		}
		tr.play(t, subjectOf[table.Config](t, `"rows":"kinds.b","value":".n | select(. % 4 != 0)","into":"row"`), func() int { return model().count() })
		tr.want(t, model(), "n", "row")
	})
}

// No tuple is due while a round is being read, since it would race with a cancellation.
func TestDelayAgreesWithItsModel(t *testing.T) {
	trials(t, func(t *testing.T, tr *trial) {
		model := func(ended bool) byKey {
			rows, waiting := byKey{}, map[int][]int{}
			for _, e := range tr.events {
				if e.kind == "a" {
					waiting[e.key] = append(waiting[e.key], e.n)
					continue
				}
				for _, n := range waiting[e.key] {
					rows.add(e.key, "cancelled %d", n)
				}
				delete(waiting, e.key)
			}
			for key := 0; ended && key < trialKeys; key++ {
				for _, n := range waiting[key] {
					rows.add(key, "default %d", n)
				}
			}
			return rows
		}
		tr.play(t, subjectOf[delay.Config](t, `"for":"10m","cancel":"kinds.b"`), func() int { return model(false).count() }, topology.DefaultStream, delay.CancelledStream)
		tr.want(t, model(true), "n")
	})
}

func TestMatchAgreesWithItsModel(t *testing.T) {
	for name, settings := range map[string]string{"within": `"within":"30s","optional":["kinds.a","kinds.b"]`, "for ever": ``} {
		t.Run(name, func(t *testing.T) {
			trials(t, func(t *testing.T, tr *trial) {
				tr.anyPartition = true
				tr.play(t, subjectOf[match.Config](t, settings), func() int { return 0 })
				var want, got []string
				for _, e := range tr.events {
					alone := true
					for _, other := range tr.events {
						if other.kind != e.kind && other.key == e.key && (settings == "" || other.at.Sub(e.at).Abs() <= 30*time.Second) {
							alone = false
							want = append(want, map[string]string{"a": fmt.Sprint(e.n, " ", other.n), "b": fmt.Sprint(other.n, " ", e.n)}[e.kind])
						}
					}
					if alone && settings != "" {
						want = append(want, map[string]string{"a": fmt.Sprint(e.n, " null"), "b": fmt.Sprint("null ", e.n)}[e.kind])
					}
				}
				for _, d := range tr.out.all() {
					got = append(got, fmt.Sprint(d.Get("a", "n"), " ", d.Get("b", "n")))
				}
				slices.Sort(want)
				if diff := cmp.Diff(slices.Compact(want), slices.Sorted(slices.Values(got))); diff != "" || len(got) < 100 {
					t.Errorf("of %d rows, the model (-) and the bolt (+) differ in these:\n%s", len(got), diff)
				}
			})
		})
	}
}

// The script counts each key's events by the minute of their time, which takes a timer for each minute.
func TestTimersByEventTimeAgreeWithTheirModel(t *testing.T) {
	trials(t, func(t *testing.T, tr *trial) {
		tr.anyPartition = true
		tr.play(t, func(b *topology.Builder) *topology.BoltDeclarer {
			return b.SetBolt("subject", script.Config{}).EventTime(expr.JQ(fmt.Sprint(yesterday.UnixMilli(), " + .n * 1000")), 10*time.Second).Script(`
				function processRow(rowNo, row, context) {
					const counts = context.state.get() ?? {}, minute = context.time.slice(11, 16)
					counts[minute] = (counts[minute] ?? 0) + 1
					context.state.set(counts)
					context.timers.set(minute, Date.parse(context.time.slice(0, 16) + ":00Z") + 60000)
					return null
				}
				function onTimer(minute, context) {
					const {[minute]: n, ...rest} = context.state.get()
					context.state.set(rest)
					return {k: context.state.key, minute, n}
				}`)
		}, func() int { return 0 })
		want := byKey{}
		for minute, events := range slices.Collect(slices.Chunk(tr.events, 60)) {
			counts := map[int]int{}
			for _, e := range events {
				counts[e.key]++
			}
			for key, n := range counts {
				want.add(key, `default "12:%02d" %d`, minute, n)
			}
		}
		tr.want(t, want, "minute", "n")
	})
}

func TestDelayWithoutAKeyKeepsTheOrderAndTheRunWaitsForIt(t *testing.T) {
	const total = 3000
	clock, out := clockwork.NewFakeClockAt(today), &sink{}
	b, _ := newTopology(&broker{total: total})
	b.SetBolt("later", delay.Config{For: time.Hour}).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("later").ShuffleGrouping("in", topology.EndStream)
	r := newRig(t, worker.Options{Clock: clock})
	stop := r.start(b)
	r.awaitStatus("later", "has all tuples", func(c worker.ComponentStatus) bool { return c.Timers == total })
	if clock.Advance(59 * time.Minute); stop().Finished || len(out.all()) > 0 {
		t.Fatalf("the run did not wait, and has given %d tuples", len(out.all()))
	}
	r.start(b)
	await.Until(t, "all tuples are due", func() bool { clock.Advance(time.Second); return len(out.all()) > total })
	for i, d := range out.all() {
		if i < total && number(&d.Tuple) != i || i == total && d.Parent.Stream != topology.EndStream {
			t.Fatalf("tuple %d is %v", i, d.Fields)
		}
	}
}

// Sixty thousand events are in order, and one among them is dated a day later.
func TestAStrayTimeMakesNothingLate(t *testing.T) {
	const total = 60_000
	source, out, start := newPartitions(1), &sink{}, yesterday.AddDate(0, -1, 0)
	source.endless = true
	add := func(from, to int) {
		for n := from; n < to; n++ {
			source.add(0, start.UnixMilli()+int64(n)*10, `{"k":%d}`, n%5)
		}
	}
	add(0, 18_000)
	source.add(0, start.AddDate(0, 0, 1).UnixMilli(), `{"k":"stray"}`)
	b, _ := source.topology()
	b.SetBolt("w", windowOf(t, `"key":".k","size":"1m",`+countN)).Parallelism(3).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("w")
	r := newRig(t, worker.Options{Clock: clockwork.NewFakeClockAt(today)})
	r.start(b)
	source.awaitCommitted(t, 0)
	source.awaitReports(t)
	add(18_000, total)
	out.await(t, 9*5)

	add(total+360_000, total+360_010) // an hour later, which is a real gap
	out.await(t, 10*5)
	if counts := slices.Compact(out.column("n")); !slices.Equal(counts, []string{"1200"}) || len(r.dead()) > 0 {
		t.Errorf("the counts are %v, and %d tuples were late", counts, len(r.dead()))
	}
}

// Each bolt makes a row of a timer or of an expired value, which has no parent's event to give a key.
func TestARowThatFailedACheckIsReplayedAsItIs(t *testing.T) {
	scripted := func(source string) func(*topology.Builder) *topology.BoltDeclarer {
		return func(b *topology.Builder) *topology.BoltDeclarer {
			return b.SetBolt("subject", script.Config{}).Script(source)
		}
	}
	for name, c := range map[string]struct {
		subject     func(*topology.Builder) *topology.BoltDeclarer
		field, want string
	}{
		"delay": {subjectOf[delay.Config](t, `"for":"1ms"`), "n", "0"},
		"match": {subjectOf[match.Config](t, `"within":"1s","optional":["kinds.b"]`), "b", "null"},
		"onTimer": {scripted(`
			function processRow(rowNo, row, context) { context.timers.set("t", Date.now()); return null }
			function onTimer() { return {n: 7} }`), "n", "7"},
		"processRow": {scripted(`
			function processRow(rowNo, row, context) { context.state.set(context.state.get() + 1); return {n: context.state.get()} }`), "n", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, out := newRig(t, worker.Options{}), &sink{}
			build := func(check string) *topology.Builder {
				b, _ := newTopology(&broker{total: 1})
				b.SetBolt("kinds", filter.Config{Routes: []filter.Route{{Stream: "b", When: expr.JQ(".n > 0")}, {Stream: "a"}}}).ShuffleGrouping("in")
				c.subject(b).Parallelism(3).FieldsGrouping("kinds", byK, "a", "b").Checks(expr.JQ(check))
				b.SetBolt("out", out.config()).ShuffleGrouping("subject")
				return b
			}
			if r.run(build("false")); len(r.dead()) != 1 {
				t.Fatalf("the dead letters are %+v", r.dead())
			}
			if r.replayAll(build("true")); len(r.dead()) > 0 {
				t.Fatalf("the replay failed: %s", r.dead()[0].Reason)
			}
			out.wantColumn(t, c.field, c.want)
		})
	}
}

// The rows of a table may go on for ever, as those of a compacted topic do.
func TestAWindowAfterATableClosesWhenTheOtherInputHasEnded(t *testing.T) {
	out := &sink{}
	b, _ := newTopology(&broker{total: 10})
	b.SetSpout("users", (&broker{total: 1, endless: true}).config())
	addLookup(b, "table", "users", "in")
	b.SetBolt("w", windowOf(t, `"time":".n","size":"1m",`+countN)).ShuffleGrouping("table")
	b.SetBolt("out", out.config()).ShuffleGrouping("w")
	newRig(t, worker.Options{}).start(b)
	out.await(t, 1)
	out.wantColumn(t, "n", "10")
}

func TestAMatchRefusesATimeThatWouldPlayNoPart(t *testing.T) {
	if problems := (match.Config{Time: expr.JQ(".at")}).Check(); len(problems) != 1 || !strings.Contains(problems.Error(), `needs "within"`) {
		t.Errorf("got %v", problems)
	}
}

// The function would get the delay's timers, and the tuples in them would be lost.
func TestADelayRefusesOnTimerInItsScript(t *testing.T) {
	b, _ := newTopology(&broker{})
	b.SetBolt("later", delay.Config{For: time.Hour}).ShuffleGrouping("in").Script(`
		function processRow(rowNo, row) { return row }
		function onTimer() {}`)
	if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), "cannot define onTimer") {
		t.Errorf("got %v", err)
	}
}
