package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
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
	a.addValueFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		plan, err := a.plan(append(args, "")[0])
		if err != nil {
			return err
		}
		return run(command.Context(), plan)
	}
	return command
}

// addValueFlags adds the flags that give a file's vars their values.
func (a *app) addValueFlags(flags *pflag.FlagSet) {
	if a.builder == nil {
		flags.StringArrayVar(&a.sets, "set", nil, "a `name=value` for one of the topology's vars; repeat it for several")
		flags.StringArrayVar(&a.valueFiles, "values", nil, "a YAML `file` with values for its vars, which --set overrides")
	}
}

// values returns what those flags say, in the order in which it applies.
func (a *app) values() (all []topology.Assignment, _ error) {
	for _, file := range a.valueFiles {
		values, err := topology.ReadValues(file)
		if err != nil {
			return nil, usagef("--values: %w", err)
		}
		all = append(all, values...)
	}
	for _, set := range a.sets {
		name, text, found := strings.Cut(set, "=")
		if !found {
			return nil, usagef("--set takes name=value, and got %q", set)
		}
		all = append(all, topology.Assignment{Name: name, Value: value.String(text), From: "--set"})
	}
	return all, nil
}

// plan loads a file. Its vars get the earlier values, and then those of the flags.
func (a *app) plan(file string, earlier ...topology.Assignment) (*topology.Plan, error) {
	values, err := a.values()
	if err != nil {
		return nil, err
	}
	plan, err := a.compile(file, slices.Concat(earlier, values))
	if err == nil {
		err = plan.Pack()
	}
	return plan, asUsage(err)
}

func (a *app) compile(file string, values []topology.Assignment) (*topology.Plan, error) {
	if a.builder != nil {
		return a.builder.Build()
	}
	spec, err := topology.Load(file, values...)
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
	return a.planOfRun(name, file, last)
}

// planOfRun loads the file of a topology that is not running, with the values that its last run had.
func (a *app) planOfRun(name, file string, last runstate.Run) (*topology.Plan, error) {
	if file = cmp.Or(file, last.File); file == "" && a.builder == nil {
		return nil, fmt.Errorf("%s is not running, and its last run had no file; start it first, or give --file", name)
	}
	plan, err := a.plan(file, last.Values...)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s is not running, so its file is needed: %w; give --file if it has moved", name, err)
	case err == nil && plan.Name != name:
		return nil, usagef("the topology at hand is named %q, not %q", plan.Name, name)
	}
	return plan, err
}
