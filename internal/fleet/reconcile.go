package fleet

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/fleet/schedule"
)

// A worker that fails to open a component refuses it, and the next start tries
// others. The old revision is down meanwhile, so an update gets only so many.
const mostTries = 3

// beingRewound is the obstacle of a topology that has stopped for a rewind.
const beingRewound = "it is being rewound; if `gale rewind` was interrupted, repeat it"

// Change is one record for the leader to write: a Topology or an Assignment.
type Change struct {
	Name       string
	Topology   *Topology
	Assignment *Assignment
	// Why is for the log.
	Why string
	// Finished says that a killed topology had reached the end of its input.
	Finished bool
	// Afresh says that the assignment begins a new run in place of the one before.
	Afresh bool
	// Death says that a member has lost its lease with tasks running, which a tuple may have caused.
	Death bool
}

// Reconcile returns the next step for each topology that needs one. It is a pure
// function of the view, so a new leader goes on where the last one died.
func Reconcile(v *View) (changes []Change) {
	r := reconciler{View: v}
	for _, name := range slices.Sorted(maps.Keys(v.Workers)) {
		if w := v.Workers[name].Value; !w.Leaving && !v.returning(name) {
			r.workers = append(r.workers, schedule.Worker{Name: name, Host: w.Host, Labels: w.Labels})
		}
	}
	var goals []goal
	var toPlace []schedule.Topology
	for _, name := range slices.Sorted(maps.Keys(v.Topologies)) {
		g := goal{t: v.Topologies[name], a: v.Assignments[name]}
		if g.a == nil {
			g.a = &Assignment{Phase: Stopped}
		}
		g.version, g.verdict = r.judge(g.t, g.a)
		problem := r.problem(name, g.version, g.a)
		if g.t.Rewinding != "" {
			g.obstacles, problem = map[string]string{g.t.Rewinding: beingRewound}, schedule.Topology{}
		} else if g.t.Proven == nil {
			// A first start is all or nothing, and nothing makes way for one that waits.
			if g.obstacles = schedule.Obstacles(r.workers, problem); len(g.obstacles) > 0 {
				problem = schedule.Topology{}
			}
		}
		goals, toPlace = append(goals, g), append(toPlace, problem)
	}
	for i, placement := range schedule.Schedule(r.workers, toPlace) {
		g := goals[i]
		change := g.verdict
		if change == nil {
			change = r.advance(g, placement)
		}
		if change != nil {
			change.Name = g.t.Name
			changes = append(changes, *change)
		}
	}
	return changes
}

type reconciler struct {
	*View
	workers []schedule.Worker
}

// goal is one topology, with the revision that should run now, if any.
type goal struct {
	t       *Topology
	a       *Assignment
	version *Version
	verdict *Change // on the revision that is on trial
	// obstacles are those of a first start, or of a rewind.
	obstacles map[string]string
}

func (r *reconciler) problem(name string, version *Version, a *Assignment) schedule.Topology {
	if version == nil {
		return schedule.Topology{}
	}
	refusals := make([]map[string]string, len(r.workers))
	checked := make([]bool, len(r.workers))
	for i, w := range r.workers {
		refusals[i], checked[i] = r.Workers[w.Name].Value.Reports[name].Refusals[version.Number]
	}
	return schedule.Topology{Components: version.Components, Previous: a.Placement, Refusal: func(worker int, ref string) string {
		if !checked[worker] {
			return "it has not checked this revision yet"
		}
		return refusals[worker][ref]
	}}
}

