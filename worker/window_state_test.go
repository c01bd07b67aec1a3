package worker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/bolt/window"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

func TestSlidingWindowsAgreeWithTheirModel(t *testing.T) {
	const size, slide = 400 * time.Second, 20 * time.Second
	trials(t, func(t *testing.T, tr *trial) {
		tr.anyPartition = true
		tr.play(t, subjectOf[window.Config](t, `"key":".k % 4","size":"400s","slide":"20s","idle":"24h",`+
			`"aggregate":{"n":{"sum":".n"},"keys":{"distinct":".n % 97"},"top":{"top":".n","n":1}}`), func() int { return 0 }, topology.DefaultStream)
		want, got := byKey{}, byKey{}
		for start := yesterday.Add(-size); start.Before(yesterday.Add(time.Hour)); start = start.Add(slide) {
			for key := range 4 {
				sum, top, seen := 0, 0, map[int]bool{}
				for _, e := range tr.events {
					if e.key%4 == key && !e.at.Before(start) && e.at.Before(start.Add(size)) {
						sum, top, seen[e.n%97] = sum+e.n, e.n, true
					}
				}
				if len(seen) > 0 {
					want.add(key, "%s %d %d [%d]", start.Format(time.RFC3339), sum, len(seen), top)
				}
			}
		}
		for _, d := range tr.out.all() {
			key, _ := d.Get("key").Int()
			got.add(int(key), "%s %s %s %s", d.Get("start").Plain(), d.Get("n"), d.Get("keys"), d.Get("top"))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the model (-) and the bolt (+) differ:\n%s", diff)
		}
	})
}

func TestRunningTotalsAgreeWithTheirModel(t *testing.T) {
	trials(t, func(t *testing.T, tr *trial) {
		tr.play(t, subjectOf[window.Config](t, `"key":".k","emit":"each","aggregate":{"k":{"first":".k"},"n":{"count":"."}}`),
			func() int { return len(tr.events) }, topology.DefaultStream)
		want := byKey{}
		for _, e := range tr.events {
			want.add(e.key, "default %d false", len(want[e.key])+1)
		}
		tr.want(t, want, "n", "final")
	})
}

func TestRunningRowsComeByTheClockAndAtTheEndAndTotalsOutlastTheRun(t *testing.T) {
	clock, source, out := clockwork.NewFakeClockAt(today), newPartitions(1), &sink{}
	source.endless = true
	b, _ := source.topology()
	b.SetBolt("w", windowOf(t, `"emit":"10s",`+countN)).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("w")
	r := newRig(t, worker.Options{Clock: clock})
	stop := r.start(b)
	source.addNumbered(0, 3, 1)
	source.awaitCommitted(t, 0)
	clock.Advance(10 * time.Second)
	out.await(t, 1)
	stop()

	source.endless = false
	for n := 3; n < 7; n += 2 {
		source.addNumbered(n, n+2, 1)
		r.run(b)
	}
	out.wantColumn(t, "n", "3 5 7")
}

// The values that came first are in parts that no later tuple sets.
func TestTheTTLOfRunningTotalsAppliesToAKeyAsAWhole(t *testing.T) {
	const values = 300
	clock, source, out := clockwork.NewFakeClockAt(today), newPartitions(1), &sink{}
	source.endless = true
	b, _ := source.topology()
	b.SetBolt("w", windowOf(t, `"emit":"each","aggregate":{"n":{"distinct":".n"}}`)).State(time.Hour).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("w")
	r := newRig(t, worker.Options{Clock: clock})
	r.start(b)
	sent := 0
	send := func(n int, thenWait time.Duration) {
		source.addNumbered(0, n, 1)
		sent += n
		out.await(t, sent)
		clock.Advance(thenWait)
		source.awaitReports(t)
	}
	for _, n := range []int{values, 1, 1, 1} {
		send(n, 50*time.Minute)
	}
	send(values, 2*time.Hour)
	r.awaitStatus("w", "has forgotten the key", func(c worker.ComponentStatus) bool { return c.StateKeys == 0 })
	send(1, 0)
	if got := slices.Compact(out.column("n")[values:]); strings.Join(got, " ") != fmt.Sprint(values, " 1") {
		t.Errorf("after the first %d values, the counts were %s", values, got)
	}
}

// The bolt counts a batch in memory and sets the state once. Every tenth tuple fails after that,
// for emitting on a stream that the bolt does not have.
func TestDeferredChangesCountOnlyTheTuplesThatSucceed(t *testing.T) {
	const total = 100
	source, out := newPartitions(1), &sink{}
	source.addNumbered(0, total+1, 1)
	b, _ := source.topology()
	b.SetBolt("count", batchConfig{execute: func(b *topology.Batch) error {
		var last topology.State
		count, _ := b.State(0).Get().Int()
		for i, t := range b.All() {
			last, count = b.State(i), count+1
			last.Defer()
			switch n := number(t); {
			case n == total:
				b.Emit(i, topology.DefaultStream, value.Object(value.Field("n", value.Int(count))))
			case n%10 == 9:
				b.Emit(i, "undeclared", value.Object())
			}
		}
		last.Set(value.Int(count))
		return nil
	}}).State(0).GlobalGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("count")
	newRig(t, worker.Options{}).run(b)
	out.wantColumn(t, "n", "91")
}
