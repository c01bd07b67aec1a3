package orphan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galestream/gale/internal/admin/orphan"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/durable"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const name = "orders"

var (
	from  = topology.Port{Component: "in", Stream: "default"}
	tuple = wire.Stored{Tuple: topology.Tuple{Parent: &from, Fields: value.Object()}}

	keyedLog, joinLog = state.LogName(state.Keyed, "b", "k"), state.LogName(state.Join, "b", "j")
	tickLog, queueLog = state.LogName(state.Keyed, "b", ""), durable.LogName("b", from)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rig struct {
	*testing.T
	s      *store.Store
	round  uint64
	afresh bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return &rig{T: t, s: storetest.New(t)}
}

func (r *rig) keep(logName string, cells, outputs int) {
	r.round++
	log, table, err := state.Open(r.Context(), r.s, name, logName, state.Options{Tasks: 1}, state.Run{Epoch: topology.ID{Lo: 1}, Round: r.round, Afresh: r.afresh})
	must(r.T, err)
	for i := range cells {
		v := value.Int(int64(i))
		table.Set(state.Cell{Key: turn.NewKey(v, v.AppendCanonical(nil)), Value: v})
	}
	for range outputs {
		table.Emit(0, &tuple)
	}
	must(r.T, log.Write(r.Context(), log.Cut(table), false))
}

func (r *rig) enqueue(tuples int) {
	q, err := durable.Open(r.Context(), r.s.Log(name, queueLog), 1000, 1<<20)
	must(r.T, err)
	_, err = q.Append(r.Context(), slices.Repeat([]wire.Stored{tuple}, tuples), false)
	must(r.T, err)
	must(r.T, q.Close())
}

func (r *rig) begin() topology.ID {
	epoch, err := runstate.Begin(r.Context(), r.s, name)
	must(r.T, err)
	return epoch
}

func (r *rig) expectLogs(want ...string) {
	r.Helper()
	got, err := r.s.Logs(r.Context(), name)
	must(r.T, err)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Fatalf("the logs are %v, want %v", got, want)
	}
}

func (r *rig) check(plan *topology.Plan, force bool) *orphan.Update {
	r.Helper()
	u, err := orphan.Check(r.Context(), r.s, plan, force)
	must(r.T, err)
	return u
}

func (r *rig) refused(plan *topology.Plan, lines ...string) {
	r.Helper()
	_, err := orphan.Check(r.Context(), r.s, plan, false)
	if err == nil || !slices.Equal(strings.Split(err.Error(), "\n  ")[1:], lines) {
		r.Errorf("got %v\nwant %q", err, lines)
	}
}

func (r *rig) sweep(u *orphan.Update, deleted, kept string) {
	r.Helper()
	d, k, err := u.Sweep(r.Context())
	if must(r.T, err); strings.Join(d, "; ") != deleted || strings.Join(k, "; ") != kept {
		r.Errorf("deleted %q and kept %q", d, k)
	}
}

// planOf has the spout in and, unless it is nil, the bolt b.
func planOf(spout topology.SpoutInfo, bolt *topology.BoltPlan) *topology.Plan {
	plan := &topology.Plan{Name: name, Components: []*topology.Component{{Ref: "in", Spout: &topology.SpoutPlan{Info: spout}}}}
	if bolt != nil {
		plan.Components = append(plan.Components, &topology.Component{Ref: "b", Bolt: bolt})
	}
	return plan
}

func with(bolt *topology.BoltPlan) *topology.Plan { return planOf(topology.SpoutInfo{}, bolt) }

func TestRefusalSaysWhatAndWhy(t *testing.T) {
	r := newRig(t)
	r.keep(keyedLog, 1200, 1)
	r.keep(joinLog, 1, 0)
	r.enqueue(3)
	const (
		backlog = `the backlog of "b" from in.default (3 tuples): `
		join    = `the join of "b" (1 waiting item): `
		keyed   = `the state of "b" (1,200 values, 1 undelivered tuple): `
	)
	same := with(&topology.BoltPlan{
		State: &topology.StatePlan{Signature: "k"}, Join: &topology.JoinPlan{Signature: "j"}, Tick: time.Second,
		Inputs: []topology.Input{{From: from, Durable: true}},
	})
	r.sweep(r.check(same, true), "", "")
	r.refused(with(nil),
		backlog+"the bolt is removed or renamed; --force makes dead letters of it",
		join+"the bolt is removed or renamed; --force deletes it",
		keyed+"the bolt is removed or renamed; --force deletes it")
	r.refused(with(&topology.BoltPlan{State: &topology.StatePlan{}, Join: &topology.JoinPlan{}, Inputs: []topology.Input{{From: from}}}),
		backlog+"the input is no longer durable; --force hands it to the bolt",
		join+"the bolt's inputs or its join.key have changed; --force deletes it",
		keyed+"the bolt's type has changed, or the grouping or fields of its first input; --force deletes it")
	r.refused(with(&topology.BoltPlan{State: &topology.StatePlan{Keeping: topology.Keeping{OwnKey: true}}, Join: &topology.JoinPlan{Signature: "j"}, Inputs: []topology.Input{{From: from, Durable: true}}}),
		keyed+"the bolt's type or key has changed, or a setting that shapes its state, such as a window's size, time or aggregate; --force deletes it")
	r.refused(with(&topology.BoltPlan{Tick: time.Second}),
		backlog+"the bolt no longer has that input; --force hands it to the bolt",
		join+"the bolt no longer has a join; --force deletes it",
		keyed+"the bolt no longer keeps state; --force deletes it")

	forced := r.check(with(nil), true)
	r.expectLogs(keyedLog, joinLog, queueLog)
	r.sweep(forced, `the join of "b" (1 waiting item); the state of "b" (1,200 values, 1 undelivered tuple)`, "")
	r.expectLogs(queueLog)
}

