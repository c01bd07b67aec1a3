package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/admin/steer"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/worker"
)

func (a *app) runCommand() *cobra.Command {
	var withConsole bool
	command := a.planCommand(&cobra.Command{
		Use:   "run",
		Short: "Run a topology in this process",
		Long: "Run a topology in this process, until every spout has ended or a signal stops it.\n" +
			"A run that was interrupted resumes; one that finished starts afresh.\n" +
			"It exits with 3 if it finished but left dead letters.",
	}, func(ctx context.Context, plan *topology.Plan) (err error) {
		// A new process could not go on in the middle of a pipe, of which this one has read ahead.
		if stdin, err := os.Stdin.Stat(); err == nil && stdin.Mode()&os.ModeCharDevice != 0 {
			ctx = a.restartOnOverrun(ctx)
		}
		w, err := a.openWorker(ctx)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.Close()) }()
		if withConsole {
			stop, err := a.consoleOfRun(ctx, plan)
			if err != nil {
				return err
			}
			defer stop()
		}
		o, err := a.observe()
		if err != nil {
			return err
		}
		o.show(w)
		start := time.Now()
		result, err := a.runGuarded(ctx, w, plan)
		o.stop()
		if err != nil {
			return err
		}
		a.overrun.Store(a.overrun.Load() && !result.Finished) // or it would run afresh
		return a.summarize(result, time.Since(start))
	})
	a.addWorkerFlags(command.Flags())
	a.addForceFlag(command.Flags())
	command.Flags().BoolVar(&withConsole, "console", false, "also serve the web console on a free loopback port, and log its address")
	return command
}

func (a *app) summarize(result worker.Result, took time.Duration) error {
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
		return exitError{exitDeadLetters, fmt.Errorf("the run left %s; %s", count(result.DeadLetters, "dead letter"), a.seeDead(name))}
	}
	return nil
}

func (a *app) seeDead(name string) string {
	if a.opts.NATS.URL == "" && a.opts.Data != worker.DefaultData {
		name += " --data " + a.opts.Data
	}
	return fmt.Sprintf("see '%s dead list %s'", a.name, name)
}

// runGuarded is [worker.Worker.Run] for a plan that may orphan something. It sweeps only
// once the plan runs: one that cannot start, or that runs elsewhere, loses nothing.
func (a *app) runGuarded(ctx context.Context, w *worker.Worker, plan *topology.Plan) (_ worker.Result, err error) {
	calm := context.WithoutCancel(ctx) // a stop during the start is an ordinary drain, right after it
	session, err := a.connect(calm)
	if err != nil {
		return worker.Result{}, err
	}
	update, err := a.voice().CheckOrphans(calm, session.Store, plan, a.force)
	if err != nil || !update.Found {
		if err = errors.Join(err, session.Close()); err != nil {
			return worker.Result{}, err
		}
		return w.Run(ctx, plan)
	}
	defer func() { err = errors.Join(err, session.Close()) }()

	var swept bool
	var sweeping sync.WaitGroup
	running, over := context.WithCancel(calm)
	sweeping.Go(func() {
		for len(w.Status()) == 0 {
			if !beat.Sleep(running, 20*time.Millisecond) {
				return
			}
		}
		a.voice().Sweep(calm, update)
		swept = true
	})
	result, err := w.Run(ctx, plan)
	over()
	sweeping.Wait()
	if err == nil && !swept { // the run was too short to be seen
		if err := steer.WhileStopped(calm, session.Store, plan.Name, func() error { a.voice().Sweep(calm, update); return nil }); err != nil {
			a.logs.logger().Warn("state that is no longer used was not deleted: " + err.Error())
		}
	}
	return result, err
}
