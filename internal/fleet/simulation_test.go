package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/galestream/gale/internal/fleet/schedule"
)

func TestSimulatedFleetIsSafeAndSettles(t *testing.T) {
	rejected := 0
	for seed := range uint64(200) {
		w, rng := newWorld(t), rand.New(rand.NewPCG(seed, 0))
		calm, highest := 4+rng.IntN(60), map[string]int{}
		for range 600 {
			if rng.IntN(calm) == 0 {
				w.disturb(rng)
			} else {
				w.progress(rng)
			}
			for name, a := range w.Assignments {
				if a.Phase == Running && a.Revision < highest[name] {
					w.failf("seed %d: %s went back from revision %d", seed, name, highest[name])
				} else if a.Phase == Running {
					highest[name] = a.Revision
				}
			}
		}
		for _, name := range sorted(w.Workers) {
			if w.workers[name] == nil {
				w.expire(name)
			}
		}
		clear(w.Successors)
		w.settle()
		w.checkSettled()
		for _, name := range sorted(w.Topologies) {
			if w.Topologies[name].Rewinding != "" {
				w.steer(name, func(t *Topology) { t.Rewinding = "" })
			}
		}
		w.join("x", "a")
		w.join("y", "b")
		w.settle()
		w.checkSettled()
		for name, top := range w.Topologies {
			rejected += len(top.Rejected)
			if a := w.Assignments[name]; !top.Killed && w.flaws[name][top.Wanted.Number] == "" && (a.Phase != Running || len(a.Unplaced) > 0) {
				w.failf("seed %d: %s has able workers, and is %+v", seed, name, a)
			}
		}
	}
	if rejected == 0 {
		t.Error("no revision was ever rejected")
	}
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func (w *world) disturb(rng *rand.Rand) {
	worker, name := fmt.Sprint("w", rng.IntN(5)), pick(rng, "p", "q", "r")
	m := w.workers[worker]
	switch n := rng.IntN(16); {
	case n < 6 && w.Workers[worker] == nil:
		w.join(worker, pick(rng, "a", "b", ""))
		w.workers[worker].Settling = n%2 == 0
	case n == 0 && m != nil:
		w.die(worker)
		if rng.IntN(2) == 0 {
			w.Successors[worker] = &Successor{Value: m.holder}
		}
	case n == 1 && m != nil:
		m.Leaving = true
	case n == 2 && m != nil && m.slots[name] != nil && (m.Leaving || m.slots[name].draining): // it runs out of time
		m.slots[name].abort()
	case n < 6:
	case n < 13:
		var components []schedule.Component
		for i := range 1 + rng.IntN(3) {
			components = append(components, component(fmt.Sprint("c", i), 1+rng.IntN(4), pick(rng, "", "", "a", "b")))
			components[i].Stateful = i == 1
		}
		flaw := pick(rng, "", "", "", "type", "open")
		if flaw != "" {
			components = append(components, component("new", 1, ""))
		}
		w.submit(name, flaw, components...)
	default:
		w.steer(name, func(t *Topology) {
			t.Paused, t.Killed, t.Rewinding = !t.Paused, n == 15, ""
			if n == 14 && t.Paused {
				t.Rewinding = "c0"
			}
		})
	}
}

func (w *world) progress(rng *rand.Rand) {
	worker, name := fmt.Sprint("w", rng.IntN(5)), pick(rng, "p", "q", "r")
	m := w.workers[worker]
	switch n := rng.IntN(10); {
	case n == 0:
		w.round()
	case n == 1: // with writes pending, it is a second leader
		w.decide()
	case n < 4 && len(w.pending) > 0:
		w.write()
	case m == nil && w.Workers[worker] != nil && n == 4:
		w.expire(worker)
	case m == nil || w.Topologies[name] == nil:
	case n < 6:
		w.look(worker, name)
	case n < 8:
		w.step(m, name)
	default:
		w.renew(worker)
	}
}

func (w *world) checkSettled() {
	w.t.Helper()
	for _, m := range w.workers {
		if m.Leaving {
			w.failf("%s cannot leave", m.Name)
		}
	}
	for name, t := range w.Topologies {
		a := w.Assignments[name]
		switch {
		case t.Killed && w.Active(name):
			w.failf("%s cannot be killed", name)
		case t.Killed || len(w.workers) == 0:
		case a == nil || a.Revision != t.Wanted.Number || a.Paused != t.Paused || a.Phase != Running && a.Phase != Waiting:
			w.failf("%+v is stuck at %+v", t, a)
		case t.Rewinding != "" && (len(a.Members) > 0 || a.Unplaced[t.Rewinding] != beingRewound):
			w.failf("%+v is not held for its rewind", a)
		case a.WarmUp != nil:
			w.failf("%+v warms up for ever", a)
		case a.Phase == Running && t.OnTrial(), a.Phase == Waiting && len(a.Unplaced) == 0:
			w.failf("%+v has no verdict at %+v", t, a)
		case t.Proven != nil && w.flaws[name][t.Proven.Number] != "":
			w.failf("%s: revision %d was not rejected", name, t.Proven.Number)
		case slices.ContainsFunc(a.Members, func(m Member) bool { return !w.Holds(m) || !w.workers[m.Name].slots[name].running }):
			w.failf("a member of %+v does not run", a)
		}
	}
}
