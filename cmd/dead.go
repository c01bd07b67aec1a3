package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/authoring/excerpt"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology/value"
)

// deadLetters is the letters that one dead command acts on.
type deadLetters struct {
	name    string
	session *natsconn.Session
	last    runstate.Run
	box     *deadletter.Box

	component string
	ids       []string // prefixes
}

func (a *app) deadCommand() *cobra.Command {
	dead := &cobra.Command{
		Use:   "dead",
		Short: "List, show, replay or purge dead letters",
		Long: "A dead letter is a tuple that failed for good. Each command acts on all of a topology's\n" +
			"letters, or on those that IDs (or their first digits) and --component pick.",
		Args: takes(),
		RunE: func(*cobra.Command, []string) error { return usagef("dead needs one of list, show, replay and purge") },
	}
	dead.AddCommand(a.deadListCommand(), a.deadShowCommand(), a.deadReplayCommand(), a.deadPurgeCommand())
	return dead
}

// deadSubcommand completes a command that opens a topology's dead letters.
func (a *app) deadSubcommand(command *cobra.Command, run func(context.Context, *deadLetters) error) *cobra.Command {
	var d deadLetters
	command.Use += " NAME [ID...]"
	command.Args, command.ValidArgsFunction = takes("NAME", "[ID...]"), cobra.NoFileCompletions
	a.addStoreFlags(command.Flags())
	command.Flags().StringVar(&d.component, "component", "", "only the letters of the component with this `reference`")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if d.name, d.ids = args[0], args[1:]; slices.Contains(d.ids, "") {
			return usagef("an ID is empty")
		}
		if d.session, err = a.connect(command.Context()); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, d.session.Close()) }()
		if err := d.open(command.Context()); err != nil {
			return err
		}
		return run(command.Context(), &d)
	}
	return command
}

func (d *deadLetters) open(ctx context.Context) error {
	s := d.session.Store
	names, err := runstate.Names(ctx, s)
	if err != nil {
		return err
	}
	if !slices.Contains(names, d.name) {
		return fmt.Errorf("no topology named %q has run here; those that have: [%s]", d.name, strings.Join(names, ", "))
	}
	if d.last, _, err = runstate.Last(ctx, s, d.name); err != nil {
		return err
	}
	d.box = deadletter.Open(s, d.name)
	return d.check(ctx)
}

// check makes sure that each ID names one letter, before anything is changed. It also
// refuses a --component that has no letters, if others have some.
func (d *deadLetters) check(ctx context.Context) error {
	if d.component == "" && len(d.ids) == 0 {
		return nil
	}
	have, matches := map[string]bool{}, make([]int, len(d.ids))
	err := d.box.Each(ctx, func(letter deadletter.Letter) error {
		have[letter.Component] = true
		for i, prefix := range d.ids {
			if strings.HasPrefix(letter.ID.String(), prefix) && d.match(letter) {
				matches[i]++
			}
		}
		return nil
	})
	if err == nil && d.component != "" && len(have) > 0 && !have[d.component] {
		err = fmt.Errorf("%q has no dead letters; these have: %q", d.component, slices.Sorted(maps.Keys(have)))
	}
	for i, n := range matches {
		switch {
		case err != nil:
		case n == 0:
			err = fmt.Errorf("%s has no dead letter %q", d.name, d.ids[i])
		case n > 1 && len(d.ids[i]) < 32:
			err = fmt.Errorf("%q begins the ids of %d dead letters; give more of it", d.ids[i], n)
		}
	}
	return err
}

func (d *deadLetters) match(letter deadletter.Letter) bool {
	return (d.component == "" || d.component == letter.Component) && (len(d.ids) == 0 ||
		slices.ContainsFunc(d.ids, func(prefix string) bool { return strings.HasPrefix(letter.ID.String(), prefix) }))
}

func (d *deadLetters) each(ctx context.Context, f func(deadletter.Letter) error) error {
	return d.box.Each(ctx, func(letter deadletter.Letter) error {
		if !d.match(letter) {
			return nil
		}
		return f(letter)
	})
}

func (d *deadLetters) count(ctx context.Context) (n int, err error) {
	err = d.each(ctx, func(deadletter.Letter) error { n++; return nil })
	return n, err
}

func (a *app) deadPurgeCommand() *cobra.Command {
	var yes bool
	command := a.deadSubcommand(&cobra.Command{Use: "purge", Short: "Delete dead letters for good"},
		func(ctx context.Context, d *deadLetters) error {
			if !yes && len(d.ids) == 0 && isTerminal(os.Stdin) {
				if err := d.confirmPurge(ctx); err != nil {
					return err
				}
			}
			n, err := d.box.Purge(ctx, d.match)
			fmt.Printf("purged %s\n", count(n, "dead letter"))
			return err
		})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

func (d *deadLetters) confirmPurge(ctx context.Context) error {
	n, err := d.count(ctx)
	if err != nil || n == 0 {
		return err
	}
	fmt.Fprintf(os.Stderr, "Delete %s of %s for good? [y/N] ", count(n, "dead letter"), d.name)
	answers := make(chan string, 1)
	go func() { // the process ends if this read does not
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was purged")
}

// letterJSON is a dead letter as --json prints it.
type letterJSON struct {
	inspect.Letter
	Tuple value.Value `json:"tuple"`
}

// printCommand completes a command that prints each letter, after a heading.
func (a *app) printCommand(command *cobra.Command, heading string, text func(deadletter.Letter) string) *cobra.Command {
	a.addJSONFlag(command.Flags())
	return a.deadSubcommand(command, func(ctx context.Context, d *deadLetters) error {
		out := bufio.NewWriter(os.Stdout)
		list := newList(out, a.asJSON, heading)
		err := d.each(ctx, func(l deadletter.Letter) error { return list.add(letterJSON{inspect.LetterOf(l), l.Fields}, text(l)) })
		if err == nil {
			err = list.end("no dead letters")
		}
		err = errors.Join(err, out.Flush())
		if replaying, _ := d.box.Replaying(ctx); replaying { // a courtesy, so its failure is none
			fmt.Fprintf(os.Stderr, "some letters are on their way to a replay; '%s dead replay %s' finishes that\n", a.name, d.name)
		}
		return err
	})
}

func (a *app) deadListCommand() *cobra.Command {
	return a.printCommand(&cobra.Command{Use: "list", Short: "List dead letters, one a line"},
		"ID\tTIME\tCOMPONENT\tREASON",
		func(l deadletter.Letter) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s", l.ID.String()[:12], l.Time.Format(time.RFC3339), l.Component, when(l.FirstReason() != "", "failed again: ")+printable(excerpt.Of(l.Reason, 200)))
		})
}

func (a *app) deadShowCommand() *cobra.Command {
	return a.printCommand(&cobra.Command{Use: "show", Short: "Show dead letters with their tuples"}, "",
		func(l deadletter.Letter) string {
			return fmt.Sprintf("id\t%s\ntime\t%s\ncomponent\t%s\nfrom\t%s\n%sreason\t%s\n%stuple\t%s\n",
				l.ID, l.Time.Format(time.RFC3339), l.Component, l.Parent, when(l.Origin.Place() != "", "source\t"+printable(l.Origin.Place())+"\n"), printable(l.Reason),
				when(l.FirstReason() != "", "first reason\t"+printable(l.FirstReason())+"\n"), printable(l.Fields.JSON()))
		})
}
