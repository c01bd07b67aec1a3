// Package steer is what the command line and the console do to a fleet: submit, scale,
// roll back, pause, trigger and rewind, each with its checks and its wait for the outcome.
package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/admin/orphan"
	"github.com/galestream/gale/internal/admin/specdiff"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/topology"
)

// Workers are often started in the same breath as a submit, so a topology that
// has no place gets this long to find one.
const placingPatience = 5 * time.Second

// Reviser is what submit, scale and rollback share: each makes a new revision.
type Reviser struct {
	Voice
	Types topology.Types
	// Program is the command's name, for advice.
	Program string
	// Say gets each change, and last the outcome.
	Say           func(line string)
	DryRun, Force bool
	// Wait is how long the fleet may take.
	Wait time.Duration
	// Scales says that only parallelism changes, which orphans nothing.
	Scales bool
}

// compare returns what next changes, and the revision that is wanted now, if there is one.
func (r *Reviser) compare(ctx context.Context, client *fleet.Client, next specdiff.Side) (changes []string, current *fleet.Revision, err error) {
	before := specdiff.Side{Spec: &topology.Spec{}}
	if _, unknown := client.Submitted(next.Spec.Name); unknown == nil {
		if current, err = Wanted(ctx, client, next.Spec.Name); err != nil {
			return nil, nil, err
		}
		before = r.side(current)
	}
	return specdiff.Between(before, next), current, nil
}

// Preview returns what [Reviser.Revise] would change, and what is stored that next has
// no place for, which only Force gives up.
func (r *Reviser) Preview(ctx context.Context, client *fleet.Client, next *fleet.Revision) (changes, orphans []string, err error) {
	after := r.side(next)
	if changes, _, err = r.compare(ctx, client, after); err != nil {
		return nil, nil, err
	}
	if after.Plan == nil {
		holds, err := orphan.Holds(ctx, client.Store, next.Spec.Name)
		if holds {
			orphans = []string{"state or a backlog, for which this program cannot tell whether that revision has a place; --force deletes none of it"}
		}
		return changes, orphans, err
	}
	update, err := orphan.Check(ctx, client.Store, after.Plan, true)
	if err != nil {
		return nil, nil, err
	}
	return changes, update.Consequences, nil
}

// Revise makes next the topology's revision, and returns when it runs.
func (r *Reviser) Revise(ctx context.Context, client *fleet.Client, next *fleet.Revision) error {
	name, after := next.Spec.Name, r.side(next)
	t := client.Topologies[name]
	changes, current, err := r.compare(ctx, client, after)
	if err != nil {
		return err
	}
	for _, change := range changes {
		r.Say(change)
	}
	update, err := r.checkStore(ctx, client, name, after.Plan)
	if err != nil {
		return err
	}
	if current != nil {
		for _, c := range current.Components {
			if _, stays := next.Declared[c.Ref]; !stays {
				r.Warn(fmt.Sprintf("%q is removed: what is still queued for it after the drain becomes dead letters; to avoid that, pause first, and wait until status shows it empty", c.Ref))
			}
		}
	}
	finished := current != nil && !r.DryRun && hasFinished(ctx, client, name)
	switch {
	case len(changes) == 0:
		r.Say("no change")
		next.Number = t.Wanted.Number
	case !r.DryRun:
		if err := client.Submit(ctx, next); err != nil {
			return err
		}
	}
	if r.DryRun {
		return nil
	}
	if err := r.awaitStart(ctx, client, name, next.Number); err != nil {
		return err
	}
	latest := client.Topologies[name].Last
	taken := awaitListeners(ctx, client, next)
	var others []string
	if current == nil || taken != nil {
		others = twins(ctx, client, next)
	}
	for _, first := range others {
		r.Warn(fmt.Sprintf("%s is a second topology, and %s is still running beside it; '%s kill %[2]s' takes that one off the fleet", name, first, r.Program))
	}
	switch {
	case taken == nil:
	case len(others) > 0: // the first is likely to have the address, and this one stands by for it
		r.Warn(fmt.Sprintf("%v; %s takes the address over when it is free", taken, name))
	case len(changes) > 0 && current != nil && t.Proven != nil:
		return errors.Join(taken, r.undo(ctx, client, current))
	default:
		return fmt.Errorf("%w; %s stays submitted, and takes the address over when it is free", taken, name)
	}
	a := client.Assignments[name]
	state := "running"
	if a.Paused {
		state = "paused"
	} else if finished && staysFinished(ctx, client, current, next) {
		state = "finished"
		r.Warn(fmt.Sprintf("%s had finished, and a new revision does not read its input again; '%s trigger %[1]s' runs it afresh", name, r.Program))
	}
	r.Say(fmt.Sprintf("%s revision %d is %s on %s", name, next.Number, state, english.Plural(len(a.Members), "worker", "")))
	for _, reason := range fleet.Explain(a.Unplaced) {
		r.Warn(reason)
	}
	if update == nil {
		return nil
	}
	// A later revision may have a use for what this one has none for.
	if _, err = client.Sync(ctx, client.Store); err == nil && client.Topologies[name].Last == latest {
		r.Sweep(ctx, update)
	}
	return err
}

