package member

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/worker/internal/observe"
)

// A component that failed here is tried again after a time, which doubles.
const (
	firstRefusal = 15 * time.Second
	lastRefusal  = 5 * time.Minute
)

// A lease is one NATS message, so only this many refusals of a revision say why.
const mostReasons = 32

// revisions is the revisions of one topology that a worker may be asked to run.
type revisions struct {
	m      *membership
	name   string
	loaded map[int]*revision
}

// revision is a stored revision as this worker's program sees it.
type revision struct {
	plan *topology.Plan
	err  error // why there is no plan
	// refused has the reason for each component that cannot run here.
	refused map[string]refusal
	penalty time.Duration
}

type refusal struct {
	reason string
	until  time.Time // zero for one that lasts
}

// load makes sure that the revisions which the records name, and no others, are checked.
func (rs *revisions) load(ctx context.Context, t *fleet.Topology, a *fleet.Assignment) error {
	needed := map[int]uint64{t.Wanted.Number: t.Wanted.Seq}
	if t.Proven != nil {
		needed[t.Proven.Number] = t.Proven.Seq
	}
	if a.Revision != 0 {
		needed[a.Revision] = a.Seq
	}
	maps.DeleteFunc(rs.loaded, func(number int, _ *revision) bool { return needed[number] == 0 })
	for number, seq := range needed {
		if rs.loaded[number] == nil {
			stored, err := fleet.LoadRevision(ctx, rs.m.host.Session.Store, rs.name, seq)
			if err != nil {
				return err
			}
			rs.loaded[number] = rs.check(stored)
		}
	}
	return nil
}

// check finds out, without opening anything, whether this program has each
// component's type and its variables.
func (rs *revisions) check(stored *fleet.Revision) *revision {
	r := &revision{refused: map[string]refusal{}}
	r.plan, r.err = rs.m.Types.Adopt(stored.Spec, stored.Declared)
	if r.err == nil && !rs.m.AllowShell {
		forbidPrograms(r.plan)
	}
	for _, shape := range stored.Components {
		err := r.err
		if !shape.Allows(rs.m.Labels) {
			continue
		} else if err == nil {
			err = configurable(r.plan.Component(shape.Ref), rs.m.host.Env)
		}
		if err != nil {
			r.refused[shape.Ref] = refusal{reason: observe.Brief(err)}
		}
	}
	return r
}

// forbidPrograms makes the components that start programs fail to configure. So they are refused,
// and would not be opened even if an assignment gave them to this worker.
func forbidPrograms(plan *topology.Plan) {
	for _, c := range plan.Components {
		switch {
		case !c.StartsPrograms():
		case c.Bolt != nil:
			c.Bolt.Configure = forbidden[topology.BoltConfig]
		default:
			c.Spout.Configure = forbidden[topology.SpoutConfig]
		}
	}
}

func forbidden[C any](setting.Env) (none C, _ []string, _ error) {
	return none, nil, errors.New("it runs a program, which only a worker that was started with --allow-shell does")
}

func configurable(c *topology.Component, env setting.Env) (err error) {
	if c.Bolt != nil {
		_, _, err = c.Bolt.Configure(env)
	} else {
		_, _, err = c.Spout.Configure(env)
	}
	if c.Integration != nil {
		_, _, integrationErr := c.Integration.Configure(env)
		err = errors.Join(err, integrationErr)
	}
	return err
}

// refuseFor refuses, for a while, the components that a failure concerns, or all
// if that is nil.
func (r *revision) refuseFor(concerns func(*topology.Component) bool, err error) {
	if r.plan == nil {
		return
	}
	r.penalty = min(max(2*r.penalty, firstRefusal), lastRefusal)
	for _, c := range r.plan.Components {
		if _, already := r.refused[c.Ref]; !already && (concerns == nil || concerns(c)) {
			r.refused[c.Ref] = refusal{observe.Brief(err), time.Now().Add(r.penalty)}
		}
	}
}

// refusals returns them for a report, and the time until one runs out, if any will.
func (rs *revisions) refusals() (all map[int]map[string]string, next time.Duration) {
	all = map[int]map[string]string{}
	for number, r := range rs.loaded {
		all[number] = map[string]string{}
		for i, ref := range slices.Sorted(maps.Keys(r.refused)) {
			refusal := r.refused[ref]
			all[number][ref] = refusal.reason
			if i >= mostReasons {
				all[number][ref] = "refused"
			}
			if left := max(time.Until(refusal.until), 1); !refusal.until.IsZero() && (next == 0 || left < next) {
				next = left
			}
		}
	}
	return all, next
}

// forgive drops the refusals that have run out.
func (rs *revisions) forgive() {
	for _, r := range rs.loaded {
		maps.DeleteFunc(r.refused, func(_ string, refusal refusal) bool {
			return !refusal.until.IsZero() && time.Now().After(refusal.until)
		})
	}
}
