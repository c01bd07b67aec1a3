package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/internal/trace"
)

func (a *app) traceCommand() *cobra.Command {
	var filter tap.Filter
	var wait time.Duration
	command := &cobra.Command{
		Use:   "trace NAME [SPOUT]",
		Short: "Follow messages through a running topology",
		Long: "Pick messages as they leave a spout, and print what became of each one on every worker: the bolts\n" +
			"and calls that it led to, how long it waited and ran, its retries, and how each step ended.",
		Args: takes("NAME", "[SPOUT]"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkTapFlags(filter.Where, filter.Limit); err != nil {
				return err
			} else if wait <= 0 {
				return usagef("--wait must be above zero")
			}
			filter.Component = strings.Join(args[1:], "")
			notes, printed := tapNotes{what: strings.Join(args, " "), noun: "message"}, 0
			err := a.withStore(command.Context(), func(s *store.Store) error {
				return trace.Watch(command.Context(), s, args[0], filter, wait, func(news trace.News) error {
					if len(news.Trees) == 0 {
						notes.hear(news.News)
					}
					for _, tree := range news.Trees {
						if err := a.printTree(tree); err != nil {
							return err
						} else if printed++; printed == filter.Limit {
							return errEnough
						}
					}
					return nil
				})
			})
			notes.flush()
			if errors.Is(err, errEnough) {
				return nil
			}
			return err
		},
	}
	flags := command.Flags()
	a.addStoreFlags(flags)
	flags.StringVar(&filter.Where, "where", "", "a jq `condition` that a message must meet")
	flags.IntVar(&filter.Limit, "limit", 0, "stop after this many `messages`")
	flags.DurationVar(&wait, "wait", trace.DefaultWait, "how long to follow a message that does not come to an end")
	flags.BoolVar(&a.asJSON, "json", false, "print each message's tree as a line of JSON")
	return command
}

func (a *app) printTree(tree trace.Tree) error {
	if a.asJSON {
		return newEncoder(os.Stdout).Encode(tree)
	}
	fmt.Printf("%s  %s  trace %s\n%s\n", tree.Time.Format("15:04:05.000"), printable(tree.Source), tree.Trace, printable(tree.Message))
	err := printRows(os.Stdout, false, tree.Steps, "STEP\tWORKER\tSTREAM\tWAIT\tDURATION\tRETRIES\tOUTCOME", "", func(s trace.Step) []any {
		name := strings.Repeat("  ", s.Depth) + when(s.Kind != trace.Receive && s.Kind != trace.Process, string(s.Kind)+" ") + s.Component
		return []any{name, cmp.Or(printable(s.Worker), "-"), cmp.Or(s.Stream, "-"), shortDuration(s.Wait), shortDuration(s.Duration), s.Retries, printable(s.Summary)}
	})
	fmt.Println(when(!tree.Complete, "(incomplete: more of it was still under way)\n"))
	return err
}

// shortDuration keeps three digits, and none below a microsecond.
func shortDuration(d time.Duration) string { return health.Rounded(d.Round(time.Microsecond), 3) }
