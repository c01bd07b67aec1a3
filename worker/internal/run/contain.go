package run

import (
	"context"
	"time"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
)

// A topology that has run this long since a death has got past what was in flight then.
const evidenceLasts = time.Minute

// recordsInFlight is how many records of dead letters are looked at after a crash. Each has those of one batch.
const recordsInFlight = 4096

// investigate has the bolts look for a tuple that ends its worker, if one has lately died. It also
// tells them of the dead letters whose messages that death may repeat.
func (in *Instance) investigate() (err error) {
	if len(in.bolts) == 0 && in.graph.Me != 0 {
		return nil
	}
	if in.evidence, err = crash.Read(in.Run.Life, in.Run.Store, in.Plan.Name, in.Round); in.evidence == nil || err != nil {
		return err
	}
	pending := max(in.graph.MaxPending(), topology.DefaultMaxPending)
	recent, err := deadletter.Open(in.Run.Store, in.Plan.Name).Recent(in.Run.Life, in.Run.Epoch, recordsInFlight)
	for _, o := range in.operators {
		o.Investigate(in.evidence, in.Plan, pending)
		o.RecentLetters = recent[o.Ref]
	}
	return err
}

// clearEvidence lets the next start go at full speed, once this one has gone well for a while.
func (in *Instance) clearEvidence() {
	if control.Pause(evidenceLasts, in.Run.Life.Done()) {
		_ = in.evidence.Clear(in.Run.Life) // otherwise the next start does
	}
}

// discardNotes says that the tasks have stopped in good order. A run that has finished needs no evidence either.
func (in *Instance) discardNotes() {
	if in.evidence == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, o := range in.operators {
		o.DiscardNotes(ctx)
	}
	select {
	case <-in.finished:
		_ = in.evidence.Clear(ctx) // otherwise the next run does
	default:
	}
}

// onRunaway tells the host's owner if a run that was left behind does not end by itself in
// twice the limit on its time.
func (h *Host) onRunaway() {
	time.AfterFunc(2*limits.Time, func() {
		if limits.Runaways() > 0 && h.OnOverrun != nil {
			h.OnOverrun()
		}
	})
}
