package operator

import (
	"context"
	"errors"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/script"
)

// Instance is one opened bolt, with its script. It is safe for concurrent use if the bolt is.
type Instance struct {
	bolt   topology.Bolt
	script *script.Operator // nil without one
	c      *topology.Component
	caller topology.Caller
	writes bool
}

// NewInstance loads the script of c, if it has one. writes says that the bolt must not be run
// twice for one tuple. After an error, the bolt is still the caller's to close.
func NewInstance(bolt topology.Bolt, c *topology.Component, writes bool, task *topology.Task) (_ *Instance, err error) {
	in := &Instance{bolt: bolt, c: c, caller: task.Caller, writes: writes}
	if c.Bolt.Script != nil {
		in.script, err = script.Open(c, task)
	}
	return in, err
}

// Absent stands in for a bolt that no worker can run, as a destination that is down.
func Absent(why string) *Instance {
	return &Instance{bolt: absentBolt{topology.Unavailable(errors.New(why))}}
}

type absentBolt struct{ err error }

func (b absentBolt) Execute(context.Context, *topology.Batch) error { return b.err }

// StateReader returns the bolt if it presents its state itself, and otherwise nil.
func (in *Instance) StateReader() topology.StateReader {
	reader, _ := in.bolt.(topology.StateReader)
	return reader
}

// Close closes the bolt.
func (in *Instance) Close() error {
	if in == nil {
		return nil
	}
	return component.Close(in.bolt)
}

// Discard closes an instance whose Execute was given up. It does not wait, since Close might
// wait for that call.
func (in *Instance) Discard() {
	go func() { _ = in.Close() }() // its tuples have had their results
}

// Execute runs tuples through the bolt and its script. A tuple that is to be tried again may
// have a new Past afterwards, which the caller must keep with it.
func (in *Instance) Execute(ctx context.Context, tuples []topology.Tuple, ledger *turn.Ledger) error {
	begins := ledger.Inbox != nil && !tuples[0].IsTick() && !produced(&tuples[0])
	if ledger.Inbox != nil { // the tuples that the bolt is to begin have turns of their own
		n := 1
		for n < len(tuples) && produced(&tuples[n]) != begins {
			n++
		}
		tuples = tuples[:n]
	}
	batch := topology.NewBatch(tuples, in.caller, ledger)
	switch {
	case in.c == nil || begins || in.script == nil && !anyProduced(tuples):
		return in.bolt.Execute(ctx, batch)
	case in.script != nil && in.script.TakesInput(&tuples[0]):
		in.script.Execute(ctx, batch, ledger)
		return nil
	}
	// The bolt gets one tuple at a time. Its script may fail a tuple and so hold back the key,
	// which is only possible before the bolt has seen the next.
	var own turn.Ledger
	watch := turn.StartStopwatch(ctx)
	for i := range batch.All() {
		r := rows{Instance: in, ctx: ctx, batch: batch, ledger: ledger, input: i}
		r.run(&own)
		ledger.Settled = i + 1
		// Only a batch's first tuple may spill.
		if in.c.Bolt.Info.Rows || ctx.Err() != nil || watch.TimeIsUp() {
			break
		}
	}
	return nil
}

// produced reports whether the bolt has already done its part for a tuple.
func produced(t *topology.Tuple) bool {
	past := t.Past.Get()
	return past.Row || past.Written != nil || past.Answer != nil
}

func anyProduced(tuples []topology.Tuple) bool {
	for i := range tuples {
		if produced(&tuples[i]) {
			return true
		}
	}
	return false
}
