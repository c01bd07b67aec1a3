package route

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/join"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/observe/meter"
)

// Stream is one output of a sender, with its subscribers.
type Stream struct {
	topology.Stream
	port          *topology.Port
	subscriptions []Subscription

	emitted  int64 // since it was last added to counter
	counter  *meter.Counter
	tap      *tap.Point
	observer observe.Observer // nil outside a simulation
	fork     turn.Fork        // empty unless a join pairs by the rows here
	onEvent  func()           // nil unless a spout waits for an event here
}

// Subscribed reports whether any bolt reads the stream.
func (s *Stream) Subscribed() bool { return len(s.subscriptions) > 0 }

// Heard reports whether anything needs the fields of the stream's tuples.
func (s *Stream) Heard() bool { return s.Subscribed() || s.tap.Watched() || s.observer != nil }

func (s *Stream) count() {
	if s.emitted > 0 {
		s.counter.Add(s.emitted)
		s.emitted = 0
	}
}

// Subscription is one way into a bolt.
type Subscription struct {
	*outboxes
	// path makes a child's id differ from those of its siblings at other subscribers.
	path topology.ID
	kind grouping.Kind
	// firstID is the id of the bolt's first task, if the grouping is direct.
	firstID int
	// Either the grouping chooses the tasks, or place gives a tuple's one task, and may set its key.
	grouping *grouping.Router
	place    func(*backlog.Entry) (task int)
}

// has reports whether the task with that id subscribes directly.
func (s *Subscription) has(id int) bool {
	return s.kind == grouping.Direct && id >= s.firstID && id < s.firstID+s.Count()
}

// connect finds the subscribers of one of a component's streams.
func (r *Router) connect(from string, stream topology.Stream) *Stream {
	s := &Stream{Stream: stream, port: &topology.Port{Component: from, Stream: stream.Name}, observer: r.c.Observer}
	s.onEvent, s.counter, s.tap = r.table.OnEvent(*s.port), new(meter.Counter), new(tap.Point)
	if c := r.table.Component(from); c != nil { // a callee names the stream of its rows
		if i := slices.IndexFunc(c.Streams, func(own topology.Stream) bool { return own.Name == stream.Name }); i >= 0 {
			s.counter, s.tap = c.Emitted[i], &c.Taps[i]
		}
	}
	for _, to := range r.table.Graph.Nodes {
		if to.Bolt == nil {
			continue
		}
		if to.Bolt.Join != nil && slices.Contains(to.Bolt.Join.Forks, *s.port) {
			s.fork = turn.ForkOf(s.port.String())
		}
		for _, input := range to.Bolt.Inputs {
			if input.From == *s.port {
				s.subscriptions = append(s.subscriptions, r.subscribe(to, input))
			}
		}
	}
	return s
}

// subscribe returns the way into a bolt by one of its inputs.
func (r *Router) subscribe(to *graph.Node, input topology.Input) Subscription {
	var s Subscription
	if i := slices.IndexFunc(to.Queues, func(q *graph.Domain) bool { return q.Input.From == input.From }); i >= 0 {
		s.outboxes, s.place = r.outboxesFor(r.table.Store(to.Queues[i])), func(*backlog.Entry) int { return 0 }
	} else {
		s = r.AfterQueue(to, input)
	}
	s.path = pathTo(to, input)
	return s
}

func pathTo(to *graph.Node, input topology.Input) topology.ID {
	return topology.ID{}.Named(input.From.String() + ">" + to.Ref)
}

// AfterQueue returns the way into a bolt by one of its inputs, behind any queue on that input.
func (r *Router) AfterQueue(to *graph.Node, input topology.Input) Subscription {
	if to.Join != nil {
		return r.intoJoin(to)
	}
	if state := to.Bolt.State; state != nil && (state.OwnKey || input.Grouping.Kind == grouping.Fields) {
		return r.ByKey(to, 0)
	}
	s := Subscription{outboxes: r.outboxesFor(r.table.Bolt(to)), path: pathTo(to, input), kind: input.Grouping.Kind}
	s.grouping = grouping.New(input.Grouping, s.outboxes, r.sender)
	if s.kind == grouping.Direct {
		s.firstID = r.c.FullPlan.FirstTaskID(to.Ref)
	}
	return s
}

