package join_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/join"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var options = state.Options{Tasks: 1, Clock: state.Live}

type rig struct {
	*join.Join
	t     failer
	plan  *topology.JoinPlan
	table *state.Table
}

func newRig(t failer, plan *topology.JoinPlan) *rig { return rigOn(t, plan, state.NewTable(options)) }

func rigOn(t failer, plan *topology.JoinPlan, table *state.Table) *rig {
	return &rig{join.New(plan, table), t, plan, table}
}

func (r *rig) add(e topology.Tuple) (topology.Tuple, bool) {
	key, err := join.Key(context.Background(), r.plan, &e, new([]byte))
	must(r.t, err)
	return r.Add(r.table.Now(), &key, &e)
}

func event(parent string, id, origin uint64, fields string) topology.Tuple {
	return topology.Tuple{
		ID: topology.ID{Hi: 1, Lo: id}, Origin: topology.Origin{ID: topology.ID{Hi: 2, Lo: origin}},
		Parent: &topology.Port{Component: parent, Stream: topology.DefaultStream}, Fields: value.MustParse(fields),
	}
}

func idsOf(tuples []topology.Tuple) (ids []uint64) {
	for _, t := range tuples {
		ids = append(ids, t.ID.Lo)
	}
	return ids
}

func siblings() *topology.JoinPlan {
	return &topology.JoinPlan{Within: time.Second, Parents: []string{"b", "a"}, Families: [][]int{{0, 1}}}
}

func TestJoinedTuple(t *testing.T) {
	b, a := event("b", 1, 9, `{"k":1.0,"text":"\",]"}`), event("a", 2, 9, `{"k":1}`)
	b.Parent.Stream, b.Key, a.Key = "odd stream", 11, 12
	b.Origin = topology.Origin{ID: b.Origin.ID, Track: 1, Position: 2, Time: 3, Named: true, Lineage: turn.RareOf(turn.Lineage{Executors: "x y"})}
	a.Origin = topology.Origin{ID: a.Origin.ID, Track: 4, Position: 5, Time: 6, Named: true, Lineage: turn.RareOf(turn.Lineage{Executors: "z"})}
	fields := value.MustParse(`{"b":{"k":1.0,"text":"\",]"},"a":{"k":1}}`)
	ids := map[topology.ID]bool{}
	for key, selector := range map[uint64]expr.Selector{11: {}, grouping.Key(value.Int(1)): expr.JQ(".k")} {
		for _, order := range [][2]topology.Tuple{{a, b}, {b, a}} {
			plan := siblings()
			plan.Key = selector
			r := newRig(t, plan)
			if _, fired := r.add(order[0]); fired || r.table.Stats().Cells != 1 {
				t.Fatalf("the first event fired: %v, and takes %d cells", fired, r.table.Stats().Cells)
			}
			got, fired := r.add(order[1])
			last := order[1].Origin
			origin := topology.Origin{ID: b.Origin.ID, Lineage: turn.RareOf(turn.Lineage{Executors: "x y"}), Track: last.Track, Position: last.Position, Time: last.Time}
			if !fired || got.Fields != fields || got.Source != fields || !reflect.DeepEqual(got.Origin, origin) || *got.Parent != *b.Parent || got.Key != key {
				t.Errorf("got %+v", got)
			}
			if ids[got.ID] = true; r.table.Stats().Cells != 0 {
				t.Error("a cell is left")
			}
		}
	}
	r := newRig(t, siblings())
	r.add(b)
	if other, _ := r.add(event("a", 3, 9, "{}")); len(ids) != 1 || ids[other.ID] {
		t.Errorf("the same events gave the ids %v, and others %v", ids, other.ID)
	}
}

