package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/galestream/gale/internal/admin/orphan"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
)

// Rewind has a spout read its source again.
type Rewind struct {
	Voice
	// Plan is what the topology runs, or last ran.
	Plan  *topology.Plan
	Spout string
	// To is the time of the first message to read, or zero for the beginning.
	To time.Time
	// At most one of these is set. One must be if state lies downstream.
	ResetState, KeepState bool
	// Wait is how long the fleet may take to stop the topology, and to start it again.
	Wait time.Duration
}

// Check refuses a rewind that cannot be done, or that does not say what becomes of the state.
func (r Rewind) Check() error {
	c := r.Plan.Component(r.Spout)
	switch {
	case c == nil || c.Spout == nil:
		var spouts []string
		for _, e := range r.Plan.Spec.Spouts {
			spouts = append(spouts, e.Name)
		}
		return fmt.Errorf("%s has no spout %q; it has %q", r.Plan.Name, r.Spout, spouts)
	case !c.Spout.Info.Rewinds:
		return fmt.Errorf("%q cannot be rewound, because the source of a spout of type %s does not keep what has been read", r.Spout, c.Type)
	case !r.To.IsZero() && !c.Spout.Info.Timed:
		return fmt.Errorf("%q can only be rewound --to earliest, because the messages of a spout of type %s have no times", r.Spout, c.Type)
	}
	reset := orphan.NewReset(r.Plan, r.Spout)
	switch bolts := slices.Concat(reset.Tables, reset.Counters); {
	case len(bolts) > 0 && !r.ResetState && !r.KeepState:
		return fmt.Errorf("the messages of %q go into the state of %s; add --reset-state to delete that state and build it anew, "+
			"or --keep-state to count them again on top of it, where windows find them late", r.Spout, quoted(bolts))
	case len(reset.Tables) > 0 && r.ResetState && !r.To.IsZero():
		return fmt.Errorf("--reset-state empties the table %q, and an empty table is filled from the beginning; use --to earliest, or --keep-state", reset.Tables[0])
	}
	return nil
}

// Do stops the topology if it is on the fleet, stores the rewind, resets the state, and starts the
// topology again. It returns the outcome in words. If it is interrupted, the topology does not start
// until it has been repeated.
func (r Rewind) Do(ctx context.Context, client *fleet.Client) (string, error) {
	name, from := r.Plan.Name, "its beginning"
	if !r.To.IsZero() {
		from = r.To.Format(time.RFC3339)
	}
	outcome := fmt.Sprintf("%q of %s is read again from %s", r.Spout, name, from)
	if _, stopped := client.Submitted(name); stopped != nil {
		return outcome + ", at the next run or submit", WhileStopped(ctx, client.Store, name, func() error {
			if err := r.checkReset(ctx, client); err != nil {
				return err
			}
			return r.store(ctx, client)
		})
	}
	if err := withClaim(ctx, client.Store, name, func() error { return r.onFleet(ctx, client) }); err != nil {
		return "", err
	}
	if client.Topologies[name].Paused {
		outcome += ", when it is resumed"
	}
	return outcome, await(ctx, client, r.Wait, reconnectPatience, fmt.Sprintf("%q is rewound, but %s has not started again", r.Spout, name), func() (bool, error) {
		_, killed := client.Submitted(name)
		return client.Assignments[name].Phase == fleet.Running, killed
	})
}

func (r Rewind) onFleet(ctx context.Context, client *fleet.Client) error {
	name := r.Plan.Name
	hold := func(spout string) error {
		return client.Steer(ctx, name, func(t *fleet.Topology) { t.Rewinding = spout })
	}
	if err := hold(r.Spout); err != nil {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, r.Wait)
	defer cancel()
	err := client.AwaitHeld(patient, name)
	if err == nil {
		err = r.checkReset(ctx, client)
	} else if patient.Err() != nil {
		err = fmt.Errorf("%s has not stopped yet, so nothing was rewound", name)
	}
	if err != nil {
		ctx = context.WithoutCancel(ctx) // after Ctrl-C too, it should go on as it was
		return errors.Join(err, hold(""))
	}
	if err := r.store(ctx, client); err != nil {
		return err
	}
	return hold("")
}

func (r Rewind) checkReset(ctx context.Context, client *fleet.Client) error {
	if !r.ResetState {
		return nil
	}
	return orphan.NewReset(r.Plan, r.Spout).Check(ctx, client.Store)
}

// store is for a topology that is stopped.
func (r Rewind) store(ctx context.Context, client *fleet.Client) error {
	rewind := runstate.Rewind{ID: topology.NewID(), To: r.To, Resetting: r.ResetState}
	round, err := rewind.Save(ctx, client.Store, r.Plan.Name, r.Spout)
	if err == nil && r.ResetState {
		reset := orphan.NewReset(r.Plan, r.Spout)
		r.warnOfOthers(reset)
		if err = reset.Delete(ctx, client.Store, round, func(what string) { r.Note("deleted " + what) }); err == nil {
			rewind.Resetting = false
			_, err = rewind.Save(ctx, client.Store, r.Plan.Name, r.Spout)
		}
	}
	if err != nil {
		return fmt.Errorf("%q is not wholly rewound, so repeat this command: %w", r.Spout, err)
	}
	return nil
}

// warnOfOthers says what a reset means for the other spouts that feed the same state.
func (r Rewind) warnOfOthers(reset *orphan.Reset) {
	for _, c := range r.Plan.Components {
		if c.Spout == nil || c.Ref == r.Spout {
			continue
		}
		other := orphan.NewReset(r.Plan, c.Ref)
		counters, tables := shared(reset.Counters, other.Counters), shared(reset.Tables, other.Tables)
		switch {
		case len(tables) > 0 && c.Spout.Info.Rewinds:
			r.Warn(fmt.Sprintf("%q also fills %s, and so is read from its beginning too", c.Ref, quoted(tables)))
		case len(counters) > 0 && c.Spout.Info.Rewinds:
			r.Warn(fmt.Sprintf("what %q has given %s is deleted too, and is not read again unless you rewind that as well", c.Ref, quoted(counters)))
		case len(counters)+len(tables) > 0:
			r.Warn(fmt.Sprintf("what %q has given %s is deleted too, and cannot be read again", c.Ref, quoted(append(counters, tables...))))
		}
	}
}

func shared(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(ref string) bool { return !slices.Contains(b, ref) })
}

func quoted(refs []string) string {
	var all []string
	for _, ref := range refs {
		all = append(all, strconv.Quote(ref))
	}
	return english.WordSeries(all, "and")
}
