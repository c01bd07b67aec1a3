package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/worker"
)

func (a *app) openWorker(ctx context.Context) (*worker.Worker, error) {
	opts := a.opts
	opts.Log = a.logs.logger()
	if isTerminal(os.Stdout) {
		opts.Stdout = a.logs.screen.writer(os.Stdout)
	}
	return worker.Open(ctx, opts)
}

// connect opens a store that must exist already, for what is stored in it.
func (a *app) connect(ctx context.Context) (*natsconn.Session, error) {
	if _, err := os.Stat(a.opts.Data); a.opts.NATS.URL == "" && err != nil {
		return nil, fmt.Errorf("no data folder: %w; `gale worker` or `gale run` makes one, and --data or --nats names another", err)
	}
	return natsconn.Borrow(ctx, a.opts.Data, a.opts.NATS, a.logs.logger())
}

// reach is connect for a command that is about what runs. It does not stand in for a
// `gale server` that is down, which would hide the outage and block the restart.
func (a *app) reach(ctx context.Context) (*natsconn.Session, error) {
	if a.opts.NATS.URL != "" || !folder.Dedicated(a.opts.Data) {
		return a.connect(ctx)
	}
	// A script may have started the server just before this command.
	for giveUp := time.Now().Add(3 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		session, err := natsconn.Visit(ctx, a.opts.Data, a.opts.NATS, a.logs.logger())
		if !errors.Is(err, folder.ErrAway) || ctx.Err() != nil || time.Now().After(giveUp) {
			return session, err
		}
	}
}

// withStore reaches the store, calls use, and disconnects.
func (a *app) withStore(ctx context.Context, use func(*store.Store) error) error {
	session, err := a.reach(ctx)
	if err != nil {
		return err
	}
	err = use(session.Store)
	return errors.Join(err, session.Close())
}

// withFleet is withStore with a client of the fleet.
func (a *app) withFleet(ctx context.Context, use func(*fleet.Client) error) error {
	return a.withStore(ctx, func(s *store.Store) error {
		client, err := fleet.NewClient(ctx, s)
		if err != nil {
			return err
		}
		return use(client)
	})
}

// fleetCommand completes a command that looks at a fleet or steers it. Its Use names its
// arguments, and addFlags adds its flags beside those of the store.
func (a *app) fleetCommand(command *cobra.Command, addFlags func(*pflag.FlagSet), run func(context.Context, *fleet.Client, []string) error) *cobra.Command {
	a.addStoreFlags(command.Flags())
	addFlags(command.Flags())
	command.Args, command.ValidArgsFunction = takes(strings.Fields(command.Use)[1:]...), cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.withFleet(command.Context(), func(client *fleet.Client) error { return run(command.Context(), client, args) })
	}
	return command
}
