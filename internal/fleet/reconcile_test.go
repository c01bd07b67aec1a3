package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/fleet/schedule"
)

func component(ref string, tasks int, role string) schedule.Component {
	c := schedule.Component{Ref: ref, Tasks: tasks}
	if role != "" {
		c.Placement = map[string]string{"role": role}
	}
	return c
}

var wide, added = component("in", 2, ""), component("new", 1, "")

// running returns a world in which revision 1 of t runs on the workers a and b.
func running(t *testing.T) *world {
	w := newWorld(t)
	w.join("a", "")
	w.join("b", "")
	w.submit("t", "", wide)
	w.expect("starting 1, running 1")
	return w
}

// expect settles the world, and checks the phase and revision of each assignment of t.
func (w *world) expect(want string) {
	w.t.Helper()
	var got []string
	for last := w.Assignments["t"]; w.round() && len(got) < 10; {
		if a := w.Assignments["t"]; a != last {
			last, got = a, append(got, fmt.Sprint(a.Phase, " ", a.Revision))
		}
	}
	if strings.Join(got, ", ") != want {
		w.failf("got %q, want %q", got, want)
	}
}

func TestHandovers(t *testing.T) {
	const again = "draining 1, starting 1, running 1"
	for name, test := range map[string]struct {
		event          func(*world)
		want, rejected string
	}{
		"update":       {func(w *world) { w.submit("t", "", wide, added) }, "draining 1, starting 2, running 2", ""},
		"idle joins":   {func(w *world) { w.join("c", "") }, "", ""},
		"leave":        {func(w *world) { w.workers["a"].Leaving = true }, again, ""},
		"death":        {func(w *world) { w.die("a"); w.expire("a") }, "aborting 1, starting 1, running 1", ""},
		"restart":      {func(w *world) { w.join("a", "") }, "aborting 1, starting 1, running 1", ""},
		"pause":        {func(w *world) { w.steer("t", func(t *Topology) { t.Paused = true }) }, again, ""},
		"kill":         {func(w *world) { w.steer("t", func(t *Topology) { t.Killed = true }) }, "draining 1, stopped 0", ""},
		"missing type": {func(w *world) { w.submit("t", "type", wide, added) }, "", `"new" cannot be placed: worker a: no such type`},
		"no label":     {func(w *world) { w.submit("t", "", component("in", 1, "x")) }, "", `"in" cannot be placed: no worker has the labels role=x`},
		"cannot open":  {func(w *world) { w.submit("t", "open", wide, added) }, "draining 1, starting 2, starting 2, starting 1, running 1", `"new" cannot be placed: worker a: cannot open`},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			test.event(w)
			w.expect(test.want)
			if got := w.Topologies["t"].Rejected[2]; got != test.rejected {
				t.Errorf("revision 2 was rejected for %q", got)
			}
		})
	}
}

func TestSilentMemberIsWaitedForUntilItsLeaseEnds(t *testing.T) {
	w := running(t)
	w.die("a")
	w.steer("t", func(t *Topology) { t.Paused = true })
	w.expect("draining 1")
	w.expire("a")
	w.expect("aborting 1, starting 1, running 1")
}

func TestSubmitAsARevisionStartsNeverGoesBack(t *testing.T) {
	w := running(t)
	w.submit("t", "", wide, added)
	for a := w.Assignments["t"]; a.Revision != 2 || a.Phase != Running; a = w.Assignments["t"] {
		w.round()
	}
	w.submit("t", "", component("in", 1, "x"))
	w.expect("")
}

func TestFirstStartIsAllOrNothingAndLaterOnesAreNot(t *testing.T) {
	w := newWorld(t)
	w.join("a", "")
	w.submit("t", "", wide, component("sms", 1, "sms"))
	w.expect("waiting 1")
	w.join("b", "sms")
	w.expect("starting 1, running 1")
	w.workers["b"].Leaving = true
	w.expect("draining 1, starting 1, running 1")
	w.submit("t", "", wide, component("sms", 2, "sms"))
	w.expect("draining 1, starting 2, running 2")

	w.join("c", "sms")
	w.look("c", "t").Refusals = map[int]map[string]string{2: {"in": "no such type", "sms": "TOKEN is not set"}}
	w.expect("running 2")
	if got := w.Assignments["t"].Unplaced["sms"]; got != "worker c: TOKEN is not set" {
		t.Errorf("the reason is %q", got)
	}
}

func TestWaitingTopologyMovesNoOther(t *testing.T) {
	w := newWorld(t)
	w.join("a", "a")
	w.join("b", "")
	w.submit("t", "", added)
	w.expect("starting 1, running 1")
	w.submit("waits", "", component("heavy", 5, "a"), component("nowhere", 1, "x"))
	w.expect("")
}

func TestLastWorkerToLeaveRejectsNothing(t *testing.T) {
	w := running(t)
	w.workers["a"].Leaving, w.workers["b"].Leaving = true, true
	w.submit("t", "", wide, added)
	w.expect("draining 1, waiting 1")
	w.join("c", "")
	w.expect("starting 2, running 2")
}

func TestRejectedRevisionKeepsTheTieToAHost(t *testing.T) {
	w := running(t)
	w.submit("t", "", schedule.Component{Ref: "file", Tasks: 1, OnHost: true})
	w.settle()
	w.join("far", "")
	w.workers["far"].Host = "other"
	w.submit("t", "open", added)
	w.expect("draining 2, starting 3, starting 3, starting 3, starting 2, running 2")
}

