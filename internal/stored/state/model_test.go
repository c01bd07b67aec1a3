package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const modelKeys = 40

// modelKey is all that belongs to one key, with times as what is left of them.
type modelKey struct {
	cells     [2]modelCell
	ids       map[topology.Tuple]int64
	outputs   []uint64
	watermark int64
}

type modelCell struct {
	value value.Value
	left  int64
}

func (m modelKey) clone() modelKey {
	m.ids, m.outputs = maps.Clone(m.ids), slices.Clone(m.outputs)
	return m
}

// world is a bolt's tasks beside a naive model of them.
type world struct {
	t             *testing.T
	rand          *rand.Rand
	store         *store.Store
	name          string
	tasks         []task
	run           Run
	live, durable [modelKeys]modelKey
	serial, floor uint64
	emitter       map[uint64]*Table
	sent          map[*Table][]Output
	// In a fleet, tasks are on workers that keep groups warm, and may have hardly any memory.
	workers []*Warm
	cache   *cache.Cache
	// Crashes within a record, and within a snapshot.
	torn, midway int
}

func TestAgainstAModelThroughCrashesAndRescales(t *testing.T) {
	s, torn, midway := storetest.New(t), 0, 0
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 1)), store: s, name: fmt.Sprint("s", seed), emitter: map[uint64]*Table{}}
			if seed >= 7 {
				w.cache = newCache(t, 6000)
			}
			if seed >= 4 {
				w.workers = []*Warm{NewWarm(w.cache), NewWarm(w.cache)}
			}
			for i := range w.durable {
				w.durable[i] = modelKey{ids: map[topology.Tuple]int64{}, watermark: topology.Beginning}
			}
			for _, tasks := range []int{2, 5, 3, 3, 1, 2, 5, 2, 2, 3, 1, 1, 4} {
				w.restart(tasks)
				for steps := w.rand.IntN(30); steps > 0 && w.step(); steps-- {
				}
			}
			w.restart(3)
			for _, k := range w.tasks {
				k.commit(t)
			}
			topics, err := s.Log("t", w.name).Topics(t.Context(), "*")
			equal(t, "topics", fmt.Sprint(slices.Sorted(maps.Keys(topics)), err), "[0-341 342-682 683-1023] <nil>")
			w.restart(1)
			torn, midway = torn+w.torn, midway+w.midway
		})
	}
	if torn == 0 || midway == 0 {
		t.Errorf("the seeds gave %d crashes within a record, and %d within a snapshot", torn, midway)
	}
}

func (w *world) keys(k task) (own []int) {
	for n := range modelKeys {
		if k.Owns(groupOfKey(n)) {
			own = append(own, n)
		}
	}
	return own
}

func groupOfKey(n int) int { return grouping.Group(keyOf(n).Hash) }

func (w *world) options(task, tasks int) Options {
	o := Options{Task: task, Tasks: tasks, Clock: Live, Cache: w.cache}
	if w.workers != nil {
		o.Warm = pick(w.rand, w.workers...)
	}
	return o
}

// loadAhead has a worker read some groups while their owners write. It may be cut short.
func (w *world) loadAhead() {
	tasks := 1 + w.rand.IntN(3)
	o, ctx := w.options(w.rand.IntN(tasks), tasks), storetest.Fuse(w.t.Context(), pick(w.rand, 5, 10, 20, 1000))
	if err := o.Warm.CatchUp(ctx, w.store, "t", Share{w.name, o}, nil); !errors.Is(err, context.Canceled) {
		equal(w.t, "catching up", err, nil)
	}
}

