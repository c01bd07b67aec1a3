package worker

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/runstate"
	"github.com/galestream/gale/topology"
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
func (w *Worker) Run(ctx context.Context, plan *topology.Plan) (Result, error) {
	return w.run(ctx, plan, nil)
}

// Replay opens a topology's bolts, calls enqueue, delivers the dead letters that
// are then queued for replay, and returns. It opens no spout, and leaves an
// interrupted run to be resumed.
func (w *Worker) Replay(ctx context.Context, plan *topology.Plan, enqueue func() error) (Result, error) {
	return w.run(ctx, plan, enqueue)
}

func (w *Worker) run(ctx context.Context, plan *topology.Plan, enqueue func() error) (result Result, err error) {
	replayOnly := enqueue != nil
	// A stop during the start is an ordinary drain, right after it.
	calm := context.WithoutCancel(ctx)
	lost, release, err := w.claim(calm, plan.Name)
	if err != nil {
		return result, err
	}
	defer release()
	run, round, err := w.begin(calm, plan, replayOnly)
	if err != nil {
		return result, err
	}
	in := newInstance(w, plan, part{epoch: run.Epoch, round: round, replayOnly: replayOnly, finishedRun: run.Finished}, newTally())
	if err = in.open(); err == nil && replayOnly {
		err = enqueue()
	}
	if err != nil {
		return result, errors.Join(err, in.close())
	}
	in.start()
	w.show(in, true)
	defer w.show(in, false)
	if !replayOnly {
		if asked, err := w.store.Conn().Subscribe(fleet.RunStatusSubject(w.store, plan.Name), w.answerStatus); err == nil { // otherwise it is closed
			defer asked.Unsubscribe() //nolint:errcheck // the same
			_ = w.store.Conn().Flush()
		}
		in.log.Info("running")
	}

	select {
	case <-in.finished:
		result.Finished = true
	case <-in.failed.Done():
	case <-lost:
		in.fail(errors.New("this process was silent for longer than its lease, and another has taken the topology"))
		in.abort()
	case <-ctx.Done():
		in.log.Info("draining")
	}
	err = errors.Join(in.drainAlone(), in.close())
	result.Status = in.status()
	if err = errors.Join(context.Cause(in.failed), err); err != nil || !result.Finished {
		result.Finished = false
		return result, err
	}
	if replayOnly {
		return result, nil
	}
	run.Finished = true
	if _, err = runstate.Save(calm, w.store, plan.Name, run); err == nil {
		result.DeadLetters, err = in.dead.Count(calm, run.Epoch)
	}
	return result, err
}

// begin records that a run starts or resumes.
func (w *Worker) begin(ctx context.Context, plan *topology.Plan, replayOnly bool) (run runstate.Run, round uint64, err error) {
	run, found, err := runstate.Last(ctx, w.store, plan.Name)
	if err != nil {
		return run, 0, err
	}
	if !replayOnly {
		if !found || run.Finished {
			run = runstate.Run{Epoch: topology.NewID()}
		} else {
			w.opts.Log.Info("resuming the run that was interrupted", topologyField(plan))
		}
		run.File = ""
		if plan.Spec.File != "" {
			run.File = filepath.Join(plan.Spec.Dir, filepath.Base(plan.Spec.File))
		}
	}
	round, err = runstate.Save(ctx, w.store, plan.Name, run)
	return run, round, err
}