// judge picks the revision to run, and ends a trial where it can.
func (r *reconciler) judge(t *Topology, a *Assignment) (*Version, *Change) {
	tried := a.Revision == t.Wanted.Number && len(a.Members) > 0
	switch {
	case t.Killed:
		return nil, nil
	case !t.OnTrial():
		return &t.Wanted, nil
	case tried && !slices.ContainsFunc(a.Members, func(m Member) bool { return r.report(t.Name, a, m).State != Ready }):
		// This is written before it runs, so that a submit at the same moment
		// cannot send the fleet back to an older revision.
		next := *t
		next.Proven, next.Started = &t.Wanted, append(slices.Clone(t.Started), t.Wanted.Number)
		return &t.Wanted, &Change{Topology: &next, Why: fmt.Sprintf("revision %d has started", t.Wanted.Number)}
	case !tried && slices.ContainsFunc(r.workers, func(w schedule.Worker) bool {
		_, checked := r.Workers[w.Name].Value.Reports[t.Name].Refusals[t.Wanted.Number]
		return !checked
	}):
		return t.Proven, nil
	case t.Proven == nil:
		return &t.Wanted, nil
	case len(r.workers) == 0:
		return t.Proven, nil // there is nobody to judge it by
	}
	var reasons []string
	if tried && a.Tries >= mostTries {
		for _, m := range a.Members {
			if report := r.report(t.Name, a, m); report.State == Failed {
				reasons = append(reasons, fmt.Sprintf("worker %s: %s", m.Name, report.Error))
			}
		}
	}
	if len(reasons) == 0 {
		// What cannot be placed today, for the same reason, is no ground to refuse an update.
		obstacles := schedule.Obstacles(r.workers, r.problem(t.Name, &t.Wanted, a))
		already := schedule.Obstacles(r.workers, r.problem(t.Name, t.Proven, a))
		maps.DeleteFunc(obstacles, func(ref, why string) bool { return already[ref] == why })
		reasons = Explain(obstacles)
	}
	if len(reasons) == 0 {
		return &t.Wanted, nil
	}
	next := *t
	next.Wanted, next.Rejected = *t.Proven, map[int]string{t.Wanted.Number: clip(strings.Join(reasons, "\n"), rejectionSize)}
	maps.Copy(next.Rejected, t.Rejected)
	return t.Proven, &Change{Topology: &next, Why: fmt.Sprintf("revision %d cannot start: %s", t.Wanted.Number, reasons[0])}
}

// Explain puts the reasons why components are unplaced in words, one each.
func Explain(unplaced map[string]string) (reasons []string) {
	for _, ref := range slices.Sorted(maps.Keys(unplaced)) {
		reasons = append(reasons, fmt.Sprintf("%q cannot be placed: %s", ref, unplaced[ref]))
	}
	return reasons
}

// report returns what a member says of this generation, if anything.
func (r *reconciler) report(name string, a *Assignment, m Member) Report {
	if r.Holds(m) {
		if report := r.Workers[m.Name].Value.Reports[name]; report.Generation == a.Generation {
			return report
		}
	}
	return Report{}
}

// advance moves a generation on, or replaces one that is over.
func (r *reconciler) advance(g goal, placement schedule.Placement) *Change {
	a, next := g.a, r.next(g, placement)
	if next == nil {
		return nil
	}
	lost, states, ended := "", map[State]int{}, !a.Paused && len(a.Unplaced) == 0
	for _, m := range a.Members {
		report := r.report(g.t.Name, a, m)
		if !r.Holds(m) {
			report.State = Aborted
		}
		if report.State == Aborted || report.State == Failed {
			lost = m.Name
		}
		states[report.State]++
		ended = ended && report.Ended
	}
	enter := func(phase Phase, why string) *Change {
		moved := *a
		moved.Phase, moved.Final = phase, g.t.Killed
		for ref := range a.Workers { // what is parked for a component that goes becomes dead letters
			moved.Final = moved.Final || next.Workers[ref] == nil && next.Unplaced[ref] == ""
		}
		return &Change{Assignment: &moved, Why: why}
	}
	why := differs(a, next)
	switch a.Phase {
	case Starting:
		if why == "" && lost == "" {
			if states[Ready] < len(a.Members) {
				return nil
			}
			return enter(Running, "")
		}
		if next.Revision == a.Revision {
			next.Tries = a.Tries + 1
		}
	case Running, Draining:
		switch {
		case states[Done] == len(a.Members):
		case lost != "":
			change := enter(Aborting, "worker "+lost+" is lost")
			change.Death = slices.ContainsFunc(a.Members, func(m Member) bool { return !r.Holds(m) })
			return change
		case a.Phase == Running && why == tasksMove && r.awaitsSettling(g.t.Name, a, next):
			return nil
		case a.Phase == Running && why != "":
			switch w := r.warmUp(g, next); {
			case w == nil || w == a.WarmUp && r.warmed(g.t.Name, w):
				return enter(Draining, why)
			case w == a.WarmUp:
				return nil
			default:
				warming := *a
				warming.WarmUp = w
				return &Change{Assignment: &warming, Why: "the state that moves is loaded first, and " + why}
			}
		case a.Phase == Running && (a.WarmUp != nil || !maps.Equal(a.Unplaced, next.Unplaced)):
			same := *a // the same components are unplaced, if for other reasons
			same.Unplaced, same.WarmUp = next.Unplaced, nil
			return &Change{Assignment: &same}
		default:
			return nil
		}
	case Aborting:
		if states[Aborted]+states[Failed] < len(a.Members) {
			return nil
		}
	default:
		if why == "" {
			return nil
		}
	}
	if next.Phase != Stopped && r.awaitsSuccessor(a) {
		return nil
	}
	return &Change{
		Assignment: next, Finished: next.Phase == Stopped && a.Phase == Draining && ended,
		Afresh: a.Phase != Stopped && next.Phase != Stopped && a.Epoch != next.Epoch,
	}
}

