package cmd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

func addForceFlag(flags *pflag.FlagSet, force *bool) {
	flags.BoolVar(force, "force", false, "go on although stored state or a backlog is left without a place; such state is deleted")
}

// runGuarded is [worker.Worker.Run] for a plan that may orphan something. It sweeps only
// once the plan runs: one that cannot start, or that runs elsewhere, loses nothing.
func (a *app) runGuarded(ctx context.Context, w *worker.Worker, opts worker.Options, plan *topology.Plan, force bool) (_ worker.Result, err error) {
	calm := context.WithoutCancel(ctx) // a stop during the start is an ordinary drain, right after it
	session, err := a.connect(calm, opts)
	if err != nil {
		return worker.Result{}, err
	}
	update, err := a.voice().CheckOrphans(calm, session.Store, plan, force)
	if err != nil || !update.Found() {
		if err = errors.Join(err, session.Close()); err != nil {
			return worker.Result{}, err
		}
		return w.Run(ctx, plan)
	}
	defer func() { err = errors.Join(err, session.Close()) }()

	var swept bool
	var sweeping sync.WaitGroup
	over := make(chan struct{})
	sweeping.Go(func() {
		for len(w.Status()) == 0 {
			select {
			case <-over:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
		a.voice().Sweep(calm, update)
		swept = true
	})
	result, err := w.Run(ctx, plan)
	close(over)
	sweeping.Wait()
	if err == nil && !swept { // the run was too short to be seen
		if err := whileStopped(calm, session.Store, plan.Name, func() error { a.voice().Sweep(calm, update); return nil }); err != nil {
			a.logs.logger().Warn("state that is no longer used was not deleted: " + err.Error())
		}
	}
	return result, err
}

// whileStopped calls f if a topology does not run, and keeps it from starting meanwhile.
func whileStopped(ctx context.Context, s *store.Store, name string, f func() error) error {
	_, release, err := lease.Hold(ctx, s, fleet.ClaimKey(name), worker.DefaultLease, fleet.Claim{}, nil)
	if errors.Is(err, lease.ErrHeld) {
		return fmt.Errorf("%s is running under `gale run`; stop that first", name)
	} else if err != nil {
		return err
	}
	defer release()
	if submitted, err := fleet.InFleet(ctx, s, name); err != nil {
		return err
	} else if submitted {
		return fmt.Errorf("another command has just submitted %s", name)
	}
	return f()
}
