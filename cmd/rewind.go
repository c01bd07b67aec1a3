package cmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/admin/steer"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/topology/isotime"
	"github.com/galestream/gale/topology/setting"
)

func (a *app) rewindCommand() *cobra.Command {
	var rewind steer.Rewind
	var to, file string
	command := a.fleetCommand(&cobra.Command{
		Use:   "rewind TOPOLOGY SPOUT",
		Short: "Read a spout's source again",
		Long: "Read a spout's source again, from its beginning or from a time. The messages count as new,\n" +
			"so every bolt downstream gets them again, and writes or sends again what it did for them.\n" +
			"If state lies downstream, say with --reset-state or --keep-state what becomes of it.\n" +
			"A fleet drains the topology and starts it again. Under `run`, stop it first.",
	}, a.addWaitFlag, func(ctx context.Context, client *fleet.Client, args []string) (err error) {
		if rewind.ResetState && rewind.KeepState {
			return usagef("give --reset-state or --keep-state, not both")
		}
		if rewind.To, err = parseRewindTime(to, time.Now()); err != nil {
			return err
		}
		if rewind.Plan, err = a.lastPlan(ctx, client, args[0], file); err != nil {
			return err
		}
		rewind.Spout, rewind.Wait = args[1], a.wait
		rewind.Voice = steer.Voice{Note: func(line string) { fmt.Println(line) }, Warn: a.voice().Warn}
		if err := rewind.Check(); err != nil {
			return asUsage(err)
		}
		return sayOutcome(rewind.Do(ctx, client))
	})
	flags := command.Flags()
	flags.StringVar(&to, "to", "", "`where` to read from: earliest, a time such as 2026-03-01T06:00:00Z, or how long ago, such as 6h or 2d")
	flags.BoolVar(&rewind.ResetState, "reset-state", false, "delete all state that the spout feeds, with what other spouts have added to it, and the tuples on their way there")
	flags.BoolVar(&rewind.KeepState, "keep-state", false, "keep that state, which then counts the messages again")
	if a.builder == nil {
		a.addValueFlags(command.Flags())
		flags.StringVar(&file, "file", "", "the topology `file`, if it has moved since the last run")
	}
	return command
}

// parseRewindTime reads the flag --to. The beginning is the zero time.
func parseRewindTime(text string, now time.Time) (time.Time, error) {
	const forms = "earliest, a time such as 2026-03-01T06:00:00Z, or how long ago, such as 6h or 2d"
	at, isTime := isotime.Parse(text)
	ago, notDuration := setting.ParseDuration(text)
	switch {
	case text == "":
		return at.Time, usagef("say with --to where to read from: %s", forms)
	case text == "earliest":
		return time.Time{}, nil
	case isTime && at.HasClock && !at.HasOffset:
		return at.Time, usagef("--to %q has no offset from UTC; add Z, or one such as +01:00", text)
	case isTime && at.After(now):
		return at.Time, usagef("--to %q is in the future", text)
	case isTime:
		return at.Time, nil
	case notDuration != nil || ago <= 0:
		return at.Time, usagef("--to must be %s, not %q", forms, text)
	}
	return now.Add(-ago).UTC(), nil
}
