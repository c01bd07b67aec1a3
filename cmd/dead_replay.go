package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

// replay is one use of dead replay.
type replay struct {
	*deadLetters
	app  *app
	file string
	wait time.Duration
	to   string
	edit string

	mend  expr.Selector      // edit, compiled
	begun *deadletter.Replay // nil until the letters are queued
}

func (a *app) deadReplayCommand() *cobra.Command {
	r := replay{app: a}
	command := a.deadSubcommand(&cobra.Command{
		Use:   "replay",
		Short: "Hand dead letters back to the components that failed them",
		Long: "Hand each dead letter to the component that failed it, and to no other.\n" +
			"A topology that is running takes them. Otherwise this command loads the file of its last\n" +
			"run, as it is now, and runs the bolts for as long as the letters take; no spout is read.\n" +
			"The letters of a component that is gone stay as they are, unless --to names its successor.\n" +
			"It exits with 3 if a letter stays or fails again, or new ones come.",
	}, func(ctx context.Context, d *deadLetters) error {
		r.deadLetters = d
		return r.run(ctx)
	})
	if a.builder == nil {
		a.addValueFlags(command.Flags())
		command.Flags().StringVar(&r.file, "file", "", "the topology `file`, if it has moved since the last run")
	}
	command.Flags().StringVar(&r.to, "to", "", "hand them to the component with this `reference` instead, as after a rename")
	command.Flags().StringVar(&r.edit, "edit", "", "a jq `query` that mends each tuple first, such as '.body.total |= tonumber'")
	command.Flags().DurationVar(&r.wait, "wait", time.Minute, "how long to wait for a running topology, or for a destination that is down")
	a.addDrainFlag(command.Flags())
	return command
}

func (r *replay) run(ctx context.Context) error {
	if r.to != "" && r.component == "" && len(r.ids) == 0 {
		return usagef("--to needs --component or IDs, to say whose letters go there")
	}
	if err := r.mend.DecodeSetting(value.String(r.edit), nil); r.edit != "" && err != nil {
		return usagef("--edit: %v", err)
	}
	n, err := r.count(ctx)
	unfinished, unfinishedErr := r.box.Replaying(ctx)
	if err := errors.Join(err, unfinishedErr); err != nil {
		return err
	}
	if n == 0 && !unfinished {
		fmt.Println("no dead letters to replay")
		return nil
	}
	if err := r.deliver(ctx); err != nil && ctx.Err() == nil {
		return err
	} else if r.begun == nil {
		return errors.New("stopped before any letter was replayed")
	}
	outcome, err := r.begun.Outcome(context.WithoutCancel(ctx)) // an interrupted replay is accounted for too
	if err != nil {
		return err
	}
	fmt.Println(outcome)
	troubles := outcome.Troubles(func(gone string) string {
		return fmt.Sprintf("if it was renamed, replay them with --component %s --to NEW_NAME, and otherwise purge them", gone)
	})
	if outcome.Failed+outcome.Others > 0 {
		troubles = append(troubles, r.app.seeDead(r.name))
	}
	switch {
	case outcome.Waiting > 0:
		return errors.New(strings.Join(troubles, "\n"))
	case len(troubles) > 0:
		return exitError{exitDeadLetters, errors.New(strings.Join(troubles, "\n"))}
	}
	return nil
}

func (r *replay) enqueue(ctx context.Context, targets deadletter.Targets) (err error) {
	request := deadletter.Request{Match: r.match, Targets: targets, To: r.to}
	if r.edit != "" {
		request.Edit = func(l deadletter.Letter) (value.Value, error) { return r.mend.One(ctx, l.Scope()) }
	}
	r.begun, err = r.box.Begin(ctx, request)
	return err
}

func (r *replay) deliver(ctx context.Context) error {
	running, err := inspect.Runs(ctx, r.session, r.name)
	if err != nil {
		return err
	} else if !running {
		return r.deliverHere(ctx)
	}
	client, err := fleet.NewClient(ctx, r.session.Store)
	if err != nil {
		return err
	}
	targets := inspect.Targets(ctx, client, r.name)
	if len(targets) == 0 {
		return fmt.Errorf("%s is starting or stopping, and does not answer; try again in a moment", r.name)
	}
	if err := r.enqueue(ctx, targets); err != nil {
		return err
	}
	return r.begun.Await(ctx, r.wait)
}

func (r *replay) deliverHere(ctx context.Context) error {
	plan, err := r.app.planOfRun(r.name, r.file, r.last)
	if err != nil {
		return err
	}
	targets := deadletter.Targets{}
	for _, c := range plan.Components {
		targets[c.Ref] = c.Spout != nil
	}
	w, err := r.app.openWorker(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		r.awaitLongOutage(ctx, w)
	})
	_, err = w.Replay(ctx, plan, func() error { return r.enqueue(ctx, targets) })
	stop()
	watching.Wait()
	return errors.Join(err, w.Close())
}

func (r *replay) awaitLongOutage(ctx context.Context, w *worker.Worker) {
	for healthy := time.Now(); time.Since(healthy) < r.wait && beat.Sleep(ctx, 50*time.Millisecond); {
		if all := w.Status(); len(all) == 0 || !slices.ContainsFunc(all[0].Components, func(c worker.ComponentStatus) bool { return c.Unhealthy != "" }) {
			healthy = time.Now()
		}
	}
}
