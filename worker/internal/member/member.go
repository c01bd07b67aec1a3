// Package member has a worker's part in a fleet. The worker holds a lease, in which it reports
// what it can run and how far it has come. For each topology it follows the leader's
// assignment, generation by generation. Package fleet has the records and the leader.
package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/run"
)

// MinLease is the shortest lease that a fleet's workers watch often enough for.
const MinLease = 2 * time.Second

// Member is a worker as its fleet sees it.
type Member struct {
	// Name is unique in the fleet.
	Name string
	// Labels are what placements choose by.
	Labels map[string]string
	// Types are the components that it can run.
	Types topology.Types
	// Host is the same for workers that share files. It defaults to the host's name.
	Host string
	// AllowShell lets it run the components that start other programs. Whoever can submit a topology can then run anything on its host.
	AllowShell bool
	// Version is shown in the list of workers.
	Version string
}

var workerName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

// Check says what is wrong with a member that a user described.
func (m Member) Check() error {
	if !workerName.MatchString(m.Name) {
		return fmt.Errorf("the worker's name %q is not valid; use 1 to 64 letters, digits, _ and -", m.Name)
	}
	return nil
}

// Agent takes a host into a fleet. It is safe for concurrent use.
type Agent struct {
	Host *run.Host
	// Lease is how long the process may be silent before others take its work.
	Lease time.Duration

	current atomic.Pointer[membership]
}

// Serve joins the fleet and runs the tasks that it is given. When ctx ends it hands
// them over, and leaves. If it loses its lease it drops them, and joins again.
func (a *Agent) Serve(ctx context.Context, member Member) error {
	if err := member.Check(); err != nil {
		return err
	}
	host, _ := os.Hostname() // without one, all hosts look alike
	member.Host = cmp.Or(member.Host, host)
	// Leases must not queue behind large records.
	records, err := a.Host.Session.NewStore(ctx)
	if err != nil {
		return err
	}
	defer records.Conn().Close()
	log := a.Host.Log.With(zap.String("worker", member.Name))
	for ctx.Err() == nil {
		m := &membership{Member: member, agent: a, host: a.Host, records: records, log: log, leaving: ctx, slots: map[string]*slot{}}
		switch err := m.serve(); {
		case errors.Is(err, lease.ErrLost):
			log.Warn("the lease ran out and the tasks have gone to others; joining again")
		case errors.Is(err, lease.ErrHeld):
			return fmt.Errorf("a worker named %q is already in the fleet; give this one another name", member.Name)
		case err != nil && ctx.Err() == nil && store.Passing(err):
			log.Warn("cannot join the fleet yet", zap.Error(err))
			control.Pause(time.Second, ctx.Done())
		case !errors.Is(err, context.Canceled):
			return err
		}
	}
	return nil
}

// Membership returns a snapshot of the worker's part in its fleet, or nil if it is in none.
func (a *Agent) Membership() *observe.Membership {
	m := a.current.Load()
	if m == nil {
		return nil
	}
	return &observe.Membership{
		Name: m.Name, Version: m.Version, HasLease: m.gate.Open(), Leaving: m.leaving.Err() != nil,
		WorkersLost: m.candidate.Lost(), Overview: m.candidate.Overview(),
	}
}
