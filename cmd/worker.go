package cmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/worker"
)

func (a *app) workerCommand() *cobra.Command {
	var member worker.Member
	command := &cobra.Command{
		Use:   "worker",
		Short: "Join a fleet and run the tasks that it is given",
		Long: "Join a fleet and run tasks of the topologies that are submitted to it.\n" +
			"It reads their ${VAR}s from its own environment. On SIGTERM it hands its tasks over, and exits.",
		Args: takes(),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			member.Types, member.Version = a.types(), version()
			member.Name = cmp.Or(member.Name, defaultName())
			if err := member.Check(); err != nil {
				return exitError{exitUsage, err}
			}
			if a.opts.Lease < worker.MinLease {
				return usagef("--lease must be at least %v", worker.MinLease)
			}
			o, err := a.observe()
			if err != nil {
				return err
			}
			defer o.stop()
			ctx := a.restartOnOverrun(command.Context())
			w, err := a.awaitWorker(ctx)
			if w == nil {
				return err
			}
			defer func() { err = errors.Join(err, w.Close()) }()
			o.show(w)
			return w.Serve(ctx, member)
		},
	}
	flags := command.Flags()
	a.addWorkerFlags(flags)
	flags.StringVar(&member.Name, "name", "", "its `name` in the fleet (default the host's, with a random ending)")
	flags.StringToStringVar(&member.Labels, "label", nil, "a `key=value` that placements can ask for; repeat it, or separate by commas")
	flags.StringVar(&member.Host, "host", "", "a `name` that is the same for workers which share files (default the host's)")
	flags.BoolVar(&member.AllowShell, "allow-shell", false, "run shell spouts and bolts, and so any program that a submitted topology names")
	flags.DurationVar(&a.opts.Lease, "lease", worker.DefaultLease, "how long it may be silent before others take its tasks")
	return command
}

// awaitWorker waits for NATS, which may be started after its workers. It returns
// neither a worker nor an error if it is stopped first.
func (a *app) awaitWorker(ctx context.Context) (*worker.Worker, error) {
	for first := true; ; first = false {
		w, err := a.openWorker(ctx)
		if !errors.Is(err, natsconn.ErrUnreachable) {
			return w, err
		}
		if first {
			a.logs.logger().Warn("waiting for NATS", zap.Error(err))
		}
		if !beat.Sleep(ctx, 250*time.Millisecond) {
			return nil, nil
		}
	}
}

func defaultName() string {
	host, _ := os.Hostname() // the random ending is enough
	host = strings.Trim(regexp.MustCompile(`[^A-Za-z0-9_]+`).ReplaceAllString(host, "-"), "-")
	return strings.TrimPrefix(host[:min(len(host), 56)]+"-"+strings.ToLower(rand.Text()[:5]), "-")
}
