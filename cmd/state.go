package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stateview"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// stateListing is one run of `gale state`.
type stateListing struct {
	app        *app
	name, bolt string
	key        *string // nil for all
	file       string

	out     *bufio.Writer
	printed int
}

func (a *app) stateCommand() *cobra.Command {
	l := stateListing{app: a}
	command := &cobra.Command{
		Use:   "state TOPOLOGY/BOLT [KEY]",
		Short: "Print the state of a bolt, for one key or for all",
		Long: "Print what a bolt has stored for a key, or for all keys in no useful order, a line of JSON each.\n" +
			"KEY is read as JSON, and as a string if that finds nothing. A key of several fields is a JSON array.\n" +
			"A topology that is running answers itself. For any other, this command reads the store.",
		Args: takes("TOPOLOGY/BOLT", "[KEY]"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			l.name, l.bolt, _ = strings.Cut(args[0], "/")
			if l.name == "" || l.bolt == "" {
				return usagef("%q is not TOPOLOGY/BOLT", args[0])
			}
			if len(args) > 1 {
				l.key = &args[1]
			}
			session, err := a.connect(command.Context())
			if err != nil {
				return err
			}
			l.out = bufio.NewWriter(os.Stdout)
			err = l.list(command.Context(), session.Store)
			if command.Context().Err() != nil {
				err = errors.New("stopped before all was printed")
			} else if err == nil && l.key != nil && l.printed == 0 {
				err = fmt.Errorf("%s has no state for the key %s", args[0], printable(*l.key))
			}
			return errors.Join(cmp.Or(err, l.out.Flush()), session.Close())
		},
	}
	a.addStoreFlags(command.Flags())
	if a.builder == nil {
		a.addValueFlags(command.Flags())
		command.Flags().StringVar(&l.file, "file", "", "the topology `file`, if it is not running and has moved since its last run")
	}
	return command
}

func (l *stateListing) print(entry value.Value) error {
	l.printed++
	return newEncoder(l.out).Encode(entry)
}

// list asks the topology's workers, and reads the store if there are none.
func (l *stateListing) list(ctx context.Context, s *store.Store) error {
	defer l.out.Flush() // whole lines, also before an error
	_, err := call.Client{Conn: s.Conn(), Store: s}.Browse(ctx, l.name+"/"+l.bolt, call.Query{Key: l.key}, l.print)
	if failed, isCall := errors.AsType[*topology.CallError](err); isCall {
		if failed.AppError.Type == topology.ErrorUnavailable && l.printed == 0 {
			err = l.listStored(ctx, s)
		} else {
			err = errors.New(failed.AppError.Message)
		}
	}
	if err != nil {
		return fmt.Errorf("%s/%s: %w", l.name, l.bolt, err)
	}
	return nil
}

func (l *stateListing) listStored(ctx context.Context, s *store.Store) error {
	client, err := fleet.NewClient(ctx, s)
	if err != nil {
		return err
	}
	plan, err := l.app.lastPlan(ctx, client, l.name, l.file)
	if err != nil {
		return err
	}
	return stateview.Stored(ctx, s, plan, l.bolt, l.key, l.print)
}
