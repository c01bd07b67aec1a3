package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/run"
)

// ErrRunning says that the topology is already running, alone or in a fleet.
var ErrRunning = errors.New("already running")

// Result says how a run ended.
type Result struct {
	// Finished is true if every spout ended and all was processed. The next run
	// then starts afresh; otherwise it resumes.
	Finished bool
	// DeadLetters counts those that a finished run left, also in the parts of
	// it before an interruption.
	DeadLetters int
	// Status is the last one.
	Status Status
}

// Run runs all of a topology in this process, whatever its placements say. It
// returns when the topology has finished or failed, or has drained after ctx ended.
func (w *Worker) Run(ctx context.Context, plan *topology.Plan) (result Result, err error) {
	calm := context.WithoutCancel(ctx) // a stop during the start is an ordinary drain, right after it
	lost, release, err := w.claim(calm, plan.Name)
	if err != nil {
		return result, err
	}
	defer release()
	state, round, err := w.begin(calm, plan)
	if err != nil {
		return result, err
	}
	defer func() {
		if !result.Finished {
			brief, cancel := context.WithTimeout(calm, time.Second)
			defer cancel()
			_ = runstate.Stop(brief, w.store, plan.Name, round, state) // otherwise the next run is careful at first
		}
	}()
	in := w.host.New(run.Options{Plan: plan, Role: run.Alone, Epoch: state.Epoch, Round: round})
	if err = in.Open(); err != nil {
		return result, errors.Join(err, in.Close())
	}
	in.Start()
	w.host.Show(in)
	defer w.host.Hide(in)
	if asked, err := w.store.Conn().Subscribe(fleet.RunStatusSubject(w.store, plan.Name), w.host.AnswerStatus); err == nil { // otherwise it is closed
		defer asked.Unsubscribe() //nolint:errcheck // the same
		_ = w.store.Conn().Flush()
	}
	in.Log.Info("running")
	if result, err = attend(ctx, in, lost); !result.Finished {
		return result, err
	}
	state.Finished, state.Running = true, false
	if _, err = runstate.Save(calm, w.store, plan.Name, state); err == nil {
		result.DeadLetters, err = deadletter.Open(w.store, plan.Name).Count(calm, state.Epoch)
	}
	return result, err
}

// begin records that a run starts or resumes.
func (w *Worker) begin(ctx context.Context, plan *topology.Plan) (state runstate.Run, round uint64, err error) {
	state, found, err := runstate.Last(ctx, w.store, plan.Name)
	if err != nil {
		return state, 0, err
	}
	if !found || state.Finished {
		state = runstate.Run{Epoch: topology.NewID()}
	} else {
		w.host.Log.Info("resuming the run that was interrupted", zap.String("topology", plan.Name))
	}
	if state.Running {
		if err := crash.Mark(ctx, w.store, plan.Name); err != nil {
			return state, 0, err
		}
	}
	state.File, state.Values, state.Running = "", plan.Spec.Assigned, true
	if plan.Spec.File != "" {
		state.File = filepath.Join(plan.Spec.Dir, filepath.Base(plan.Spec.File))
	}
	round, err = runstate.Save(ctx, w.store, plan.Name, state)
	return state, round, err
}

// Replay opens a topology's bolts, calls enqueue, delivers the dead letters that
// are then queued for replay, and returns. It opens no spout, and leaves an
// interrupted run to be resumed.
func (w *Worker) Replay(ctx context.Context, plan *topology.Plan, enqueue func() error) (result Result, err error) {
	calm := context.WithoutCancel(ctx)
	lost, release, err := w.claim(calm, plan.Name)
	if err != nil {
		return result, err
	}
	defer release()
	state, _, err := runstate.Last(calm, w.store, plan.Name)
	if err != nil {
		return result, err
	}
	if state.Running && len(runstate.WaysOf(plan)) > 0 {
		return result, fmt.Errorf("the last run of %s crashed, so some of these messages may come again from their source and count twice; run it first", plan.Name)
	}
	opts := run.Options{Plan: plan, Role: run.Replay, Epoch: state.Epoch}
	if state.Finished {
		opts.Role = run.LastReplay
	}
	if opts.Round, err = runstate.Save(calm, w.store, plan.Name, state); err != nil {
		return result, err
	}
	in := w.host.New(opts)
	if err = in.Open(); err == nil {
		err = enqueue()
	}
	if err != nil {
		return result, errors.Join(err, in.Close())
	}
	in.Start()
	w.host.Show(in)
	defer w.host.Hide(in)
	return attend(ctx, in, lost)
}

// attend waits until an instance that runs alone has finished or must stop. Then it drains and closes it.
func attend(ctx context.Context, in *run.Instance, lost <-chan struct{}) (Result, error) {
	var finished bool
	select {
	case <-in.Finished():
		finished = true
	case <-in.Run.Failed.Done():
	case <-lost:
		in.Run.Fail(errors.New("this process was silent for longer than its lease, and another has taken the topology"))
		in.Abort()
	case <-ctx.Done():
		in.Log.Info("draining")
	}
	stopErr := errors.Join(in.DrainAlone(), in.Close())
	err := errors.Join(context.Cause(in.Run.Failed), stopErr)
	return Result{Finished: finished && err == nil, Status: in.Status()}, err
}