func TestKillFinishesARunOnlyAtTheEndOfItsInput(t *testing.T) {
	for _, ended := range [][]string{nil, {"a"}, {"a", "b"}} {
		w := running(t)
		w.steer("t", func(t *Topology) { t.Killed = true })
		w.round()
		for name, m := range w.workers {
			m.slots["t"].State, m.slots["t"].Ended = Done, slices.Contains(ended, name)
			w.renew(name)
		}
		if c := Reconcile(w.View)[0]; !w.Assignments["t"].Final || c.Assignment.Phase != Stopped || c.Finished != (len(ended) == 2) {
			t.Errorf("with %q at their end: %+v", ended, c)
		}
	}
}

func TestStateThatMovesIsLoadedBeforeTheDrain(t *testing.T) {
	const again = "draining 1, starting 1, running 1"
	for name, test := range map[string]struct {
		event func(*world)
		want  string
	}{
		"it catches up":    {func(w *world) { w.workers["c"].slow = false }, again},
		"a member hurries": {func(w *world) { w.workers["a"].slots["t"].Hurry = true }, again},
		"a member dies":    {func(w *world) { w.die("a"); w.expire("a") }, "aborting 1, starting 1, running 1"},
		"it dies":          {func(w *world) { w.die("c"); w.expire("c") }, "running 1"},
		"pause":            {func(w *world) { w.steer("t", func(t *Topology) { t.Paused = true }) }, again},
		"kill":             {func(w *world) { w.steer("t", func(t *Topology) { t.Killed = true }) }, "draining 1, stopped 0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.join("a", "")
			w.join("b", "")
			w.submit("t", "", schedule.Component{Ref: "count", Tasks: 3, Stateful: true})
			w.expect("starting 1, running 1")
			w.join("c", "")
			w.workers["c"].slow = true
			w.expect("running 1")
			if a := w.Assignments["t"]; a.WarmUp == nil || !slices.Contains(a.WarmUp.Workers["count"], "c") || len(a.Members) != 2 {
				t.Fatalf("while c loads: %+v", a)
			}
			test.event(w)
			w.expect(test.want)
			if a := w.Assignments["t"]; a.WarmUp != nil {
				t.Errorf("in the end: %+v", a)
			}
		})
	}
}

func TestAWorkerThatRestartsAfterACrashGetsItsTasksBackInOneGeneration(t *testing.T) {
	for name, comes := range map[string]bool{"it comes": true, "it never comes": false} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			w.submit("elsewhere", "", added)
			w.settle()
			elsewhere, before := w.Assignments["elsewhere"], w.Assignments["t"]
			lost := map[string]string{"a": "b", "b": "a"}[elsewhere.Members[0].Name]
			w.die(lost)
			w.Successors[lost] = &Successor{Value: w.Workers[lost].Holder}
			w.expire(lost)
			w.expect("aborting 1")
			if comes {
				w.join(lost, "")
				if changes := Reconcile(w.View); len(changes) > 0 {
					t.Fatalf("before it has checked the revisions: %+v", changes[0].Assignment)
				}
			} else {
				delete(w.Successors, lost)
			}
			w.expect("starting 1, running 1")
			if got := w.Assignments["t"].Workers["in"]; slices.Equal(got, before.Workers["in"]) != comes || w.Assignments["elsewhere"] != elsewhere {
				t.Errorf("the tasks are on %v, and the other topology is %+v", got, w.Assignments["elsewhere"])
			}
			w.submit("later", "", added)
			if changes := Reconcile(w.View); len(changes) > 0 {
				t.Errorf("a topology that it has yet to check brings about %+v", changes[0])
			}
		})
	}
}

func TestARollingRestartTakesOneHandoverForEachWorkerAndOneMore(t *testing.T) {
	const again = "draining 1, starting 1, running 1"
	w, names := newWorld(t), []string{"a", "b", "c"}
	for _, name := range names {
		w.join(name, "")
	}
	w.submit("t", "", component("in", 3, ""))
	w.settle()
	for _, name := range names {
		w.workers[name].Leaving = true
		w.expect(again)
		if members := w.Assignments["t"].Members; len(members) != 2 {
			t.Fatalf("without %s, it runs on %v", name, members)
		}
		w.join(name, "")
		w.workers[name].Settling = true
		w.expect("")
	}
	w.workers["c"].Settling = false
	w.expect(again)
}

func TestASettlingWorkerTakesWhatNoOtherCanRun(t *testing.T) {
	w := running(t)
	w.join("c", "sms")
	w.submit("t", "", wide, component("sms", 1, "sms"))
	w.settle()
	w.workers["c"].Leaving = true
	w.settle()
	w.join("c", "sms")
	w.workers["c"].Settling = true
	w.expect("draining 2, starting 2, running 2")
}

func TestARescaledTaskGoesWhereItsStateIs(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.join(name, "")
	}
	for _, want := range []string{"a b c", "a a b b c c", "a b c", "a b b c", "b c"} {
		w.submit("t", "", schedule.Component{Ref: "count", Tasks: len(strings.Fields(want)), Stateful: true})
		w.settle()
		if got := strings.Join(w.Assignments["t"].Workers["count"], " "); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
