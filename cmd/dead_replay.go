package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/worker"
)

// replay is one use of dead replay.
type replay struct {
	*deadLetters
	app   *app
	file  string
	wait  time.Duration
	drain time.Duration

	queued int
}

func (a *app) deadReplayCommand() *cobra.Command {
	r := replay{app: a}
	command := a.deadSubcommand(&cobra.Command{
		Use:   "replay",
		Short: "Hand dead letters back to the components that failed them",
		Long: "Hand each dead letter to the component that failed it, and to no other.\n" +
			"A topology that is running takes them. Otherwise this command loads the file of its last\n" +
			"run, as it is now, and runs the bolts for as long as the letters take; no spout is read.\n" +
			"It exits with 3 if that leaves new dead letters.",
	}, func(command *cobra.Command, d *deadLetters) error {
		r.deadLetters, d.opts.Drain = d, r.drain
		return r.run(command.Context(), command.OutOrStdout())
	})
	if a.builder == nil {
		command.Flags().StringVar(&r.file, "file", "", "the topology `file`, if it has moved since the last run")
	}
	command.Flags().DurationVar(&r.wait, "wait", time.Minute, "how long to wait for a running topology, or for a destination that is down")
	addDrainFlag(command.Flags(), &r.drain)
	return command
}

func (r *replay) run(ctx context.Context, out io.Writer) error {
	n, err := r.count(ctx)
	unfinished, unfinishedErr := r.box.Replaying(ctx)
	end, endErr := r.box.End(ctx)
	if err := errors.Join(err, unfinishedErr, endErr); err != nil {
		return err
	}
	if n == 0 && !unfinished {
		fmt.Fprintln(out, "no dead letters to replay")
		return nil
	}
	delivered, err := r.deliver(ctx)
	letters := count(r.queued, "dead letter")
	if err != nil && ctx.Err() == nil {
		return err
	} else if !delivered {
		return fmt.Errorf("queued %s, but not all is delivered; the topology delivers the rest when it runs, and so does another replay", letters)
	}
	if unfinished {
		letters += ", and the rest of an earlier replay"
	}
	fmt.Fprintf(out, "replayed %s\n", letters)
	again, err := r.box.CountAfter(ctx, end)
	if again > 0 {
		return exitError{exitDeadLetters, fmt.Errorf("%s came meanwhile; %s", count(again, "new dead letter"), r.app.seeDead(r.name, r.opts))}
	}
	return err
}

func (r *replay) enqueue(ctx context.Context) (err error) {
	r.queued, err = r.box.Replay(ctx, r.match)
	return err
}

func (r *replay) deliver(ctx context.Context) (delivered bool, err error) {
	running, err := r.running(ctx)
	if err != nil {
		return false, err
	} else if !running {
		return r.deliverHere(ctx)
	}
	if err := r.enqueue(ctx); err != nil {
		return false, err
	}
	return r.box.AwaitReplay(ctx, r.wait)
}

func (r *replay) running(ctx context.Context) (bool, error) {
	release, _, err := r.session.Lock(r.name)
	if errors.Is(err, folder.ErrClaimed) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	release()
	if submitted, err := fleet.InFleet(ctx, r.session.Store, r.name); submitted || err != nil {
		return submitted, err
	}
	return fleet.RunsAlone(ctx, r.session.Store, r.name)
}

func (r *replay) deliverHere(ctx context.Context) (delivered bool, err error) {
	file := cmp.Or(r.file, r.last.File)
	if file == "" && r.app.builder == nil {
		return false, fmt.Errorf("%s is not running, and its last run had no file; start it first, or give --file", r.name)
	}
	plan, err := r.app.plan(file)
	if err != nil {
		return false, err
	}
	if plan.Name != r.name {
		return false, usagef("the topology at hand is named %q, not %q", plan.Name, r.name)
	}
	w, err := r.app.openWorker(ctx, r.opts)
	if err != nil {
		return false, err
	}
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		r.awaitLongOutage(ctx, w)
	})
	result, err := w.Replay(ctx, plan, func() error { return r.enqueue(ctx) })
	stop()
	watching.Wait()
	return result.Finished, errors.Join(err, w.Close())
}

func (r *replay) awaitLongOutage(ctx context.Context, w *worker.Worker) {
	for healthy := time.Now(); time.Since(healthy) < r.wait; {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return
		}
		if all := w.Status(); len(all) == 0 || !slices.ContainsFunc(all[0].Components, func(c worker.ComponentStatus) bool { return c.Unhealthy != "" }) {
			healthy = time.Now()
		}
	}
}
