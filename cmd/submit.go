package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/specdiff"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// Workers are often started in the same breath as a submit, so a topology that
// has no place gets this long to find one.
const placingPatience = 5 * time.Second

// revising is what submit, scale and rollback share: each makes a new revision.
type revising struct {
	app    *app
	dryRun bool
	wait   time.Duration
}

func (r *revising) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.dryRun, "dry-run", false, "show what would change, and stop")
	addWaitFlag(flags, &r.wait)
}

func addWaitFlag(flags *pflag.FlagSet, wait *time.Duration) {
	flags.DurationVar(wait, "wait", time.Minute, "how long to wait for the fleet")
}

func (a *app) submitCommand() *cobra.Command {
	r := revising{app: a}
	var opts worker.Options
	command := a.planCommand(&cobra.Command{
		Use:   "submit",
		Short: "Start a topology on the fleet, or update it",
		Long: "Start a topology on the fleet, or update it without losing or repeating a tuple.\n" +
			"It shows what changes, and returns when the new revision is running. If that cannot start,\n" +
			"it says why, and the old one keeps running. An unchanged file changes nothing.",
	}, func(command *cobra.Command, plan *topology.Plan) error {
		return a.withFleet(command.Context(), opts, func(client *fleet.Client) error {
			return r.revise(command.Context(), command.OutOrStdout(), client, fleet.NewRevision(plan, strings.TrimSpace("submit "+plan.Spec.File)))
		})
	})
	addStoreFlags(command.Flags(), &opts)
	r.addFlags(command.Flags())
	return command
}

func (a *app) scaleCommand() *cobra.Command {
	r := revising{app: a}
	command := a.fleetCommand(&cobra.Command{
		Use:   "scale",
		Short: "Change the parallelism of components",
		Long:  "Change the parallelism of components, as a new revision. A later submit goes by its file again.",
	}, []string{"NAME", "BOLT=N..."}, func(command *cobra.Command, client *fleet.Client, args []string) error {
		t, err := client.Submitted(args[0])
		if err != nil {
			return err
		}
		next, err := fleet.LoadRevision(command.Context(), client.Store, t.Name, t.Wanted.Seq)
		if err != nil {
			return err
		}
		for _, arg := range args[1:] {
			ref, number, _ := strings.Cut(arg, "=")
			tasks, err := strconv.Atoi(number)
			if err != nil || tasks < 1 || tasks > grouping.Groups {
				return usagef("%q is not a component and a number from 1 to %d, such as route=4", arg, grouping.Groups)
			}
			if err := next.Scale(ref, tasks); err != nil {
				return exitError{exitUsage, err}
			}
		}
		next.Note = "scale " + strings.Join(args[1:], " ")
		return r.revise(command.Context(), command.OutOrStdout(), client, next)
	})
	r.addFlags(command.Flags())
	return command
}

func (a *app) rollbackCommand() *cobra.Command {
	r := revising{app: a}
	command := a.fleetCommand(&cobra.Command{
		Use:   "rollback",
		Short: "Go back to an earlier revision",
		Long:  "Submit an earlier revision again: the one that ran before the present one, unless another is named.",
	}, []string{"NAME", "[REVISION]"}, func(command *cobra.Command, client *fleet.Client, args []string) error {
		t, err := client.Submitted(args[0])
		if err != nil {
			return err
		}
		number := 0
		for _, started := range t.Started {
			if started < t.Wanted.Number {
				number = started
			}
		}
		if len(args) > 1 {
			if number, err = strconv.Atoi(args[1]); err != nil {
				return usagef("%q is not the number of a revision", args[1])
			}
		} else if number == 0 {
			return fmt.Errorf("no revision of %s ran before this one", t.Name)
		}
		all, err := fleet.Revisions(command.Context(), client.Store, t.Name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(r *fleet.Revision) bool { return r.Number == number })
		if i < 0 {
			return fmt.Errorf("%s has no revision %d; see '%s history %[1]s'", t.Name, number, a.name)
		}
		all[i].Note = fmt.Sprint("rollback to ", number)
		return r.revise(command.Context(), command.OutOrStdout(), client, all[i])
	})
	r.addFlags(command.Flags())
	return command
}

func (r *revising) revise(ctx context.Context, out io.Writer, client *fleet.Client, next *fleet.Revision) error {
	name := next.Spec.Name
	before, after := specdiff.Side{Spec: &topology.Spec{}}, r.side(next)
	t, err := client.Submitted(name)
	if err == nil {
		current, err := fleet.LoadRevision(ctx, client.Store, name, t.Wanted.Seq)
		if err != nil {
			return err
		}
		before = r.side(current)
	}
	changes := specdiff.Between(before, after)
	for _, change := range changes {
		fmt.Fprintln(out, printable(change))
	}
	switch {
	case len(changes) == 0:
		fmt.Fprintln(out, "no change")
		next.Number = t.Wanted.Number
	case !r.dryRun:
		if err := client.Submit(ctx, next); err != nil {
			return err
		}
	}
	if r.dryRun {
		return nil
	}
	if err := r.awaitStart(ctx, client, name, next.Number); err != nil {
		return err
	}
	a := client.Assignments[name]
	state := "running"
	if a.Paused {
		state = "paused"
	}
	fmt.Fprintf(out, "%s revision %d is %s on %s\n", name, next.Number, state, count(len(a.Members), "worker"))
	for _, reason := range fleet.Explain(a.Unplaced) {
		r.app.logs.logger().Warn(reason)
	}
	return nil
}

func (r *revising) side(revision *fleet.Revision) specdiff.Side {
	plan, _ := r.app.types().Adopt(revision.Spec, revision.Declared) // without one, the difference shows no values
	return specdiff.Side{Spec: revision.Spec, Plan: plan}
}

func (r *revising) awaitStart(ctx context.Context, client *fleet.Client, name string, number int) error {
	start := time.Now()
	return await(ctx, client, r.wait, fmt.Sprintf("revision %d has not started", number), func() (bool, error) {
		t, a := client.Topologies[name], client.Assignments[name]
		var obstacles []string
		switch {
		case t.Rejected[number] != "":
			return false, fmt.Errorf("revision %d cannot start, so revision %d keeps running:\n%s", number, t.Wanted.Number, t.Rejected[number])
		case t.Killed || t.Wanted.Number != number:
			return false, fmt.Errorf("another command has changed %s before revision %d started", name, number)
		case a != nil && a.Revision == number && a.Phase == fleet.Running && !t.OnTrial():
			return true, nil
		case len(client.Workers) == 0:
			obstacles = []string{"no worker is running"}
		case a != nil && a.Revision == number && a.Phase == fleet.Waiting:
			obstacles = fleet.Explain(a.Unplaced)
		}
		if len(obstacles) > 0 && time.Since(start) > min(placingPatience, r.wait/2) {
			return false, fmt.Errorf("revision %d is stored, and starts when it can, but now:\n%s", number, strings.Join(obstacles, "\n"))
		}
		return false, nil
	})
}

// await waits for the fleet. Running out of time undoes nothing.
func await(ctx context.Context, client *fleet.Client, limit time.Duration, pending string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := client.Await(ctx, done)
	if err != nil && ctx.Err() != nil {
		return errors.New(pending + " yet; the request is stored, and the fleet follows it when it can")
	}
	return err
}
