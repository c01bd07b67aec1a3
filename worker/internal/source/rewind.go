package source

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
)

// Rewinds has the rewind that each spout follows in one start. The zero Rewinds has none.
//
// A start at which a table's log has no record rewinds the spouts of its rows to the beginning. All
// members are opened before any runs, so all find the same, and they derive the same id from the round.
// Each stores that before it loads any state, which writes the log's first record. So a log never
// exists without its rewind, and a version that cannot start rewinds nothing.
type Rewinds struct {
	run *control.Run
	// stored is what the store had at the opening, and fresh is what this start puts in its place.
	stored, fresh map[string]runstate.Rewind
}

// Find reads what is stored, and changes nothing there.
func (r *Rewinds) Find(run *control.Run, plan *topology.Plan) (err error) {
	r.run, r.fresh = run, map[string]runstate.Rewind{}
	if !slices.ContainsFunc(plan.Components, canRewind) {
		return nil
	}
	if r.stored, err = runstate.Rewinds(run.Life, run.Store, plan.Name); err != nil {
		return err
	}
	for spout, rewind := range r.stored {
		if rewind.Resetting {
			return fmt.Errorf("a rewind of %q was interrupted while it deleted state; repeat `gale rewind %s %[1]s`", spout, plan.Name)
		}
	}
	for _, p := range plan.Preloads() {
		last, err := run.Store.Log(plan.Name, state.LogName(state.Keyed, p.Table.Ref, p.Table.Bolt.State.Signature)).Last(run.Life)
		if err != nil {
			return err
		}
		for _, spout := range p.Rows {
			if last == 0 && canRewind(spout) {
				r.fresh[spout.Ref] = runstate.Rewind{ID: run.Epoch.Named(spout.Ref).Child(topology.ID{}, run.Round)}
			}
		}
	}
	return nil
}

func canRewind(c *topology.Component) bool { return c.Spout != nil && c.Spout.Info.Rewinds }

// Save stores the rewinds of this start.
func (r *Rewinds) Save(ctx context.Context, log *zap.Logger) error {
	for spout, rewind := range r.fresh {
		if err := rewind.Replace(ctx, r.run.Store, r.run.Topology, spout, r.stored[spout].ID); err != nil {
			return err
		}
		log.Info("a table is empty, so its rows are read from the beginning", zap.String("component", spout))
	}
	return nil
}

func (r *Rewinds) of(spout *topology.Component) runstate.Rewind {
	if rewind, found := r.fresh[spout.Ref]; found || !canRewind(spout) {
		return rewind
	}
	return r.stored[spout.Ref]
}

// request returns a spout's rewind as its tasks are given it.
func (r *Rewinds) request(spout *topology.Component) topology.Rewind {
	rewind := r.of(spout)
	request := topology.Rewind{ID: rewind.ID, To: rewind.To}
	if !rewind.ID.IsZero() && !rewind.Done {
		rewind.Done = true
		request.Done = func(ctx context.Context) error {
			return rewind.Replace(ctx, r.run.Store, r.run.Topology, spout.Ref, rewind.ID)
		}
	}
	return request
}
