package grouping_test

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology/value"
)

// The properties are seeded. -rapid.seed=0 and -rapid.checks=N explore further.
func TestMain(m *testing.M) {
	for name, v := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, v); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type targets struct {
	count       int
	local, full []int
}

func (t *targets) Count() int          { return t.count }
func (t *targets) Local(task int) bool { return slices.Contains(t.local, task) }
func (t *targets) Full(task int) bool  { return slices.Contains(t.full, task) }

// tally routes one tuple n times, and counts what each task gets.
func tally(r *grouping.Router, tasks, n int, fields value.Value) (counts []int, crowded int) {
	counts = make([]int, tasks)
	for range n {
		decision := r.Route(fields, 2)
		for _, task := range decision.Tasks {
			counts[task]++
		}
		if decision.Crowded {
			crowded++
		}
	}
	return counts, crowded
}

func TestWhereTuplesGo(t *testing.T) {
	custom := func(fields value.Value, tasks int) []int {
		first, _ := fields.Get("n").Int()
		return []int{int(first), tasks - 1}
	}
	for _, c := range []struct {
		name        string
		kind        grouping.Kind
		local, full []int
		want        []int
		crowded     int
	}{
		{"shuffle is even", grouping.Shuffle, []int{1}, nil, []int{3, 3, 3, 3}, 0},
		{"shuffle shares out a full task's turn", grouping.Shuffle, nil, []int{1}, []int{4, 0, 4, 4}, 0},
		{"shuffle finds the one task with room", grouping.Shuffle, nil, []int{0, 1, 3}, []int{0, 0, 12, 0}, 0},
		{"shuffle stays even when all are full", grouping.Shuffle, nil, []int{0, 1, 2, 3}, []int{3, 3, 3, 3}, 12},
		{"local stays local", grouping.LocalOrShuffle, []int{1, 3}, nil, []int{0, 6, 0, 6}, 0},
		{"local passes over a full task", grouping.LocalOrShuffle, []int{1, 3}, []int{1}, []int{0, 0, 0, 12}, 0},
		{"local stays local when full", grouping.LocalOrShuffle, []int{1, 3}, []int{1, 3}, []int{0, 6, 0, 6}, 12},
		{"local shuffles without a local task", grouping.LocalOrShuffle, nil, nil, []int{3, 3, 3, 3}, 0},
		{"all", grouping.All, []int{1}, []int{2}, []int{12, 12, 12, 12}, 0},
		{"global", grouping.Global, []int{1}, []int{0}, []int{12, 0, 0, 0}, 0},
		{"direct", grouping.Direct, nil, []int{2}, []int{0, 0, 12, 0}, 0},
		{"custom", grouping.Custom, nil, nil, []int{0, 12, 0, 12}, 0},
	} {
		router := grouping.New(grouping.Spec{Kind: c.kind, Choose: custom}, &targets{4, c.local, c.full}, 5)
		if got, crowded := tally(router, 4, 12, value.MustParse(`{"n":1}`)); !slices.Equal(got, c.want) || crowded != c.crowded {
			t.Errorf("%s: got %v with %d crowded, want %v with %d", c.name, got, crowded, c.want, c.crowded)
		}
	}
}

func TestShuffleReturnsToATaskWithRoom(t *testing.T) {
	tasks := &targets{count: 8, full: []int{3}}
	router := grouping.New(grouping.Spec{Kind: grouping.Shuffle}, tasks, 0)
	if got, _ := tally(router, 8, 70, value.Object()); !slices.Equal(got, []int{10, 10, 10, 0, 10, 10, 10, 10}) {
		t.Errorf("while it is full: %v", got)
	}
	tasks.full = nil
	if got, _ := tally(router, 8, 80, value.Object()); slices.Min(got) != 10 {
		t.Errorf("afterwards: %v", got)
	}
}

