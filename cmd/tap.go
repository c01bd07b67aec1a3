package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

var errEnough = errors.New("the limit is reached")

func (a *app) tapCommand() *cobra.Command {
	var filter tap.Filter
	var printer tapPrinter
	command := &cobra.Command{
		Use:   "tap NAME COMPONENT[.STREAM]",
		Short: "Watch the live tuples of a running topology",
		Long: "Print the tuples that a component emits, on every worker, a line of JSON each. Without a stream\n" +
			"it shows all of them, and of a sink what it delivers. It never slows the topology: under load it\n" +
			"shows a sample, and says so on standard error.",
		Args: takes("NAME", "COMPONENT"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			filter.Component, filter.Stream, _ = strings.Cut(args[1], ".")
			if err := checkTapFlags(filter.Where, printer.limit); err != nil {
				return err
			}
			printer.notes = tapNotes{what: args[1], noun: "tuple"}
			err := a.withStore(command.Context(), func(s *store.Store) error { return tap.Watch(command.Context(), s, args[0], filter, printer.hear) })
			printer.notes.flush()
			if errors.Is(err, errEnough) {
				return nil
			}
			return err
		},
	}
	flags := command.Flags()
	a.addStoreFlags(flags)
	flags.StringVar(&filter.Where, "where", "", "a jq `condition` that a tuple must meet")
	flags.IntVar(&printer.limit, "limit", 0, "stop after this many `tuples`")
	flags.BoolVar(&printer.envelope, "json", false, "print each tuple with its time, component, stream and worker")
	return command
}

func checkTapFlags(where string, limit int) error {
	if limit < 0 {
		return usagef("--limit is negative")
	}
	if err := new(expr.Selector).DecodeSetting(value.String(where), nil); where != "" && err != nil {
		return usagef("--where: %v", err)
	}
	return nil
}

type tapPrinter struct {
	limit    int
	envelope bool

	notes   tapNotes
	printed int
}

func (p *tapPrinter) hear(news tap.News) error {
	p.notes.hear(news)
	encoder := newEncoder(os.Stdout)
	for _, t := range news.Tuples {
		var line any = t.Fields
		if p.envelope {
			line = t
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
		p.printed++
		if p.printed == p.limit {
			return errEnough
		}
	}
	return nil
}

// tapNotes says on standard error whether a tap is on, and what it leaves out.
type tapNotes struct {
	what, noun string

	begun  bool
	missed tap.News // since the last flush
	noted  time.Time
}

func (n *tapNotes) hear(news tap.News) {
	if news.Absent != nil {
		n.begun = false
		fmt.Fprintf(os.Stderr, "%v; waiting\n", news.Absent)
	} else if !n.begun {
		n.begun = true
		fmt.Fprintf(os.Stderr, "watching %s\n", n.what)
	}
	m := &n.missed
	m.Skipped, m.TooLarge, m.Failed = m.Skipped+news.Skipped, m.TooLarge+news.TooLarge, m.Failed+news.Failed
	m.Failure = cmp.Or(news.Failure, m.Failure)
	if time.Since(n.noted) > 2*time.Second {
		n.flush()
	}
}

// flush says what was left out since it last did.
func (n *tapNotes) flush() {
	m := n.missed
	if m.Skipped > 0 {
		fmt.Fprintf(os.Stderr, "sampling: skipped %s, so as not to slow the topology\n", count(m.Skipped, n.noun))
	}
	if m.TooLarge > 0 {
		fmt.Fprintf(os.Stderr, "left out %s too large to show\n", count(m.TooLarge, n.noun))
	}
	if m.Failed > 0 {
		fmt.Fprintf(os.Stderr, "--where failed on %s: %s\n", count(m.Failed, n.noun), printable(m.Failure))
	}
	if m.Skipped+m.TooLarge+m.Failed > 0 {
		n.missed, n.noted = tap.News{}, time.Now()
	}
}
