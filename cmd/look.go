package cmd

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/inspect"
)

// lookCommand completes a command that prints something of a fleet.
func (a *app) lookCommand(use, short string, names []string, run func(*cobra.Command, *fleet.Client, []string, bool) error) *cobra.Command {
	var asJSON bool
	command := a.fleetCommand(&cobra.Command{Use: use, Short: short}, names, func(command *cobra.Command, client *fleet.Client, args []string) error {
		return run(command, client, args, asJSON)
	})
	addJSONFlag(command.Flags(), &asJSON)
	return command
}

func (a *app) listCommand() *cobra.Command {
	type row struct {
		Name     string   `json:"name"`
		State    string   `json:"state"`
		Revision int      `json:"revision"`
		Tasks    int      `json:"tasks"`
		Workers  int      `json:"workers"`
		Problems []string `json:"problems"`
	}
	return a.lookCommand("list", "List the fleet's topologies", nil, func(command *cobra.Command, client *fleet.Client, _ []string, asJSON bool) error {
		names := client.Names()
		rows := make([]row, len(names))
		var asking sync.WaitGroup // so that a silent worker is waited for once
		for i, name := range names {
			asking.Go(func() {
				t, workers := inspect.Describe(command.Context(), client, name), 0
				if a := client.Assignments[name]; a != nil {
					workers = len(a.Members)
				}
				rows[i] = row{t.Name, t.State, t.Revision, len(t.Tasks), workers, t.Problems}
			})
		}
		asking.Wait()
		return printRows(command, asJSON, rows, "NAME\tSTATE\tREVISION\tTASKS\tWORKERS\tPROBLEM", "no topologies", func(r row) []any {
			return []any{r.Name, r.State, r.Revision, r.Tasks, r.Workers, shorten(strings.Join(r.Problems, "; "), 100)}
		})
	})
}

func (a *app) workersCommand() *cobra.Command {
	return a.lookCommand("workers", "List the fleet's workers", nil, func(command *cobra.Command, client *fleet.Client, _ []string, asJSON bool) error {
		workers := inspect.Workers(command.Context(), client)
		return printRows(command, asJSON, workers, "NAME\tSTATE\tHOST\tLABELS\tTASKS\tVERSION\tJOINED", "no workers", func(w inspect.Worker) []any {
			var labels []string
			for _, key := range slices.Sorted(maps.Keys(w.Labels)) {
				labels = append(labels, key+"="+w.Labels[key])
			}
			if w.Leader {
				w.State += ", leader"
			}
			return []any{w.Name, w.State, w.Host, strings.Join(labels, ","), w.Tasks, w.Version, humanize.Time(w.Since)}
		})
	})
}

func (a *app) historyCommand() *cobra.Command {
	type row struct {
		Revision int       `json:"revision"`
		Time     time.Time `json:"time"`
		// State is current, pending, replaced, rejected, or skipped if it never started.
		State  string `json:"state"`
		Note   string `json:"note"`
		Reason string `json:"reason,omitempty"`
	}
	return a.lookCommand("history", "List a topology's revisions", []string{"NAME"}, func(command *cobra.Command, client *fleet.Client, args []string, asJSON bool) error {
		t := client.Topologies[args[0]]
		if t == nil {
			return client.Unknown(args[0])
		}
		revisions, err := fleet.Revisions(command.Context(), client.Store, t.Name)
		if err != nil {
			return err
		}
		var rows []row
		for _, r := range revisions {
			state := "skipped"
			switch {
			case t.Rejected[r.Number] != "":
				state = "rejected"
			case t.Proven != nil && r.Number == t.Proven.Number && !t.Killed:
				state = "current"
			case slices.Contains(t.Started, r.Number):
				state = "replaced"
			case r.Number == t.Wanted.Number && !t.Killed:
				state = "pending"
			}
			rows = append(rows, row{r.Number, r.Time, state, r.Note, t.Rejected[r.Number]})
		}
		return printRows(command, asJSON, rows, "REVISION\tTIME\tSTATE\tCHANGE\tREASON", "no revisions", func(r row) []any {
			return []any{r.Revision, r.Time.Format(time.RFC3339), r.State, r.Note, shorten(r.Reason, 100)}
		})
	})
}
