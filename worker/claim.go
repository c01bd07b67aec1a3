package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/lease"
)

// claim makes sure that nobody else runs a topology until release is called, or
// until lost is closed. A lease does that; the data folder's lock, where there is
// one, spares a restart after a crash the wait for it.
func (w *Worker) claim(ctx context.Context, name string) (lost <-chan struct{}, release func(), err error) {
	unlock, locked, err := w.session.Lock(name)
	var held *lease.Lease[fleet.Claim]
	claim := fleet.Claim{Locked: locked}
	if err == nil {
		held, err = lease.Acquire(ctx, w.store, fleet.ClaimKey(name), w.opts.Lease, claim, func(c fleet.Claim) bool { return locked && c.Locked })
		if err != nil {
			unlock()
		}
	}
	if errors.Is(err, folder.ErrClaimed) || errors.Is(err, lease.ErrHeld) {
		return nil, nil, fmt.Errorf("topology %q is %w in another process", name, ErrRunning)
	} else if err != nil {
		return nil, nil, err
	}

	gone := make(chan struct{})
	renewing := newPhase(context.Background())
	var owned sync.WaitGroup
	owned.Go(func() {
		for sleep(w.opts.Lease/4, renewing.Done()) {
			if errors.Is(held.Renew(renewing, claim), lease.ErrLost) {
				close(gone)
				return
			}
		}
	})
	release = func() {
		renewing.end()
		owned.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = held.Release(ctx) // otherwise it runs out
		unlock()
	}
	if submitted, err := fleet.InFleet(ctx, w.store, name); err != nil || submitted {
		if release(); submitted {
			err = fmt.Errorf("topology %q is %w in the fleet; kill it first", name, ErrRunning)
		}
		return nil, nil, err
	}
	return gone, release, nil
}