func TestSendersStartAtDifferentTasks(t *testing.T) {
	var first []int
	for sender := range 4 {
		first = append(first, grouping.New(grouping.Spec{Kind: grouping.Shuffle}, &targets{count: 4}, sender).Route(value.Object(), -1).Tasks...)
	}
	if slices.Sort(first); !slices.Equal(first, []int{0, 1, 2, 3}) {
		t.Errorf("the first tuples go to %v", first)
	}
}

func TestFieldsKeyIsItsPathsAlone(t *testing.T) {
	spec := grouping.Spec{Kind: grouping.Fields, Fields: []string{"body.shop", "body.ids.1", "missing.too"}}
	key := grouping.Key(value.String("north"), value.Int(8), value.Null)
	owner := grouping.Owner(grouping.Group(key), 5)
	router := grouping.New(spec, &targets{count: 5, local: []int{(owner + 1) % 5}, full: []int{owner}}, 3)
	for _, fields := range []string{`{"body":{"shop":"north","ids":[7,8]}}`, `{"other":1,"body":{"ids":[0,8.0,9],"shop":"north"}}`} {
		if got := router.Route(value.MustParse(fields), -1); got.Key != key || !slices.Equal(got.Tasks, []int{owner}) || got.Crowded {
			t.Errorf("%s: got %+v, want task %d and key %d", fields, got, owner, key)
		}
	}
}

func TestPartialKeySplitsAKeyOverTwoTasks(t *testing.T) {
	spec := grouping.Spec{Kind: grouping.PartialKey, Fields: []string{"key"}}
	for tasks := 1; tasks <= 9; tasks++ {
		for key := range int64(50) {
			fields := value.Object(value.Field("key", value.Int(key)))
			counts, _ := tally(grouping.New(spec, &targets{count: tasks}, 0), tasks, 10, fields)
			other, _ := tally(grouping.New(spec, &targets{count: tasks}, 1), tasks, 10, fields)
			if slices.Max(counts) != 10/min(tasks, 2) || !slices.Equal(counts, other) ||
				len(slices.DeleteFunc(slices.Clone(counts), func(n int) bool { return n == 0 })) != min(tasks, 2) {
				t.Fatalf("key %d: one sender gives %v, and another %v", key, counts, other)
			}
		}
	}
}

func TestPartialKeyEvensOutAHotKey(t *testing.T) {
	router := grouping.New(grouping.Spec{Kind: grouping.PartialKey, Fields: []string{"key"}}, &targets{count: 8}, 0)
	counts := make([]int, 8)
	for n := range int64(8000) {
		if n%6 == 0 {
			n = 0
		}
		decision := router.Route(value.Object(value.Field("key", value.Int(n))), -1)
		if counts[decision.Tasks[0]]++; decision.Key != 0 {
			t.Fatal("a key that is spread over tasks claims an order")
		}
	}
	if slices.Max(counts) > 1050 {
		t.Errorf("the load is %v", counts)
	}
}

func TestOnlyAgreesWithRoute(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		to := &targets{count: rapid.IntRange(1, 4).Draw(t, "tasks")}
		some := rapid.SliceOfN(rapid.IntRange(0, to.count-1), 0, 4)
		to.local = some.Draw(t, "local")
		kinds := []grouping.Kind{grouping.Shuffle, grouping.LocalOrShuffle, grouping.Fields, grouping.PartialKey, grouping.All, grouping.Global}
		spec := grouping.Spec{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Fields: []string{"k"}}
		quick, slow := grouping.New(spec, to, 1), grouping.New(spec, to, 1)
		for n := range int64(20) {
			to.full = some.Draw(t, "full")
			fields := value.Object(value.Field("k", value.Int(n%7)))
			task, key, ok := quick.Only(fields)
			got := grouping.Decision{Tasks: []int{task}, Key: key}
			if !ok {
				got = quick.Route(fields, -1)
			}
			if want := slow.Route(fields, -1); !reflect.DeepEqual(got, want) {
				t.Fatalf("tuple %d goes to %+v, and by Route alone to %+v", n, got, want)
			}
		}
	})
}