// intoJoin returns the way into a bolt's join. A tuple whose key cannot be found goes to the
// first task, to fail there.
func (r *Router) intoJoin(to *graph.Node) Subscription {
	var scratch []byte
	return Subscription{outboxes: r.outboxesFor(r.table.Store(to.Join)), place: func(e *backlog.Entry) int {
		if to.Join.Tasks == 1 {
			return 0
		}
		key, _ := join.Key(r.c.Run.Life, to.Bolt.Join, &e.Tuple, &scratch)
		return grouping.Owner(grouping.Group(key.Hash), to.Join.Tasks)
	}}
}

// ByKey returns the way to the task of a bolt that owns a tuple's key. If the bolt has no
// keys, it leads to the task that is given.
func (r *Router) ByKey(to *graph.Node, otherwise int) Subscription {
	s := Subscription{outboxes: r.outboxesFor(r.table.Bolt(to)), place: func(*backlog.Entry) int { return otherwise }}
	if to.Keyed() {
		s.place = NewKeyer(r.c.Run.Life, to).place
	}
	return s
}

func (r *Router) outboxesFor(to *Destination) *outboxes {
	i := slices.IndexFunc(r.outboxes, func(o *outboxes) bool { return o.to == to })
	if i < 0 {
		i, r.outboxes = len(r.outboxes), append(r.outboxes, &outboxes{r, to, make([]outbox, len(to.Targets))})
	}
	return r.outboxes[i]
}

// Stream returns one of the sender's streams, or nil. It is safe for concurrent use.
func (r *Router) Stream(name string) *Stream {
	for _, s := range r.streams {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Unheard reports whether nothing would see the fields of a tuple on a stream. It is safe for concurrent use.
func (r *Router) Unheard(stream string) bool {
	s := r.Stream(stream)
	return s != nil && !s.Heard()
}

// executed returns a stream of another bolt, whose rows this task sends on.
func (r *Router) executed(port topology.Port) *Stream {
	if r.borrowed[port] == nil {
		r.borrowed[port] = r.connect(port.Component, topology.Stream{Name: port.Stream})
	}
	return r.borrowed[port]
}

// CheckEmission is [Router.Check] for what a bolt emitted.
func (r *Router) CheckEmission(e *turn.Emission) error {
	if e.Component == "" && e.Err == nil && !e.Unheard {
		return r.Check(e.Stream, e.Fields, !e.Forwarded)
	}
	return nil
}

// Check says why fields cannot be emitted on a stream. Looking for the declared fields takes
// a pass over the JSON, so it is done only with checkFields. Check is safe for concurrent use.
func (r *Router) Check(stream string, fields value.Value, checkFields bool) error {
	s := r.Stream(stream)
	switch {
	case s == nil || stream == topology.ErrorStream:
		var names []string
		for _, own := range r.c.Streams[:len(r.c.Streams)-1] {
			names = append(names, strconv.Quote(own.Name))
		}
		return fmt.Errorf("emitted on stream %q, but the declared streams are [%s]", stream, strings.Join(names, ", "))
	case fields.Kind() != value.KindObject:
		return fmt.Errorf("emitted a value of type %s; a tuple is an object", fields.Kind())
	case fields.Size() > topology.MaxTupleBytes:
		return fmt.Errorf("emitted a tuple of %d bytes; the limit is %d", fields.Size(), topology.MaxTupleBytes)
	case checkFields && !s.Passes:
		if name := fields.Lacks(s.Fields); name != "" {
			return fmt.Errorf("emitted a tuple without the field %q, which stream %q declares", name, stream)
		}
	}
	return nil
}
