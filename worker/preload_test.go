package worker_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/admin/orphan"
	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// lookup keeps the last n of each key from the input rows, and adds it to all other tuples as found.
type lookup struct{ rows string }

func (lookup) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "lookup"} }
func (lookup) Streams() []topology.Stream  { return []topology.Stream{anyFields} }

func (l lookup) Keeps() topology.Keeping {
	return topology.Keeping{Preloads: topology.InputRef{Component: l.rows}}
}

func (l lookup) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		if t.Parent.Component == l.rows {
			out.State().Set(t.Get("n"))
		} else {
			out.Emit(topology.DefaultStream, t.Fields.With("found", out.State().Get()))
		}
		return nil
	}), nil
}

func addLookup(b *topology.Builder, ref, rows, other string) *topology.BoltDeclarer {
	return b.SetBolt(ref, lookup{rows}).Parallelism(2).FieldsGrouping(rows, byK).FieldsGrouping(other, byK)
}

const tableRows, tableKeys, lookups = 600, 200, 300

// wantLastRows checks that each tuple has found the last row of its key.
func (s *sink) wantLastRows(t *testing.T) {
	t.Helper()
	s.wantOnce(t, lookups)
	for _, d := range s.all() {
		if found, _ := d.Get("found").Int(); int(found) != tableRows-tableKeys+number(&d.Tuple)%tableKeys {
			t.Fatalf("%v has not found the last row of its key", d.Fields)
		}
	}
}

// The rows are held up on their way, in a parked tuple, a durable input or a state, which has acknowledged them.
func TestTableLetsNothingPassUntilItHasItsRows(t *testing.T) {
	for _, way := range []string{"parked", "durable", "state", "endless"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			rows, clicks := &broker{total: tableRows, keys: tableKeys, endless: way == "endless"}, &broker{total: lookups, keys: tableKeys}
			r, gate, out := newRig(t, worker.Options{}), shutValve(), &sink{}
			b, _ := newTopology(clicks)
			b.SetSpout("users", rows.config())
			from := "users"
			if way == "state" {
				b.SetBolt("count", counter(nil)).State(0).FieldsGrouping("users", byK)
				from = "count"
			}
			slow := b.SetBolt("slow", gate.config()).Retry(quickRetry).FieldsGrouping(from, byK)
			if way == "durable" {
				slow.Durable()
			}
			addLookup(b, "table", "slow", "in")
			b.SetBolt("out", out.config()).ShuffleGrouping("table")
			for range 2 {
				stop := r.start(b)
				r.awaitStatus("slow", "holds rows", func(c worker.ComponentStatus) bool { return c.Unhealthy != "" })
				in := r.Status()[0].Component("in")
				if f := health.Judge([]health.Component{in.Measured()}); len(f) != 1 || f[0].Severity != health.Warning || !strings.Contains(f[0].Text, `"table" has yet to get all that "users"`) {
					t.Errorf("the findings about the spout that waits are %v", f)
				}
				stop()
			}
			if taken, _ := clicks.counts(); taken > 0 {
				t.Fatalf("%d messages were read before the rows", taken)
			}
			gate.shut.Store(false)
			r.start(b)
			out.await(t, lookups)
			out.wantLastRows(t)
		})
	}
}

func TestDurableInputOfATableWaitsInItsSpoutsPlace(t *testing.T) {
	rows, clicks := &broker{total: tableRows, keys: tableKeys}, &broker{total: lookups, keys: tableKeys}
	r, gate, out := newRig(t, worker.Options{}), shutValve(), &sink{}
	b, _ := newTopology(clicks)
	b.SetSpout("users", rows.config())
	b.SetBolt("slow", gate.config()).Retry(quickRetry).FieldsGrouping("users", byK)
	addLookup(b, "table", "slow", "in").Durable()
	b.SetBolt("out", out.config()).ShuffleGrouping("table")
	stop := r.start(b)
	clicks.awaitAcked(t, lookups)
	stop()
	gate.shut.Store(false)
	r.run(b)
	out.wantLastRows(t)
}

