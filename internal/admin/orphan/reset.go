package orphan

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
)

// Reset is what must be deleted for the state downstream of a spout to count its messages afresh.
type Reset struct {
	// Counters are the bolts whose state counts the spout's messages, and Tables those that keep them as rows.
	Counters, Tables []string

	plan *topology.Plan
	// fed has the components that the spout's tuples pass through, and onTheWay the bolts among
	// those that are Counters or lead to one. Tuples that wait anywhere else cannot count twice.
	fed, onTheWay map[string]bool
}

// NewReset works out the reset for a spout of a plan.
func NewReset(plan *topology.Plan, spout string) *Reset {
	r := &Reset{Counters: runstate.Counters(plan, spout), plan: plan, fed: plan.FedBy(spout), onTheWay: map[string]bool{}}
	for _, p := range plan.Preloads() {
		if slices.Contains(p.Rows, plan.Component(spout)) {
			r.Tables = append(r.Tables, p.Table.Ref)
		}
	}
	for ref := range r.fed {
		onward := plan.FedBy(ref)
		r.onTheWay[ref] = ref != spout && slices.ContainsFunc(r.Counters, func(counter string) bool { return onward[counter] })
	}
	return r
}

// Check refuses a reset that would lose other spouts' tuples with a table. The topology must be stopped.
func (r *Reset) Check(ctx context.Context, s *store.Store) error {
	for _, ref := range r.Tables {
		h, _ := parse(logsOf(r.plan.Component(ref))[0])
		if err := h.measure(ctx, s, r.plan.Name); err != nil {
			return err
		}
		if h.outputs > 0 && !r.fed[ref] {
			return fmt.Errorf("%s has tuples of other spouts, which a reset would lose; let the topology deliver them first, or use --keep-state", &h)
		}
	}
	return nil
}

// Delete deletes the state, and the tuples that are on their way to it, and tells deleted of each thing.
// The topology must be stopped, and round above that of its last start. After an error it can be called again.
func (r *Reset) Delete(ctx context.Context, s *store.Store, round uint64, deleted func(what string)) error {
	name := r.plan.Name
	all, err := holdings(ctx, s, name)
	if err != nil {
		return err
	}
	for _, h := range all {
		var what string
		switch c := r.plan.Component(h.bolt); {
		case h.kind == backlog && !r.fed[h.from.Component], !r.onTheWay[h.bolt] && (h.kind != keyed || !slices.Contains(r.Tables, h.bolt)):
		case h.kind == keyed && c.Bolt.State != nil && !slices.Contains(r.Counters, h.bolt) && !slices.Contains(r.Tables, h.bolt):
			what, err = r.deleteOutputs(ctx, s, h, round)
		default:
			if what, _, err = contents(ctx, s, name, h.log); err == nil {
				err = s.Log(name, h.log).Drop(ctx)
			}
		}
		if err != nil {
			return err
		}
		if what != "" {
			deleted(what)
		}
	}
	return purgeParked(ctx, resume.Log(s, name), func(component string) bool { return r.onTheWay[component] }, deleted)
}

// deleteOutputs is for a table that the spout's tuples only pass through, which keeps its rows.
func (r *Reset) deleteOutputs(ctx context.Context, s *store.Store, h holding, round uint64) (what string, err error) {
	name := r.plan.Name
	last, _, err := runstate.Last(ctx, s, name)
	if err != nil {
		return "", err
	}
	n, err := state.DeleteOutputs(ctx, s, name, h.log, state.Run{Epoch: last.Epoch, Round: round, Afresh: r.plan.Component(h.bolt).Bolt.State.Afresh})
	if n > 0 {
		what = fmt.Sprintf("%s of %q", english.Plural(n, "undelivered tuple", ""), h.bolt)
	}
	return what, err
}
