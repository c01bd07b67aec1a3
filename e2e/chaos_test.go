//go:build unix

package e2e

import (
	"cmp"
	"flag"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// docs/faults.md describes the method. `make chaos` sets these. The default seed deals a
// fault for every target, and none that takes long, such as the restart of a broker.
var (
	chaosSeed  = flag.Uint64("chaos.seed", 21530, "decides the faults of TestChaos")
	chaosCount = flag.Int("chaos.faults", 8, "how many faults TestChaos causes")
)

func TestChaos(t *testing.T) {
	c, began := newChaos(t, galeBinary), time.Now()
	var total chaosReport
	rounds, kinds, calm := dealChaos(*chaosSeed, *chaosCount), map[string]int{}, 0
	for i, round := range rounds {
		t.Logf("round %d of %d", i+1, len(rounds))
		r := c.play(round)
		for _, b := range r.breaches[:min(len(r.breaches), 30)] {
			t.Errorf("guarantee %d is broken: %s", b.guarantee, b.text)
		}
		if t.Failed() {
			t.Fatalf("seed %d failed in round %d; dead letters: %.2000s", *chaosSeed, i+1, c.dead("t"))
		}
		for _, f := range round.faults {
			kinds[f.name]++
		}
		if r.crashes+r.lost == 0 {
			calm++
		}
		total.crashes, total.lost, total.repeats = total.crashes+r.crashes, total.lost+r.lost, total.repeats+r.repeats
	}
	if dead := c.dead("t"); len(dead) > 0 {
		t.Errorf("%d dead letters, such as %.2000s", len(dead), dead[0])
	}
	for _, twin := range []string{sinkAddedPlainly, sinkCopy} {
		_, repeats := c.ledger.checkOnce(twin, c.tallyAt(twin))
		t.Logf("without exactly_once, %s has %d repeats", twin, repeats)
		if repeats == 0 && total.crashes >= 10 {
			t.Errorf("%d crashes repeated nothing at %s, so exactly_once was not put to the test", total.crashes, twin)
		}
	}
	t.Logf("gale_receipts has %s rows", c.db.Column(t, "SELECT COUNT(*) FROM gale_receipts")[0])
	if c.onDisk == 0 {
		t.Error("no worker had state on disk")
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		t.Logf("%4d × %s", kinds[name], name)
	}
	records, _, _ := c.ledger.progress(fromKafka, sinkDirect)
	deliveries, _, _ := c.ledger.progress(fromRabbit, sinkDirect)
	t.Logf("seed %d: %d faults in %d rounds and %v; %d messages; %d crashes and %d lost connections caused %d repeats; %d rounds had neither; the largest worker took %d MiB",
		*chaosSeed, *chaosCount, len(rounds), time.Since(began).Round(time.Second), records+deliveries, total.crashes, total.lost, total.repeats, calm, c.peak>>20)
}

func TestChaosCatchesAPlantedEarlyAck(t *testing.T) {
	if scale(true, false) {
		t.Skip("it builds another gale; make chaos and make e2e run it")
	}
	planted := filepath.Join(t.TempDir(), "gale")
	check(t, build("chaosplant", planted))
	crash := chaosFaults[slices.IndexFunc(chaosFaults, func(f chaosFault) bool { return f.name == "kill all workers" })]
	r := newChaos(t, planted).play(chaosRound{[]chaosFault{crash}, false, rand.New(rand.NewPCG(*chaosSeed, 0))})
	for _, b := range r.breaches {
		t.Logf("as it should be, guarantee %d is broken: %s", b.guarantee, b.text)
	}
	if !slices.ContainsFunc(r.breaches, func(b breach) bool { return b.guarantee == nothingLost }) {
		t.Error("the ledger found no loss")
	}
}

// chaosReport is the outcome of a round.
type chaosReport struct {
	breaches               []breach
	crashes, lost, repeats int
}

const leaseRanOut = "the lease ran out and the tasks have gone to others"

// play brings the load up, causes a round's faults, mends them, lets everything settle, and asks the ledger.
func (c *chaos) play(round chaosRound) chaosReport {
	c.upsets = upsets{lost: map[chaosSource]int{}}
	c.harsh = slices.ContainsFunc(round.faults, func(f chaosFault) bool { return !f.gentle })
	c.harmsNATS, c.afterwards = slices.ContainsFunc(round.faults, func(f chaosFault) bool { return f.target == onNATS }), nil
	// Only the workers know whether a fault, or a starved machine, has cost them their tasks.
	// Without a harsh fault, there is no excuse for a drain that fails.
	dropped := func() int {
		if c.harsh {
			return c.logged(leaseRanOut) + c.logged("the sources will repeat what is in flight")
		}
		return c.logged(leaseRanOut)
	}
	before, began := dropped(), time.Now()
	c.load()

	type mending struct {
		target chaosTarget
		mend   func()
	}
	var mendings []mending
	var lasts time.Duration
	for _, f := range round.faults {
		c.pass(time.Duration(round.dice.Int64N(int64(500 * time.Millisecond))))
		c.t.Logf("  %s %s", time.Now().Format("15:04:05.000"), f.name)
		mendings = append(mendings, mending{f.target, f.begin(c, round.dice)})
		lasts = max(lasts, time.Duration(float64(f.lasts)*(0.25+0.75*round.dice.Float64())))
	}
	if round.long {
		lasts = chaosLong
	}
	if c.harsh {
		c.toDB.cut()
	}
	c.pass(lasts)
	slices.SortFunc(mendings, func(a, b mending) int { return cmp.Compare(a.target, b.target) })
	for _, m := range mendings {
		m.mend()
	}
	mended := time.Now()

	u := c.upsets
	for known := -1; known != u.crashes; u.crashes = c.upsets.crashes + dropped() - before {
		known = c.upsets.crashes + dropped() - before
		c.settle()
	}
	if c.afterwards != nil {
		c.afterwards()
	}
	breaches, repeats := c.ledger.close(u)
	c.crashes += u.crashes
	breaches = append(breaches, c.judgeOnce(c.crashes)...)
	c.t.Logf("  mended after %v and settled in %v; crashes: %d; lost connections: %d; repeats: %v",
		mended.Sub(began).Round(100*time.Millisecond), time.Since(mended).Round(100*time.Millisecond), u.crashes, u.lost[fromKafka]+u.lost[fromRabbit], repeats)
	return chaosReport{breaches, u.crashes, u.lost[fromKafka] + u.lost[fromRabbit], repeats[sinkDirect] + repeats[sinkCounted] + repeats[sinkCopy]}
}

// load returns when both sources flow, with slow enough sinks to keep max_pending in flight.
func (c *chaos) load() {
	c.endpoint.pace.Store(int64(100 * time.Millisecond))
	before := map[chaosSource]int{}
	for _, source := range chaosSources {
		_, before[source], _ = c.ledger.progress(source, sinkCounted)
		c.feeding[source] = true
	}
	for _, source := range chaosSources {
		c.until("the load flows", func() bool {
			_, arrived, _ := c.ledger.progress(source, sinkCounted)
			return arrived >= before[source]+2*chaosKeys
		})
	}
}

// settle returns when nothing is in flight, so that what has not arrived never will. Last
// messages of each key sweep the way, since they cannot overtake what is still on it.
func (c *chaos) settle() {
	c.awaitRunning()
	clear(c.feeding)
	c.endpoint.pace.Store(0)
	c.publish(fromRabbit, 1) // a spout that has had few messages still has a second consumer
	c.untilSeen("the queue is at rest", c.queueIsAtRest)
	last := slices.Concat(c.publish(fromKafka, 2), c.publish(fromRabbit, 2))
	c.until("the last messages have arrived", func() bool { return c.ledger.delivered(last) })
	c.untilSeen("the workers are idle", func() bool { running, idle := c.watch(time.Second); return running && idle })
	sent, _, _ := c.ledger.progress(fromKafka, sinkDirect)
	c.untilSeen("all offsets are committed", func() bool { return c.kafka.Committed(c.t, "events", "events") == int64(sent) })
	c.untilSeen("the store is at rest", c.storeIsAtRest)
}