func TestTablesInARowAndOnOneSpoutDoNotWaitForEver(t *testing.T) {
	r, out, own := newRig(t, worker.Options{}), &sink{}, &sink{}
	b, _ := newTopology(&broker{total: lookups, keys: tableKeys})
	b.SetSpout("users", (&broker{total: tableRows, keys: tableKeys}).config()).MaxPending(20)
	b.SetBolt("count", counter(nil)).State(0).FieldsGrouping("users", byK)
	addLookup(b, "first", "users", "in")
	addLookup(b, "second", "count", "first")
	addLookup(b, "own", "users", "count")
	b.SetBolt("out", out.config()).ShuffleGrouping("second")
	b.SetBolt("rest", own.config()).ShuffleGrouping("own")
	r.run(b)
	out.wantLastRows(t)
	own.wantOnce(t, tableRows)
}

func TestTablesThatWaitForEachOtherAreRefused(t *testing.T) {
	for name, tie := range map[string]func(*topology.Builder, *topology.SpoutDeclarer){
		"a table": func(b *topology.Builder, _ *topology.SpoutDeclarer) { addLookup(b, "other", "in", "users") },
		"after":   func(_ *topology.Builder, users *topology.SpoutDeclarer) { users.After("in") },
	} {
		b, _ := newTopology(&broker{})
		users := b.SetSpout("users", (&broker{}).config())
		addLookup(b, "table", "users", "in")
		tie(b, users)
		if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), `holds "in" back until it has the rows of "users", which waits for "in" in turn`) {
			t.Errorf("with %s: %v", name, err)
		}
	}
}

func TestResetLeavesNothingOnItsWayToState(t *testing.T) {
	const window = 50
	clicks, gate := &broker{total: window, keys: tableKeys, endless: true}, shutValve()
	r, counted, aside := newRig(t, worker.Options{}), &sink{}, &sink{answer: gate.err}
	b, in := newTopology(clicks)
	in.MaxPending(window)
	b.SetSpout("users", (&broker{total: tableRows, keys: tableKeys}).config()).MaxPending(window)
	addLookup(b, "table", "users", "in").Parallelism(1)
	b.SetBolt("parks", gate.config()).Retry(quickRetry).FieldsGrouping("table", byK)
	b.SetBolt("queues", gate.config()).Retry(quickRetry).FieldsGrouping("in", byK).Durable()
	b.SetBolt("count", counter(nil)).State(0).FieldsGrouping("parks", byK).FieldsGrouping("queues", byK)
	b.SetBolt("out", counted.config()).ShuffleGrouping("count")
	b.SetBolt("aside", aside.config()).Retry(quickRetry).ShuffleGrouping("in").Durable()
	// What the first stop parks uses up the table's window, so that it keeps its next outputs.
	for _, total := range []int{window, window + 10} {
		clicks.total = total
		stop := r.start(b)
		clicks.awaitAcked(t, total)
		r.awaitStatus("parks", "holds a window", func(c worker.ComponentStatus) bool { return c.Held+c.Queued+c.Running == window })
		stop()
	}

	s := storetest.At(t, r.data)
	round, err := runstate.Rewind{}.Save(t.Context(), s, "test", "in")
	var deleted []string
	if err := errors.Join(err, orphan.NewReset(r.plan(b), "in").Delete(t.Context(), s, round, func(what string) { deleted = append(deleted, what) })); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(deleted, `10 undelivered tuples of "table"`) {
		t.Errorf("it deleted %q", deleted)
	}
	gate.shut.Store(false)
	clicks.total, clicks.endless = clicks.total+1, false
	r.run(b)
	aside.wantOnce(t, clicks.total)
	counted.wantColumn(t, "n", "60 60")
	if !slices.Contains(counted.column("found"), "460") {
		t.Errorf("the table has lost its rows: %v", counted.column("found"))
	}
}