// checkStore refuses a revision that would orphan something. For one that this program
// cannot compile, plan and the result are nil, and nothing may be deleted.
func (r *Reviser) checkStore(ctx context.Context, client *fleet.Client, name string, plan *topology.Plan) (update *orphan.Update, err error) {
	var holds bool
	if plan != nil {
		update, err = r.CheckOrphans(ctx, client.Store, plan, r.Force)
	} else if !r.Scales && !r.Force {
		holds, err = orphan.Holds(ctx, client.Store, name)
	}
	if holds {
		err = fmt.Errorf("%s has state or a backlog, and this program cannot tell whether that revision has a place for it; "+
			"use the program that submitted it, or --force, which then deletes nothing", name)
	}
	return update, err
}

// awaitListeners makes sure that some worker has the address of each spout that
// listens. None can tell by itself whether another worker has it, or a stranger.
func awaitListeners(ctx context.Context, client *fleet.Client, revision *fleet.Revision) error {
	const patience = 4 * time.Second // longer than an old listener takes to close
	for ref, declared := range revision.Declared {
		for start := time.Now(); declared.Spout != nil && declared.Spout.Listens; {
			components := inspect.Describe(ctx, client, revision.Spec.Name).Components
			i := slices.IndexFunc(components, func(c inspect.Component) bool { return c.Ref == ref })
			if i < 0 || components[i].Listening > 0 || components[i].StandingBy == 0 {
				break
			}
			if time.Since(start) > patience {
				return fmt.Errorf("no worker can listen for %q, because its address is taken", ref)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

// undo goes back to the revision that ran before one that started but cannot work.
func (r *Reviser) undo(ctx context.Context, client *fleet.Client, previous *fleet.Revision) error {
	number := previous.Number
	previous.Note = fmt.Sprint("rollback to ", number)
	if err := client.Submit(ctx, previous); err != nil {
		return err
	}
	if err := r.awaitStart(ctx, client, previous.Spec.Name, previous.Number); err != nil {
		return err
	}
	return fmt.Errorf("revision %d runs again, as revision %d", number, previous.Number)
}

func (r *Reviser) side(revision *fleet.Revision) specdiff.Side {
	plan, _ := r.Types.Adopt(revision.Spec, revision.Declared) // without one, the difference shows no values
	return specdiff.Side{Spec: revision.Spec, Plan: plan}
}

func (r *Reviser) awaitStart(ctx context.Context, client *fleet.Client, name string, number int) error {
	start, patience := time.Now(), reconnectPatience
	if client.Topologies[name].Proven == nil && len(client.Workers) == 0 {
		patience = placingPatience
	}
	return await(ctx, client, r.Wait, patience, fmt.Sprintf("revision %d has not started", number), func() (bool, error) {
		t, a := client.Topologies[name], client.Assignments[name]
		var obstacles []string
		switch {
		case t.Rejected[number] != "":
			return false, fmt.Errorf("revision %d cannot start, so revision %d keeps running:\n%s", number, t.Wanted.Number, t.Rejected[number])
		case t.Killed || t.Wanted.Number != number:
			return false, fmt.Errorf("another command has changed %s before revision %d started", name, number)
		case a != nil && a.Revision == number && a.Phase == fleet.Running && !t.OnTrial():
			return client.Attended(ctx), nil // the records outlast the workers
		case len(client.Workers) > 0 && a != nil && a.Revision == number && a.Phase == fleet.Waiting:
			obstacles = fleet.Explain(a.Unplaced)
		}
		if len(obstacles) > 0 && time.Since(start) > min(placingPatience, r.Wait/2) {
			return false, fmt.Errorf("revision %d is stored, and starts when it can, but now:\n%s", number, strings.Join(obstacles, "\n"))
		}
		return false, nil
	})
}
