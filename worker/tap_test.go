package worker_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/galestream/gale/internal/await"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// watcher gathers what a tap gives.
type watcher struct {
	mu   sync.Mutex
	all  tap.News
	told bool
}

func (r *rig) tap(filter tap.Filter) *watcher {
	w, s := &watcher{}, storetest.At(r.t, r.data)
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		if err := tap.Watch(ctx, s, "test", filter, func(news tap.News) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			a := &w.all
			a.Tuples, a.Skipped, a.TooLarge, a.Failed = append(a.Tuples, news.Tuples...), a.Skipped+news.Skipped, a.TooLarge+news.TooLarge, a.Failed+news.Failed
			w.told = true
			return nil
		}); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(func() { cancel(); watching.Wait() })
	w.await(r.t, func(tap.News) bool { return w.told })
	return w
}

func (w *watcher) await(t testing.TB, condition func(tap.News) bool) (all tap.News) {
	t.Helper()
	await.Until(t, "the tap has it", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		all = w.all
		return condition(all)
	})
	return all
}

func (w *watcher) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, tuple := range w.await(t, func(n tap.News) bool { return len(n.Tuples) >= len(want) }).Tuples {
		got = append(got, tuple.Stream+tuple.Fields.JSON())
	}
	if strings.Join(got, " ") != strings.Join(want, " ") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTapShowsStreamsThatNothingReadsAndWhatASinkDelivers(t *testing.T) {
	r, source := newRig(t, worker.Options{}), newPartitions(1)
	source.endless = true
	b, _ := source.topology()
	b.SetBolt("count", counter(func(t *topology.Tuple, _ topology.Emitter) error {
		if number(t) == 1 {
			return errors.New("bad")
		}
		return nil
	})).State(0).GlobalGrouping("in")
	b.SetBolt("out", (&sink{}).config()).ShuffleGrouping("in")
	r.start(b)
	r.awaitStatus("in", "runs", func(worker.ComponentStatus) bool { return true })
	counts, failures := r.tap(tap.Filter{Component: "count", Stream: "default"}), r.tap(tap.Filter{Component: "count", Stream: "error"})
	odd, picky := r.tap(tap.Filter{Component: "out", Where: ".n % 2 == 1"}), r.tap(tap.Filter{Component: "in", Where: `.n + "x"`})
	source.add(0, 0, `{"n":0}`)
	source.add(0, 0, `{"n":1}`)
	source.add(0, 0, `{"n":9007199254740993}`)
	source.add(0, 0, `{"n":4,"big":%q}`, strings.Repeat("x", 1<<20))
	counts.want(t, `default{"n":0,"count":1}`, `default{"n":9007199254740993,"count":2}`)
	counts.await(t, func(n tap.News) bool { return n.TooLarge == 1 })
	failures.want(t, `error{"tuple":{"n":1},"component":"count","reason":"bad"}`)
	odd.want(t, `{"n":1}`, `{"n":9007199254740993}`)
	picky.await(t, func(n tap.News) bool { return n.Failed == 4 })

	for filter, want := range map[tap.Filter]string{
		{Component: "cuont"}:              `test has no component "cuont"; it has ["in" "count" "out"]`,
		{Component: "in", Stream: "late"}: `"in" has no stream "late"; it has ["default" "end" "error"]`,
	} {
		if err := tap.Watch(t.Context(), storetest.At(t, r.data), "test", filter, nil); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTapUnderLoadAccountsForEveryTupleAndHoldsUpNone(t *testing.T) {
	const total = 50_000
	r, gate, out := newRig(t, worker.Options{}), shutValve(), &sink{}
	b, _ := newTopology(&broker{total: total, endless: true})
	b.SetBolt("gate", gate.config()).Retry(quickRetry).ShuffleGrouping("in")
	b.SetBolt("out", out.config()).ShuffleGrouping("gate")
	r.start(b)
	r.awaitStatus("gate", "waits", func(c worker.ComponentStatus) bool { return c.Unhealthy != "" })
	all, endless := r.tap(tap.Filter{Component: "gate"}), r.tap(tap.Filter{Component: "gate", Where: "until(false; .)"})
	gate.shut.Store(false)
	out.await(t, total)
	if news := all.await(t, func(n tap.News) bool { return int64(len(n.Tuples))+n.Skipped == total }); len(news.Tuples) == 0 {
		t.Error("it showed none")
	}
	endless.await(t, func(n tap.News) bool { return n.Failed+n.Skipped == total })
}