func TestOutputsOfATickNeedAPlace(t *testing.T) {
	r := newRig(t)
	r.keep(tickLog, 0, 2)
	r.check(with(&topology.BoltPlan{Tick: time.Second}), false)
	r.refused(with(nil), `the state of "b" (2 undelivered tuples): the bolt is removed or renamed; --force deletes it`)
}

func TestEmptyStateGoesUnlessItFillsMeanwhile(t *testing.T) {
	r := newRig(t)
	r.keep(keyedLog, 0, 0)
	r.keep(joinLog, 0, 0)
	r.expectLogs(keyedLog, joinLog)
	if holds, err := orphan.Holds(t.Context(), r.s, name); holds || err != nil {
		t.Errorf("empty logs hold something: %v, %v", holds, err)
	}
	u := r.check(with(nil), false)
	r.keep(keyedLog, 1, 0)
	r.sweep(u, "", `the state of "b" (1 value)`)
	r.expectLogs(keyedLog)
	if holds, err := orphan.Holds(t.Context(), r.s, name); !holds || err != nil {
		t.Errorf("a value is not held: %v", err)
	}
}

func TestStateOfAFinishedRunGoesIfTheInputIsReadAgain(t *testing.T) {
	const line = `the state of "b" (1 value): the bolt is removed or renamed; --force deletes it`
	r, file := newRig(t), planOf(topology.SpoutInfo{Positional: true}, nil)
	r.keep(keyedLog, 1, 0)
	must(t, runstate.Finish(t.Context(), r.s, name, r.begin()))
	r.refused(file, line) // its source went on where it was
	r.afresh = true
	r.keep(keyedLog, 1, 0)
	epoch := r.begin()
	r.refused(file, line)
	must(t, runstate.Finish(t.Context(), r.s, name, epoch))
	u := r.check(file, false)
	r.enqueue(1)
	r.refused(file, `the backlog of "b" from in.default (1 tuple): the bolt is removed or renamed; --force makes dead letters of it`)
	r.begin()
	r.sweep(u, `the state of "b" (1 value)`, "")
	r.expectLogs(queueLog)
}

func TestPurge(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	epoch := r.begin()
	r.keep(keyedLog, 2, 0)
	r.keep(tickLog, 0, 0)
	r.enqueue(3)
	other := r.s.Log(name+"2", keyedLog)
	must(t, other.Create(ctx))
	for _, at := range [][2]string{
		{joinLog, "damaged"}, {"spool", "rows"}, {queue.LogName("in", 0), "in"}, {"dead", "b"}, {"revisions", "revision"},
		{"resume", resume.OfRun.Topic("b", 1)}, {"resume", resume.OfRun.Topic("b", 2)}, {"resume", resume.ReplayTopic("b")},
	} {
		_, err := queue.Write(ctx, r.s.Log(name, at[0]), at[1], []wire.Stored{tuple})
		must(t, err)
	}
	var told []string
	for range 2 {
		must(t, orphan.Purge(ctx, r.s, name, func(what string) { told = append(told, what) }))
	}
	if !slices.EqualFunc(told, []string{
		`the backlog of "b" from in.default (3 tuples)`, `the join of "b"`, `the stored messages of "in" (`, "the spooled rows (",
		`the state of "b" (2 values)`, `the parked tuples of "b"`,
	}, strings.HasPrefix) {
		t.Errorf("it told of %q", told)
	}
	r.expectLogs("dead", "revisions", "resume")
	if topics, err := resume.Log(r.s, name).Topics(ctx, ">"); len(topics) != 1 || topics[resume.ReplayTopic("b")] != 1 {
		t.Errorf("the resume queue has %v, %v; want only the dead letter that is being replayed", topics, err)
	}
	if logs, err := r.s.Logs(ctx, name+"2"); len(logs) != 1 {
		t.Errorf("another topology has the logs %v, %v", logs, err)
	}
	if r.begin() == epoch {
		t.Error("the next run resumes")
	}
	for _, at := range [][2]string{{"dead", "b"}, {"resume", resume.ReplayTopic("b")}} {
		must(t, r.s.Log(name, at[0]).Purge(ctx, at[1]))
	}
	must(t, orphan.Purge(ctx, r.s, name, nil))
	r.expectLogs("revisions")
}
