package cmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/fleet"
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
