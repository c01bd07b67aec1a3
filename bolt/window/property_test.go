package window_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/galestream/gale/bolt/window"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// The properties are seeded. -rapid.seed=0 and -rapid.checks=N explore further.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "30")
	os.Exit(m.Run())
}

// trial gives a bolt and a model for each of two keys the same tuples, and compares what they emit.
type trial struct {
	keeper *topologytest.Keeper
	models []*model
	emit   string
	// clock is where the watermark is going, and serial counts the tuples.
	clock, serial int64
}

func (m *model) settings(emit string) string {
	settings := map[string]string{
		"size": fmt.Sprintf(`"size":"%dms","slide":"%dms",`, m.length, m.step), "count": fmt.Sprintf(`"count":%d,"slide":%d,`, m.length, m.step),
		"gap": fmt.Sprintf(`"gap":"%dms",`, m.length), "endless": `"time":".at",`,
	}[m.kind]
	if emit != "" {
		settings += `"emit":"` + emit + `",`
	}
	if m.further {
		return "{" + settings + `"aggregate":{` + basicAggregates + furtherAggregates + "}}"
	}
	return "{" + settings + `"aggregate":{` + basicAggregates + "}}"
}

func newTrial(t *testing.T, m model, emit string) *trial {
	m.running = emit != ""
	a, b := m, m
	a.key, b.key = `"a"`, "null"
	return &trial{keeper: topologytest.NewKeeper(open(t, m.settings(emit))), models: []*model{&a, &b}, emit: emit}
}

func (tr *trial) agree(t *rapid.T, outcomes []topologytest.Outcome, want []string) {
	t.Helper()
	if got := rows(outcomes); !sameRows(got, want, false) {
		t.Fatalf("at watermark %d\ngot  %s\nwant %s", tr.keeper.Watermark, got, want)
	}
}

func (tr *trial) each(rowsOf func(*model) []string) []string {
	return append(rowsOf(tr.models[0]), rowsOf(tr.models[1])...)
}

// batch runs some tuples that are out of order, of which a few must fail.
func (tr *trial) batch(t *rapid.T) {
	var inputs []topologytest.Input
	var want []string
	for range rapid.IntRange(1, 5).Draw(t, "tuples") {
		tr.serial++
		m := tr.models[rapid.IntRange(0, 4).Draw(t, "key")/4]
		e := event{
			time:  tr.clock + rapid.Int64Range(-15-m.length/2, 30).Draw(t, "offset"),
			cents: rapid.Ptr(rapid.Int64Range(-500, 500), true).Draw(t, "cents"),
			id:    fmt.Sprint(tr.serial, strings.Repeat("x", 170*rapid.IntRange(0, 3).Draw(t, "padding"))),
			user:  int(tr.serial*7) % rapid.IntRange(1, 60).Draw(t, "users"), serial: tr.serial,
		}
		fields := value.MustParse(e.fields()).With("at", value.String(time.UnixMilli(e.time).UTC().Format(time.RFC3339Nano)))
		if rapid.IntRange(0, 9).Draw(t, "fails") == 9 {
			inputs = append(inputs, topologytest.Input{Key: m.key, Time: tr.clock + 30, Fields: fields.With("v", value.Bool(true)).JSON()})
			want = append(want, `aggregate "sum": sum takes numbers, and this tuple's value is of type boolean`)
		}
		inputs = append(inputs, topologytest.Input{Key: m.key, Time: e.time, Fields: fields.JSON()})
		if want = append(want, m.add(e, tr.keeper.Watermark)...); tr.emit == "each" {
			want = append(want, m.changes(tr.keeper.Watermark)...)
		}
	}
	tr.agree(t, tr.keeper.Execute(t.Context(), inputs...), want)
}

func (tr *trial) read(t *rapid.T) {
	state, err := tr.keeper.Read(tr.models[0].key)
	var got []string
	for _, row := range state.Elements() {
		got = append(got, row.JSON())
	}
	if want := tr.models[0].open(); err != nil || !sameRows(got, want, true) {
		t.Fatalf("read %s, %v\nwant %s", got, err, want)
	}
}

func (tr *trial) fireTimers(t *rapid.T) {
	tr.agree(t, tr.keeper.Fire(t.Context(), time.Now().Add(24*time.Hour)), tr.each(func(m *model) []string {
		if tr.emit != "1h" || tr.keeper.Watermark == topology.Forever {
			return nil
		}
		return m.changes(tr.keeper.Watermark)
	}))
}

