package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/galestream/gale/internal/admin/orphan"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// Voice takes what there is to say beside an outcome.
type Voice struct{ Note, Warn func(line string) }

// CheckOrphans refuses a plan that would orphan something, or with force says what it will.
func (v Voice) CheckOrphans(ctx context.Context, s *store.Store, plan *topology.Plan, force bool) (*orphan.Update, error) {
	update, err := orphan.Check(ctx, s, plan, force)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Concat(update.Consequences, update.Notes) {
		v.Warn(line)
	}
	return update, nil
}

// Sweep only warns of a failure, since the update has worked and the next one sweeps again.
func (v Voice) Sweep(ctx context.Context, update *orphan.Update) {
	deleted, kept, err := update.Sweep(ctx)
	for _, what := range deleted {
		v.Note("deleted " + what)
	}
	for _, what := range kept {
		v.Warn(what + " came during the update, and is kept unused; go back to use it, or repeat the command with --force to delete it")
	}
	if err != nil {
		v.Warn("state that is no longer used could not be deleted: " + err.Error())
	}
}

// WhileStopped calls f if a topology does not run, and keeps it from starting meanwhile.
func WhileStopped(ctx context.Context, s *store.Store, name string, f func() error) error {
	return withClaim(ctx, s, name, func() error {
		if submitted, err := fleet.InFleet(ctx, s, name); err != nil {
			return err
		} else if submitted {
			return fmt.Errorf("another command has just submitted %s", name)
		}
		return f()
	})
}

// withClaim calls f while no `gale run` has a topology, and no other command changes what it has stored.
func withClaim(ctx context.Context, s *store.Store, name string, f func() error) error {
	_, release, err := lease.Hold(ctx, s, fleet.ClaimKey(name), worker.DefaultLease, fleet.Claim{}, nil)
	if errors.Is(err, lease.ErrHeld) {
		return fmt.Errorf("%s is running under `gale run`; stop that first", name)
	} else if err != nil {
		return err
	}
	defer release()
	return f()
}