// next is the generation that would follow a, or nil while that is not known.
func (r *reconciler) next(g goal, placement schedule.Placement) *Assignment {
	// Rounds of parking are ordered by this number, those of `gale run` included.
	next := &Assignment{Generation: max(g.a.Generation, r.cursor) + 1, Phase: Stopped}
	if g.version == nil {
		if g.t.Killed || len(g.a.Members) > 0 {
			return next
		}
		return nil
	}
	next.Phase, next.Placement, next.Paused = Waiting, placement, g.t.Paused
	next.Epoch, next.Revision, next.Seq = g.t.Epoch, g.version.Number, g.version.Seq
	if len(g.obstacles) > 0 {
		next.Unplaced = g.obstacles
	}
	abridge(next.Unplaced)
	if g.t.OnTrial() && g.t.Proven != nil || g.t.Rewinding != "" { // the placement before may be needed again, with its files
		maps.Copy(next.Hosts, g.a.Hosts)
	}
	for _, c := range g.version.Components {
		for _, name := range next.Workers[c.Ref] {
			if member := (Member{name, r.Workers[name].Holder}); !slices.Contains(next.Members, member) {
				next.Phase, next.Members = Starting, append(next.Members, member)
			}
		}
	}
	next.Left = r.leavers(g.a)
	return next
}

const tasksMove = "tasks are moving"

// differs says why a must give way to next, or "" if it need not.
func differs(a, next *Assignment) string {
	switch {
	case (a.Phase == Stopped) != (next.Phase == Stopped):
		return "it is being killed"
	case a.Revision != next.Revision:
		return fmt.Sprintf("revision %d takes over", next.Revision)
	case a.Epoch != next.Epoch:
		return "it runs afresh"
	case a.Paused != next.Paused:
		return "it is being paused or resumed"
	case !slices.Equal(a.Members, next.Members) || len(a.Members) > 0 && !reflect.DeepEqual(a.Workers, next.Workers):
		return tasksMove
	case len(a.Members) == 0 && !maps.Equal(a.Unplaced, next.Unplaced):
		return "the obstacles have changed"
	}
	return ""
}

// warmUp returns what is to be loaded before the running generation gives way to next, or nil.
// If that has been asked for already, it returns the assignment's own.
func (r *reconciler) warmUp(g goal, next *Assignment) *WarmUp {
	a := g.a
	hurried := slices.ContainsFunc(a.Members, func(m Member) bool { return r.report(g.t.Name, a, m).Hurry })
	if hurried || next.Phase != Starting || a.Epoch != next.Epoch || a.Paused || next.Paused {
		return nil
	}
	w := &WarmUp{ID: next.Generation, Revision: next.Revision, Workers: map[string][]string{}}
	for _, c := range g.version.Components {
		if from, to := a.Workers[c.Ref], next.Workers[c.Ref]; c.Stateful && len(from) > 0 && len(to) > 0 && !slices.Equal(from, to) {
			w.Workers[c.Ref] = to
		}
	}
	switch {
	case len(w.Workers) == 0:
		return nil
	case a.WarmUp != nil && a.WarmUp.Revision == w.Revision && reflect.DeepEqual(a.WarmUp.Workers, w.Workers):
		return a.WarmUp
	}
	return w
}

// warmed reports whether every worker that a warm-up names has caught up.
func (r *reconciler) warmed(name string, w *WarmUp) bool {
	for _, workers := range w.Workers {
		if slices.ContainsFunc(workers, func(worker string) bool { return r.Workers[worker].Value.Reports[name].Warmed != w.ID }) {
			return false
		}
	}
	return true
}
