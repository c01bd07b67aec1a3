package run

import (
	"errors"
	"sync"

	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/worker/internal/keyed"
)

// senders are the goroutines that start trees. Close does not wait for them, since one may be
// stuck in a user's code. The channel of [Instance.Drained] is closed when all have returned.
type senders struct{ spouts, resumer, stores sync.WaitGroup }

// Start starts the tasks of an instance that is open.
func (in *Instance) Start() {
	in.started = true
	in.Tally.Starts.Add(1)
	for _, t := range in.bolts {
		t.Start()
	}
	var s senders
	record := sync.OnceFunc(in.recordStart)
	for _, store := range in.Stores {
		in.Run.Scheduler.AddActors(2)
		in.Run.Go(func() {
			record()
			store.Keep()
		})
		s.stores.Go(store.Send)
	}
	if !in.Limits.Lockstep {
		in.Run.Go(in.Lookout.Run)
	}
	// When the last spout ends, a simulation's scheduler counts the goroutine of finish in its place.
	leave := in.Run.Group(len(in.spouts))
	for _, spout := range in.spouts {
		s.spouts.Go(func() {
			defer leave()
			record()
			spout.Run()
		})
	}
	if in.resumer != nil {
		s.resumer.Go(in.resumer.Run)
	}
	if in.evidence != nil && in.graph.Me == 0 {
		in.Run.Go(in.clearEvidence)
	}
	go in.finish(&s)
}

// recordStart stores what must be known of a start before state is loaded or a spout is read. It
// gives up at the halt, after which neither happens.
func (in *Instance) recordStart() {
	in.Routes.Components[0].PersistWithin(in.Run.Dispatch, "recording where its spouts read", func() error {
		err := in.rewinds.Save(in.Run.Dispatch, in.Log)
		if err == nil && in.graph.Me == 0 && !in.Role.noSources {
			err = errors.Join(runstate.SaveReadings(in.Run.Dispatch, in.Run.Store, in.Plan), runstate.SaveWays(in.Run.Dispatch, in.Run.Store, in.Plan))
		}
		return err
	})
}

// finish waits for the sources in the order in which they can come to an end.
func (in *Instance) finish(s *senders) {
	defer close(in.drained)
	for _, t := range in.bolts {
		defer t.AwaitStragglers()
	}
	defer s.stores.Wait()
	s.spouts.Wait()
	if in.Role.stays || len(in.spouts) == 0 && !in.Role.noSources { // it still takes replays and calls
		<-in.Run.Intake.Done()
	} else {
		in.resumer.Finish()
	}
	s.resumer.Wait()
	in.calls.Finish()
	if !in.AllEnded() || !in.running() {
		return
	}
	in.tracker.Finish(in.Role.time != keyed.Interrupted)
	if in.running() {
		in.Run.Sending.End()
		close(in.finished)
	}
}

func (in *Instance) running() bool { return in.Run.Intake.Going() && in.Run.Failed.Err() == nil }
