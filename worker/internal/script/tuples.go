package script

import (
	"context"
	"errors"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// TakesInput reports whether a tuple goes straight to the script, by [Operator.Execute]. That
// is so in a script bolt, and for a tick if the script has a function for it.
func (o *Operator) TakesInput(t *topology.Tuple) bool {
	return o.plan.Info.Scripted || o.ticks && t.IsTick()
}

// Execute runs the script on a batch whose tuples are its rows, and fail with them.
func (o *Operator) Execute(ctx context.Context, batch *topology.Batch, ledger *turn.Ledger) {
	s := o.Begin(ctx, batch, ledger, Policy{Fail: func(rows []Row, err error, mayPass bool) bool {
		for i := range rows {
			batch.Fail(rows[i].Input, err)
		}
		if mayPass && !ledger.Called && o.task.Concurrency <= 1 {
			o.taken.Add(-int64(len(rows))) // their numbers go to the next tuples, which are usually these again
		}
		return mayPass
	}})
	defer s.End()
	watch := turn.StartStopwatch(ctx)
	for i, t := range batch.All() {
		if o.ticks && t.IsTick() {
			s.runCallback(jscode.Tick, i)
			continue
		}
		row := Row{Input: i, Route: Route{topology.DefaultStream, -1}, Fields: t.Fields}
		switch {
		case t.Past.Get().Row && t.Parent.Component == o.task.Component: // the script made it, and a check failed it
			s.Send(i, turn.Emission{Stream: t.Parent.Stream, Task: -1, Fields: t.Fields})
		case o.TakesTimer(t):
			s.RunTimer(i)
		case t.IsTimer():
			batch.Fail(i, errors.New("a timer has fired, but the script no longer defines onTimer(name, context)"))
		case ledger.Called:
			s.Take(row)
		default:
			row.Number = o.taken.Add(1) - 1
			s.Take(row)
		}
		// A waiting batch could fail, and hold back a key, after a later tuple was reached. So
		// it ends before the next tuple is taken, and no tuple is taken after it has failed.
		if o.Batches && i+1 < batch.Len() && t.Scope().Parent != batch.Tuple(i+1).Scope().Parent {
			s.Flush()
		}
		if len(s.waiting) == 0 {
			ledger.Settled = i + 1
		}
		if s.postponed != nil && (o.Batches || ctx.Err() != nil) || (len(s.waiting) == 0 || o.perRow) && watch.TimeIsUp() {
			break
		}
	}
	s.Flush()
}