func (tr *trial) run(t *rapid.T) {
	k, kind := tr.keeper, tr.models[0].kind
	for range rapid.IntRange(1, 40).Draw(t, "batches") {
		tr.batch(t)
		tr.clock += rapid.Int64Range(0, 12).Draw(t, "advance")
		// Tuples may come before the windows that are due. One that ends at zero is due at 1.
		if k.Watermark = tr.clock; rapid.Bool().Draw(t, "expire") && tr.clock != 0 {
			tr.agree(t, k.Expire(t.Context(), tr.clock), tr.each(func(m *model) []string {
				if !m.byTime() {
					return nil
				}
				return m.fire(tr.clock)
			}))
		}
		switch rapid.IntRange(0, 19).Draw(t, "then") {
		case 19:
			tr.read(t)
		case 10, 11, 12, 13:
			tr.fireTimers(t)
		}
	}
	if kind == "endless" {
		tr.fireTimers(t)
		tr.read(t)
		return
	}
	end := topology.Forever
	if kind != "count" && rapid.Bool().Draw(t, "unending") {
		end = tr.clock + 100 + 2*tr.models[0].length
	}
	tr.agree(t, k.Expire(t.Context(), end), tr.each(func(m *model) []string { return m.fire(end) }))
	if tr.fireTimers(t); k.Len() != 0 {
		t.Fatalf("%d values are left in the state", k.Len())
	}
}

func TestAllKindsAgreeWithANaiveModel(t *testing.T) {
	for _, c := range []struct {
		name, kind  string
		least, most int64
		smallSteps  bool
	}{
		{name: "size", kind: "size", least: 1, most: 9},
		{name: "count", kind: "count", least: 1, most: 9},
		{name: "gap", kind: "gap", least: 1, most: 9},
		{name: "endless", kind: "endless", least: 1, most: 1},
		// These have trees of slices, and sets of several buckets.
		{name: "long size", kind: "size", least: 16, most: 80, smallSteps: true},
		{name: "long count", kind: "count", least: 16, most: 70, smallSteps: true},
		{name: "long gap", kind: "gap", least: 10, most: 20},
	} {
		t.Run(c.name, func(outer *testing.T) {
			outer.Parallel()
			rapid.Check(outer, func(t *rapid.T) {
				m := model{kind: c.kind, further: true, length: rapid.Int64Range(c.least, c.most).Draw(t, "length")}
				m.step = m.length - rapid.Int64Range(0, m.length-1).Draw(t, "overlap")
				if c.smallSteps {
					m.step = rapid.SampledFrom([]int64{1, 2, 3, m.length}).Draw(t, "step")
				}
				emits := []string{"each", "1h", ""}
				if c.kind == "endless" {
					emits = emits[:2]
				}
				tr := newTrial(outer, m, rapid.SampledFrom(emits).Draw(t, "emit"))
				tr.clock = rapid.Int64Range(-60, 20).Draw(t, "clock")
				tr.run(t)
			})
		})
	}
}

// The first release's code wrote the cells in testdata/stored-1.json, from the events beside them.
// An event is its time, its cents and the length of its id's padding.
func TestWindowsOfTheFirstReleaseGoOn(t *testing.T) {
	var stored []struct {
		Kind, Shape             string
		Length, Step, Watermark int64
		Events                  [][3]int64
		Cells                   []struct {
			Key, Value value.Value
			Part       uint64
			Due        int64
		}
	}
	data, err := os.ReadFile("testdata/stored-1.json")
	if err != nil || json.Unmarshal(data, &stored) != nil || len(stored) == 0 {
		t.Fatal("cannot read the stored windows", err)
	}
	for _, s := range stored {
		m := model{kind: s.Kind, length: s.Length, step: s.Step}
		t.Run(fmt.Sprint(s.Kind, " ", s.Length, " ", s.Step), func(outer *testing.T) {
			if shape := topologytest.Config[window.Config](outer, m.settings("each")).Keeps().Shape; shape != s.Shape {
				outer.Fatalf("the shape is %s, and was %s", shape, s.Shape)
			}
			rapid.Check(outer, func(t *rapid.T) {
				tr := newTrial(outer, m, rapid.SampledFrom([]string{"", "each"}).Draw(t, "emit"))
				for i, e := range s.Events {
					tr.models[0].add(event{time: e[0], cents: &e[1], id: fmt.Sprint("old", i, strings.Repeat("x", int(e[2])))}, topology.Beginning)
				}
				if tr.models[0].changes(topology.Forever); m.byTime() {
					tr.models[0].fire(s.Watermark)
				}
				for _, c := range s.Cells {
					tr.keeper.Set(c.Key.JSON(), c.Part, c.Value, c.Due)
				}
				tr.clock, tr.keeper.Watermark = s.Watermark, s.Watermark
				tr.read(t)
				if rapid.IntRange(0, 9).Draw(t, "ends at once") == 0 {
					tr.agree(t, tr.keeper.Expire(t.Context(), topology.Forever), tr.models[0].fire(topology.Forever))
					return
				}
				tr.run(t)
			})
		})
	}
}
