package cmd

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

func (a *app) runCommand() *cobra.Command {
	var opts worker.Options
	var listen string
	var force, withConsole bool
	command := a.planCommand(&cobra.Command{
		Use:   "run",
		Short: "Run a topology in this process",
		Long: "Run a topology in this process, until every spout has ended or a signal stops it.\n" +
			"A run that was interrupted resumes; one that finished starts afresh.\n" +
			"It exits with 3 if it finished but left dead letters.",
	}, func(command *cobra.Command, plan *topology.Plan) (err error) {
		w, err := a.openWorker(command.Context(), opts)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.Close()) }()
		if withConsole {
			stop, err := a.consoleOfRun(command.Context(), opts, plan)
			if err != nil {
				return err
			}
			defer stop()
		}
		o, err := a.observe(listen)
		if err != nil {
			return err
		}
		o.show(w)
		start := time.Now()
		result, err := a.runGuarded(command.Context(), w, opts, plan, force)
		o.stop()
		if err != nil {
			return err
		}
		return a.summarize(result, time.Since(start), opts)
	})
	addStoreFlags(command.Flags(), &opts)
	addDrainFlag(command.Flags(), &opts.Drain)
	addListenFlag(command.Flags(), &listen)
	addForceFlag(command.Flags(), &force)
	command.Flags().BoolVar(&withConsole, "console", false, "also serve the web console on a free loopback port, and log its address")
	return command
}

func (a *app) summarize(result worker.Result, took time.Duration, opts worker.Options) error {
	var messages, dropped, dead int64
	for _, c := range result.Status.Components {
		if c.Spout {
			messages += c.Acked
		}
		dropped, dead = dropped+c.Dropped, dead+c.DeadLetters
	}
	outcome := "stopped"
	if result.Finished {
		outcome = "finished"
	}
	name := result.Status.Topology
	a.logs.logger().Info(outcome, zap.String("topology", name), zap.Int64("messages", messages), zap.Int64("dropped", dropped),
		zap.Int64("dead_letters", dead), zap.Duration("took", took.Round(time.Millisecond)))
	if result.DeadLetters > 0 {
		return exitError{exitDeadLetters, fmt.Errorf("the run left %s; %s", count(result.DeadLetters, "dead letter"), a.seeDead(name, opts))}
	}
	return nil
}

func (a *app) seeDead(name string, opts worker.Options) string {
	if opts.NATS.URL == "" && opts.Data != worker.DefaultData {
		name += " --data " + opts.Data
	}
	return fmt.Sprintf("see '%s dead list %s'", a.name, name)
}
