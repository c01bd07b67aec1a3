package route

import (
	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/graph"
)

// Redelivery sends parked and replayed tuples to the task of a bolt that would get them today.
type Redelivery struct {
	router *Router
	bolt   *graph.Node
	// join and byKey are the ways into a bolt that has a join, or state, and byInput those into any other.
	join, byKey Subscription
	byInput     map[topology.Port]Subscription
	hasFields   bool // some input has the fields grouping
}

// Redeliver returns the ways back into a bolt.
func (r *Router) Redeliver(bolt *graph.Node) *Redelivery {
	d := &Redelivery{router: r, bolt: bolt, byKey: r.ByKey(bolt, 0), byInput: map[topology.Port]Subscription{}}
	if bolt.Join != nil {
		d.join = r.intoJoin(bolt)
	}
	for _, input := range bolt.Bolt.Inputs {
		d.hasFields = d.hasFields || input.Grouping.Kind == grouping.Fields
		d.byInput[input.From] = r.AfterQueue(bolt, input)
	}
	return d
}

// Send takes a tuple that the task with that index had. parked says that it is no dead letter.
func (d *Redelivery) Send(e *backlog.Entry, task int, parked bool) {
	bolt, input := d.bolt, d.byInput[*e.Parent]
	switch {
	case bolt.Join != nil && e.Source.IsNull() && !e.CameDue(): // it has yet to be joined
		d.router.Forward(&d.join, e)
	case (bolt.Join != nil || bolt.Bolt.State != nil) && bolt.Keyed():
		d.router.Forward(&d.byKey, e)
	case input.kind == grouping.Fields || input.kind == grouping.Global:
		d.router.Forward(&input, e)
	case input.kind == grouping.All && task >= bolt.Parallelism && parked: // each task that is left had its own copy
		d.router.Done(e)
	case input.outboxes == nil && d.hasFields && e.Key != 0: // its input is gone, but later tuples of its key may come by another
		d.byKey.add(grouping.Owner(grouping.Group(e.Key), bolt.Parallelism), e)
	default:
		d.byKey.add(task%bolt.Parallelism, e)
	}
}
