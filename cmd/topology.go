package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
)

// planCommand completes a command that acts on one topology: that of its FILE, or
// the one that is built in.
func (a *app) planCommand(command *cobra.Command, run func(context.Context, *topology.Plan) error) *cobra.Command {
	command.Args = takes()
	if a.builder == nil {
		command.Use += " FILE"
		command.Args = takes("FILE")
		command.ValidArgsFunction = completeFiles
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		plan, err := a.plan(append(args, "")[0])
		if err != nil {
			return err
		}
		return run(command.Context(), plan)
	}
	return command
}

func (a *app) plan(file string) (*topology.Plan, error) {
	plan, err := a.compile(file)
	if err == nil {
		err = plan.Pack()
	}
	return plan, asUsage(err)
}

func (a *app) compile(file string) (*topology.Plan, error) {
	if a.builder != nil {
		return a.builder.Build()
	}
	spec, err := topology.Load(file)
	if err != nil {
		return nil, err
	}
	return topology.Compile(spec, a.registry)
}

func (a *app) validateCommand() *cobra.Command {
	return a.planCommand(&cobra.Command{
		Use:   "validate",
		Short: "Check a topology",
		Long:  "Check a topology and report every problem. It needs no service and no ${VAR}.",
	}, func(_ context.Context, plan *topology.Plan) error {
		_, err := fmt.Printf("%s is valid: %s, %s\n",
			plan.Name, count(len(plan.Spec.Spouts), "spout"), count(len(plan.Spec.Bolts), "bolt"))
		return err
	})
}

func (a *app) graphCommand() *cobra.Command {
	return a.planCommand(&cobra.Command{
		Use:   "graph",
		Short: "Draw a topology as a Mermaid flowchart",
	}, func(_ context.Context, plan *topology.Plan) error {
		_, err := fmt.Print(plan.Mermaid())
		return err
	})
}

// lastPlan returns what a topology runs, or last ran: its revision on the fleet, or else its file as that is now.
func (a *app) lastPlan(ctx context.Context, client *fleet.Client, name, file string) (*topology.Plan, error) {
	last, ran, err := runstate.Last(ctx, client.Store, name)
	switch t := client.Topologies[name]; {
	case err != nil:
		return nil, err
	case !ran:
		return nil, client.Unknown(name)
	case t != nil && t.Wanted.Seq != 0 && (!t.Killed || cmp.Or(file, last.File) == ""):
		revision, err := fleet.LoadRevision(ctx, client.Store, name, t.Running(client.Assignments[name]).Seq)
		if err != nil {
			return nil, err
		}
		return a.types().Adopt(revision.Spec, revision.Declared)
	}
	return a.planOfRun(name, cmp.Or(file, last.File))
}

// planOfRun loads the file of a topology that is not running.
func (a *app) planOfRun(name, file string) (*topology.Plan, error) {
	if file == "" && a.builder == nil {
		return nil, fmt.Errorf("%s is not running, and its last run had no file; start it first, or give --file", name)
	}
	plan, err := a.plan(file)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s is not running, so its file is needed: %w; give --file if it has moved", name, err)
	case err == nil && plan.Name != name:
		return nil, usagef("the topology at hand is named %q, not %q", plan.Name, name)
	}
	return plan, err
}
