package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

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

// planOfRun loads the file of a topology that is not running.
func (a *app) planOfRun(name, file string) (*topology.Plan, error) {
	if file == "" && a.builder == nil {
		return nil, fmt.Errorf("%s is not running, and its last run had no file; start it first, or give --file", name)
	}
	plan, err := a.plan(file)
	if err == nil && plan.Name != name {
		return nil, usagef("the topology at hand is named %q, not %q", plan.Name, name)
	}
	return plan, err
}