// restart opens all tasks at once, some after a try that fails.
func (w *world) restart(tasks int) {
	ctx, old := w.t.Context(), w.tasks
	w.run.Round++
	for _, k := range old {
		if w.workers == nil || w.rand.IntN(3) == 0 {
			k.Release()
			continue
		}
		equal(w.t, "leaving", k.log.Leave(ctx, k.Table), nil)
		for _, n := range w.keys(k) {
			w.durable[n] = w.live[n].clone()
		}
	}
	w.tasks, w.sent = make([]task, tasks), map[*Table][]Output{}
	errs := make([]error, tasks)
	var opening sync.WaitGroup
	for i := range tasks {
		first, o := storetest.Fuse(ctx, w.rand.IntN(20)), w.options(i, tasks)
		opening.Go(func() {
			k := &w.tasks[i]
			if k.log, k.Table, errs[i] = Open(first, w.store, "t", w.name, o, w.run); errs[i] != nil {
				k.log, k.Table, errs[i] = Open(ctx, w.store, "t", w.name, o, w.run)
			}
		})
	}
	opening.Wait()
	equal(w.t, "opening", errors.Join(errs...), nil)
	for _, k := range old {
		if k.log.left.first < k.log.left.end {
			w.midway++
		}
		if k.log.journal.Check(ctx) == nil {
			w.t.Fatalf("the former owner of %v is not fenced", k.span)
		}
	}
	for n := range w.live {
		w.live[n] = w.durable[n].clone()
	}
	for _, k := range w.tasks {
		w.compare(k)
		w.compareRecovered(k)
	}
}

func (w *world) compare(k task) {
	var cells, outputs, ids, mayKeep int
	for _, n := range w.keys(k) {
		key, m := keyOf(n), &w.live[n]
		for part, want := range m.cells {
			v, due := k.Get(&key, uint64(part))
			if v != want.value || !v.IsNull() && due-k.Now() != want.left {
				w.t.Fatalf("key %d, part %d: got %.20s due in %d, want %.20s due in %d", n, part, v, due-k.Now(), want.value, want.left)
			}
			if !v.IsNull() {
				cells++
			}
		}
		for tuple, left := range m.ids {
			if tuple.Origin.Track != 0 && tuple.Origin.Position <= w.floor {
				mayKeep++
				continue
			}
			want := tuple.Origin.Track != 0 || left > 0
			if equal(w.t, fmt.Sprint("seen ", tuple.ID), k.Seen(groupOfKey(n), &tuple), want); want {
				ids++
			}
		}
		outputs += len(m.outputs)
	}
	stats := k.Stats()
	equal(w.t, "cells", stats.Cells, cells)
	equal(w.t, "outputs", stats.Outputs, outputs)
	if stats.IDs < ids || stats.IDs > ids+mayKeep {
		w.t.Fatalf("it has %d ids, want %d and up to %d more", stats.IDs, ids, mayKeep)
	}
}

func (w *world) compareRecovered(k task) {
	var want, got []uint64
	watermark := topology.Beginning
	for _, n := range w.keys(k) {
		want, watermark = append(want, w.live[n].outputs...), max(watermark, w.live[n].watermark)
	}
	if recovered, _ := k.Times(); recovered < watermark {
		w.t.Fatalf("the watermark fell from %d to %d", watermark, recovered)
	}
	w.sent[k.Table] = k.Unsent(nil, 1<<30)
	last := map[*Table]uint64{}
	for i, out := range w.sent[k.Table] {
		equal(w.t, "ref", out.Ref, uint64(i+1))
		n := out.ID.Lo
		if got = append(got, n); n < last[w.emitter[n]] {
			w.t.Fatalf("outputs are out of order: %v", got)
		}
		last[w.emitter[n]] = n
	}
	equal(w.t, "outputs", fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(want))))
	due := k.Due(nil, Live, topology.Forever, 1<<30)
	if len(due) != k.Stats().Cells || !slices.IsSortedFunc(due, func(a, b Cell) int { return cmp.Compare(a.Due, b.Due) }) {
		w.t.Fatalf("%d of %d cells came due, or out of order", len(due), k.Stats().Cells)
	}
	k.timers[Live], k.timers[ofIDs] = timers{}, timers{} // or the cells, having come due, would stay in memory
	for number := k.span.first; number < k.span.end; number++ {
		k.armGroup(number, true)
	}
}

