package orphan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/durable"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
)

// Update is the change of a topology to a plan, as far as its store is concerned.
type Update struct {
	store *store.Store
	plan  *topology.Plan
	force bool
	// spent says that the last run finished.
	spent bool

	// Found says that some log had no place before the plan started, if only an empty one.
	Found bool
	// Consequences has a line for each thing that force gives up.
	Consequences []string
	// Notes has a line for each change that has another effect than it seems to.
	Notes []string
}

// Check looks at the store before a plan starts, and changes nothing. Without force
// it refuses a plan that has no place for something that is stored, or would have it count messages again.
func Check(ctx context.Context, s *store.Store, plan *topology.Plan, force bool) (*Update, error) {
	u := &Update{store: s, plan: plan, force: force}
	orphans, err := u.orphans(ctx)
	if err != nil {
		return nil, err
	}
	last, _, err := runstate.Last(ctx, s, plan.Name)
	if err != nil {
		return nil, err
	}
	u.spent, u.Found = last.Finished, len(orphans) > 0
	for _, h := range orphans {
		if !h.empty() && !u.discards(&h) {
			why, fate := explain(&h, plan)
			u.Consequences = append(u.Consequences, fmt.Sprintf("%s: %s; --force %s", &h, why, fate))
		}
	}
	if len(u.Consequences) > 0 && !force {
		return nil, fmt.Errorf("%s has stored what this version has no place for, so nothing was changed:\n  %s",
			plan.Name, strings.Join(u.Consequences, "\n  "))
	}
	rereads, err := u.rereads(ctx)
	if err != nil {
		return nil, err
	}
	repeats, err := u.unknownRepeats(ctx, last)
	rereads = append(rereads, repeats...)
	if len(rereads) > 0 && !force {
		return nil, fmt.Errorf("this version of %s would read messages into state a second time, so nothing was changed:\n  %s", plan.Name, strings.Join(rereads, "\n  "))
	}
	u.Consequences = append(u.Consequences, rereads...)
	return u, err
}

// discards reports whether a fresh run would begin without it anyway.
func (u *Update) discards(h *holding) bool { return u.spent && h.ofOneRun }

// Sweep deletes the state that the plan has no place for. Call it once the plan runs,
// when nothing writes there any more. State that has come since Check stays unless
// force was given. Backlogs are the worker's to hand over. It describes what it deleted
// and what it kept, leaving out what was empty.
func (u *Update) Sweep(ctx context.Context) (deleted, kept []string, err error) {
	orphans, err := u.orphans(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, h := range orphans {
		switch {
		case h.kind == backlog:
		case !h.empty() && !u.force && !u.discards(&h):
			kept = append(kept, h.String())
		default:
			if dropErr := u.store.Log(u.plan.Name, h.log).Drop(ctx); dropErr != nil {
				err = errors.Join(err, fmt.Errorf("deleting %s: %w", h.title(), dropErr))
			} else if !h.empty() {
				deleted = append(deleted, h.String())
			}
		}
	}
	return deleted, kept, err
}

func (u *Update) orphans(ctx context.Context) ([]holding, error) {
	all, err := holdings(ctx, u.store, u.plan.Name)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(h holding) bool { return slices.Contains(logsOf(u.plan.Component(h.bolt)), h.log) })
	for i := range all {
		if err := all[i].measure(ctx, u.store, u.plan.Name); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// logsOf returns the logs that a component uses. It may be nil.
func logsOf(c *topology.Component) (logs []string) {
	if c == nil || c.Bolt == nil {
		return nil
	}
	if c.Bolt.State != nil {
		logs = append(logs, state.LogName(state.Keyed, c.Ref, c.Bolt.State.Signature))
	} else if c.Bolt.Tick > 0 {
		logs = append(logs, state.LogName(state.Keyed, c.Ref, ""))
	}
	if c.Bolt.Join != nil {
		logs = append(logs, state.LogName(state.Join, c.Ref, c.Bolt.Join.Signature))
	}
	for _, input := range c.Bolt.Inputs {
		if input.Durable {
			logs = append(logs, durable.LogName(c.Ref, input.From))
		}
	}
	return logs
}

// explain says why a plan has no place for a log, and what force does with it.
func explain(h *holding, plan *topology.Plan) (why, fate string) {
	const removed, deletes, hands = "the bolt is removed or renamed", "deletes it", "hands it to the bolt"
	c := plan.Component(h.bolt)
	gone := c == nil || c.Bolt == nil
	switch {
	case gone && h.kind == backlog:
		return removed, "makes dead letters of it"
	case gone:
		return removed, deletes
	case h.kind == backlog && slices.ContainsFunc(c.Bolt.Inputs, func(i topology.Input) bool { return i.From == h.from }):
		return "the input is no longer durable", hands
	case h.kind == backlog:
		return "the bolt no longer has that input", hands
	case h.kind == joining && c.Bolt.Join == nil:
		return "the bolt no longer has a join", deletes
	case h.kind == joining:
		return "the bolt's inputs or its join.key have changed", deletes
	case c.Bolt.State == nil:
		return "the bolt no longer keeps state", deletes
	case c.Bolt.State.OwnKey:
		return "the bolt's type or key has changed, or a setting that shapes its state, such as a window's size, time or aggregate", deletes
	default:
		return "the bolt's type has changed, or the grouping or fields of its first input", deletes
	}
}
