package cmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/resume"
)

func (a *app) pauseCommand(pause bool) *cobra.Command {
	command, outcome := &cobra.Command{Use: "resume", Short: "Let a paused topology's spouts read again"}, "resumed"
	if pause {
		command, outcome = &cobra.Command{
			Use: "pause", Short: "Stop a topology's spouts, and let its bolts finish",
			Long: "Stop reading a topology's sources. Its bolts finish what they have, and an http spout goes on storing requests.",
		}, "paused"
	}
	var wait time.Duration
	addWaitFlag(command.Flags(), &wait)
	return a.fleetCommand(command, []string{"NAME"}, func(command *cobra.Command, client *fleet.Client, args []string) error {
		name := args[0]
		if err := client.Steer(command.Context(), name, func(t *fleet.Topology) { t.Paused = pause }); err != nil {
			return err
		}
		err := await(command.Context(), client, wait, name+" has not "+outcome, func() (bool, error) {
			a := client.Assignments[name]
			return len(client.Workers) == 0 || a != nil && a.Paused == pause && (a.Phase == fleet.Running || a.Phase == fleet.Waiting), nil
		})
		if err == nil {
			fmt.Fprintln(command.OutOrStdout(), name, "is", outcome)
		}
		return err
	})
}

func (a *app) killCommand() *cobra.Command {
	var wait time.Duration
	command := a.fleetCommand(&cobra.Command{
		Use:   "kill",
		Short: "Drain a topology and take it off the fleet",
		Long: "Drain a topology and take it off the fleet. Its dead letters, parked tuples, stored requests\n" +
			"and place in its input stay, so a later submit or run of the same name resumes.",
	}, []string{"NAME"}, func(command *cobra.Command, client *fleet.Client, args []string) error {
		ctx, name := command.Context(), args[0]
		if t := client.Topologies[name]; t == nil || !t.Killed {
			if err := client.Steer(ctx, name, func(t *fleet.Topology) { t.Killed = true }); err != nil {
				return err
			}
		}
		if err := within(ctx, wait, name+" has not stopped", func(ctx context.Context) error { return client.AwaitKilled(ctx, name) }); err != nil {
			return err
		}
		fmt.Fprintln(command.OutOrStdout(), name, "is killed")
		left, err := resume.Log(client.Store, name).Topics(ctx, ">")
		if len(left) > 0 {
			a.logs.logger().Warn("tuples that could not be delivered in time are parked; submit or run it again to deliver them")
		}
		return err
	})
	addWaitFlag(command.Flags(), &wait)
	return command
}