// step changes a task and writes a record. It returns false if that crashed.
func (w *world) step() bool {
	k := w.tasks[w.rand.IntN(len(w.tasks))]
	own := w.keys(k)
	for range w.rand.IntN(16) {
		w.change(k, own)
	}
	w.compare(k)
	if w.workers != nil && w.rand.IntN(5) == 0 {
		w.loadAhead()
	}
	r, ctx := k.log.Cut(k.Table), w.t.Context()
	if w.rand.IntN(4) == 0 {
		ctx = storetest.Fuse(ctx, w.rand.IntN(4))
	}
	before, _ := k.log.log.Last(w.t.Context())
	err := k.log.Write(ctx, r, false)
	if errors.Is(err, context.Canceled) && w.rand.IntN(2) == 0 {
		err = k.log.Write(w.t.Context(), r, false)
	}
	if after, _ := k.log.log.Last(w.t.Context()); r.stored {
		for _, n := range own {
			w.durable[n] = w.live[n].clone()
		}
	} else if after > before {
		w.torn++
	}
	if errors.Is(err, context.Canceled) {
		return false
	}
	equal(w.t, "writing", err, nil)
	k.Written(r)
	w.sent[k.Table] = k.Unsent(w.sent[k.Table], 1<<30)
	finished := k.LastRef()
	if sent := w.sent[k.Table]; len(sent) > 0 {
		finished = sent[0].Ref - 1
	}
	equal(w.t, "finished", k.Finished(), finished)
	return true
}

func (w *world) change(k task, own []int) {
	n := own[w.rand.IntN(len(own))]
	m, group := &w.live[n], groupOfKey(n)
	w.serial++
	switch w.rand.IntN(10) {
	case 0, 1, 2, 3:
		part, c := w.rand.IntN(2), modelCell{left: w.rand.Int64N(idLife)}
		if size := []int{-1, -1, 0, 0, 0, 0, 0, 10, 20_000, 300_000}[w.rand.IntN(10)]; size >= 0 {
			if w.cache != nil { // Pebble is slow under the race detector
				size /= 200
			}
			c.value = value.Trusted(fmt.Sprintf(`"%d%s"`, w.serial, noise(size)))
		}
		m.cells[part] = c
		k.Set(Cell{Key: keyOf(n), Part: uint64(part), Value: c.value, Due: k.Now() + c.left})
	case 4:
		tuple := tupleAt(w.rand.Uint64N(2), w.serial)
		m.ids[*tuple] = idLife
		k.Consume(group, tuple)
	case 5, 6:
		m.outputs, w.emitter[w.serial] = append(m.outputs, w.serial), k.Table
		k.Emit(group, new(outputOf(w.serial)))
	case 7:
		if sent := w.sent[k.Table]; len(sent) > 0 {
			i := w.rand.IntN(len(sent))
			k.Done([]uint64{sent[i].Ref})
			for _, n := range own {
				w.live[n].outputs = slices.DeleteFunc(w.live[n].outputs, func(id uint64) bool { return id == sent[i].ID.Lo })
			}
			w.sent[k.Table] = slices.Delete(sent, i, i+1)
		}
	case 8:
		w.floor += w.rand.Uint64N(w.serial-w.floor) / 8
		k.Follow([]topology.Track{{ID: 1, Floor: w.floor}}, true)
	case 9:
		millis := w.rand.Int64N(idLife / 8)
		k.Pass(millis)
		k.SetTimes(int64(w.serial), int64(w.serial))
		for _, n := range own {
			m := &w.live[n]
			m.cells[0].left, m.cells[1].left, m.watermark = m.cells[0].left-millis, m.cells[1].left-millis, int64(w.serial)
			for tuple := range m.ids {
				m.ids[tuple] -= millis
			}
		}
	}
}