func TestKeyErrors(t *testing.T) {
	for _, c := range []struct{ parent, query, want string }{
		{"a", ".missing", `join.key, for an event of "a": it is null`},
		{"a", ".k[]", "join.key"},
		{"stranger", ".k", "not from one of the parents"},
	} {
		plan := siblings()
		plan.Key = expr.JQ(c.query)
		if _, err := join.Key(t.Context(), plan, new(event(c.parent, 1, 1, `{"k":[1,2]}`)), new([]byte)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestUnrelatedParentsMeetInOneKeyGroup(t *testing.T) {
	for groups, families := range map[bool][][]int{false: {{0}, {1}}, true: {{0, 1}}} {
		plan, hashes := siblings(), map[uint64]bool{}
		plan.Families = families
		for origin := range uint64(10) {
			key, err := join.Key(t.Context(), plan, new(event("a", 1, origin, "{}")), new([]byte))
			must(t, err)
			hashes[key.Hash] = true
		}
		if (len(hashes) > 1) != groups {
			t.Errorf("the families %v gave %d hashes", families, len(hashes))
		}
	}
}

func TestEventsExpireAsTheyCameOldestFirst(t *testing.T) {
	r := newRig(t, siblings())
	first := event("a", 0, 1, `{"n":1.50}`)
	first.Key, first.Origin.Time = 7, -5
	r.add(first)
	want := []uint64{0}
	for id := uint64(1); id < 50; id++ {
		r.table.Pass(int64(id % 10 / 9)) // so that most are ties
		r.add(event("a", id, 1, "{}"))
		want = append(want, id)
	}
	if r.table.Pass(994); r.Overdue(false) {
		t.Fatal("an event is due early")
	}
	r.table.Pass(6)
	got := r.Expire(nil, false, 100)
	if !slices.Equal(idsOf(got), want) {
		t.Fatalf("expired %v", idsOf(got))
	}
	if *got[0].Parent == *first.Parent {
		got[0].Parent = first.Parent
	}
	if got[0] != first {
		t.Errorf("got %+v, want %+v", got[0], first)
	}
}

// stored is a join on a log, which commit writes to.
func stored(t *testing.T) (open func(*topology.JoinPlan) (r *rig, commit func())) {
	s, round := storetest.New(t), uint64(0)
	return func(plan *topology.JoinPlan) (*rig, func()) {
		round++
		log, table, err := state.Open(t.Context(), s, "test", state.LogName(state.Join, "both", ""), options, state.Run{Epoch: topology.ID{Lo: 1}, Round: round})
		must(t, err)
		return rigOn(t, plan, table), func() {
			record := log.Cut(table)
			must(t, log.Write(t.Context(), record, false))
			table.Written(record)
		}
	}
}

func TestLongQueueCostsTheSameForEachEvent(t *testing.T) {
	const n = 20_000
	r, commit := stored(t)(siblings())
	step := func(parent string, i int) topology.Tuple {
		if i%5000 == 0 {
			commit()
		}
		joined, _ := r.add(event(parent, uint64(i), 1, fmt.Sprintf(`{"n":%d}`, i)))
		if size := r.table.Stats().PendingBytes; i%5000 == 0 && size > 1000 {
			t.Fatalf("event %d of %s wrote %d bytes", i, parent, size)
		}
		return joined
	}
	for i := range n {
		step("a", i)
	}
	for i := range n {
		if joined := step("b", i); joined.Fields.IsNull() || joined.Get("a") != joined.Get("b") {
			t.Fatalf("event %d gave %v", i, joined.Fields)
		}
	}
	if cells := r.table.Stats().Cells; cells != 0 {
		t.Errorf("%d cells are left", cells)
	}
}

func TestWaitingEventsSurviveARestartWithReorderedInputs(t *testing.T) {
	open := stored(t)
	r, commit := open(&topology.JoinPlan{Within: time.Second, Parents: []string{"a", "b", "c"}, Families: [][]int{{0, 1}, {2}}})
	large := event("a", 1, 1, `{"text":"`+strings.Repeat("x", topology.MaxTupleBytes-11)+`"}`)
	r.add(large)
	r.add(event("b", 2, 1, `{"n":2}`))
	r.add(event("b", 3, 2, `{"n":3}`))
	commit()

	r, _ = open(&topology.JoinPlan{Within: time.Second, Parents: []string{"c", "b", "a"}, Families: [][]int{{0}, {1, 2}}})
	if got, _ := r.add(event("c", 4, 3, `{"n":4}`)); got.Get("a") != large.Fields || got.Get("b", "n") != value.Int(2) {
		t.Errorf("got %.100s", got.Fields)
	}
	r.add(event("c", 5, 4, `{"n":5}`))
	if got, _ := r.add(event("a", 6, 2, `{"n":6}`)); got.Fields.JSON() != `{"c":{"n":5},"b":{"n":3},"a":{"n":6}}` {
		t.Errorf("got %.100s", got.Fields)
	}
}
