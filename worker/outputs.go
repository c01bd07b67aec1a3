package worker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// A batch between tasks leaves at either size, or when its sender has no more.
const (
	batchTuples = 256
	batchBytes  = 1 << 20
)

// target is a bolt's task as a sender sees it, in this worker or in another.
type target interface {
	// put hands over tuples in order, without keeping the slice. It waits while
	// the task's queue is full, but not once the instance has halted.
	put([]backlog.Entry)
	// room is how many more tuples a shuffle should give the task now.
	room() int
	local() bool
}

// outputs routes what one task emits. It is not safe for concurrent use.
//
// For each input, call emit for every result and then done. Call flush before
// waiting for more input.
type outputs struct {
	c       *component
	streams []outStream
	fans    []*fan
	acks    ackBuffer

	lastChild *backlog.Entry // of the current input; still in an outbox
	children  uint64         // the current input's emits so far
	strays    []stray
}

type outStream struct {
	topology.Stream
	port    *topology.Port
	routes  []route
	emitted int64
}

// route is one subscription.
type route struct {
	*fan
	router *grouping.Router
	kind   grouping.Kind
	path   topology.ID
}

// fan is a sender's outboxes for the tasks of one bolt. All of the bolt's
// subscriptions share it, which keeps order between two tasks.
type fan struct {
	to    *component
	boxes []outbox
}

type outbox struct {
	entries []backlog.Entry
	bytes   int
}

// stray is a tuple that its grouping could not place. It becomes a dead letter
// of the bolt that it was meant for.
type stray struct {
	backlog.Entry
	to  *component
	err error
}

func newFan(to *component) *fan { return &fan{to, make([]outbox, len(to.targets))} }

func (f *fan) Count() int          { return len(f.boxes) }
func (f *fan) Local(task int) bool { return f.to.targets[task].local() }
func (f *fan) Full(task int) bool  { return len(f.boxes[task].entries) >= f.to.targets[task].room() }

// add returns the entry's place, which lasts until the next add or flush.
func (f *fan) add(task int, e *backlog.Entry) *backlog.Entry {
	box := &f.boxes[task]
	if len(box.entries) >= batchTuples || box.bytes >= batchBytes {
		f.send(task)
	}
	box.entries = append(box.entries, *e)
	box.bytes += e.Fields.Size()
	return &box.entries[len(box.entries)-1]
}

func (f *fan) send(task int) {
	box := &f.boxes[task]
	f.to.targets[task].put(box.entries)
	clear(box.entries)
	box.entries, box.bytes = box.entries[:0], 0
}

func (f *fan) flush() {
	for task := range f.boxes {
		if len(f.boxes[task].entries) > 0 {
			f.send(task)
		}
	}
}

func newOutputs(c *component, sender int) *outputs {
	o := &outputs{c: c, acks: ackBuffer{in: c.in}}
	for _, stream := range c.Streams {
		o.streams = append(o.streams, outStream{Stream: stream, port: &topology.Port{Component: c.Ref, Stream: stream.Name}})
	}
	for _, to := range c.in.components {
		if to.Bolt == nil {
			continue
		}
		var f *fan
		for _, input := range to.Bolt.Inputs {
			if input.From.Component != c.Ref {
				continue
			}
			if f == nil {
				f = newFan(to)
				o.fans = append(o.fans, f)
			}
			s := o.stream(input.From.Stream)
			s.routes = append(s.routes, route{
				fan: f, router: grouping.New(input.Grouping, f, sender), kind: input.Grouping.Kind,
				path: topology.ID{}.Named(input.From.String() + ">" + to.Ref),
			})
		}
	}
	return o
}

func (o *outputs) stream(name string) *outStream {
	for i := range o.streams {
		if o.streams[i].Name == name {
			return &o.streams[i]
		}
	}
	return nil
}

// check says why fields cannot be emitted on a stream. Looking for the declared
// fields takes a pass over the JSON, so it is asked for. It is safe for concurrent use.
func (o *outputs) check(stream string, fields value.Value, declared bool) error {
	s := o.stream(stream)
	switch {
	case s == nil || stream == topology.ErrorStream:
		var names []string
		for _, own := range o.c.Streams[:len(o.c.Streams)-1] {
			names = append(names, strconv.Quote(own.Name))
		}
		return fmt.Errorf("emitted on stream %q, but the declared streams are [%s]", stream, strings.Join(names, ", "))
	case fields.Kind() != value.KindObject:
		return fmt.Errorf("emitted a value of type %s; a tuple is an object", fields.Kind())
	case fields.Size() > topology.MaxTupleBytes:
		return fmt.Errorf("emitted a tuple of %d bytes; the limit is %d", fields.Size(), topology.MaxTupleBytes)
	case declared && !s.Passes:
		if i := slices.IndexFunc(s.Fields, func(name string) bool { _, ok := fields.Lookup(name); return !ok }); i >= 0 {
			return fmt.Errorf("emitted a tuple without the field %q, which stream %q declares", s.Fields[i], stream)
		}
	}
	return nil
}

// emit sends a child of parent to each subscriber of a declared stream.
func (o *outputs) emit(parent *backlog.Entry, stream string, fields value.Value, direct int) {
	s := o.stream(stream)
	s.emitted++
	child := backlog.Entry{Tuple: topology.Tuple{Origin: parent.Origin, Parent: s.port, Fields: fields}, Born: parent.Born}
	for i := range s.routes {
		r := &s.routes[i]
		decision, err := o.decide(r, fields, direct)
		child.ID, child.Key = parent.ID.Child(r.path, o.children), parent.Key
		if decision.Key != 0 {
			child.Key = decision.Key
		}
		if err != nil {
			child.Edge = parent.Edge.Split()
			o.strays = append(o.strays, stray{child, r.to, err})
			o.lastChild = &o.strays[len(o.strays)-1].Entry
			continue
		}
		id := child.ID
		for _, task := range decision.Tasks {
			if r.kind == grouping.All || r.kind == grouping.Custom {
				child.ID = id.Child(r.path, uint64(task))
			}
			child.Edge = parent.Edge.Split()
			o.lastChild = r.add(task, &child)
		}
	}
	o.children++
}

func (o *outputs) decide(r *route, fields value.Value, direct int) (decision grouping.Decision, err error) {
	if r.kind == grouping.Direct || r.kind == grouping.Custom {
		return r.ask(fields, direct)
	}
	for decision = r.router.Route(fields, direct); decision.Crowded && !o.c.in.halted.Load(); {
		// The child that comes of this decision replaces lastChild, so it may leave.
		vacancy := r.to.vacancy.Changed()
		o.send()
		if decision = r.router.Route(fields, direct); decision.Crowded {
			select {
			case <-vacancy:
			case <-o.c.in.dispatch.Done():
			}
		}
	}
	return decision, nil
}

// ask routes by a user's choice of task.
func (r *route) ask(fields value.Value, direct int) (decision grouping.Decision, err error) {
	err = safely(func() error {
		decision = r.router.Route(fields, direct)
		for _, task := range decision.Tasks {
			if task < 0 || task >= r.Count() {
				return fmt.Errorf("it chose task %d, but the tasks are 0 to %d", task, r.Count()-1)
			}
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("the %s grouping failed: %w", r.kind, err)
	}
	return decision, err
}

// done ends an input: its share goes to its last child, or back to its source.
func (o *outputs) done(parent *backlog.Entry) {
	if o.lastChild != nil {
		o.lastChild.Edge.Absorb(parent.Edge)
	} else {
		o.acks.add(parent.Edge)
	}
	o.lastChild, o.children = nil, 0
}

// emitFailure ends an input that has failed for good.
func (o *outputs) emitFailure(parent *backlog.Entry, failure *wire.Stored) {
	var fields value.Value
	if len(o.stream(topology.ErrorStream).routes) > 0 {
		fields = o.c.errorTuple(failure)
	}
	o.emit(parent, topology.ErrorStream, fields, -1)
	o.done(parent)
}

func (o *outputs) send() {
	for i := range o.streams {
		if s := &o.streams[i]; s.emitted > 0 {
			o.c.emitted[i].Add(s.emitted)
			s.emitted = 0
		}
	}
	o.acks.flush()
	for _, f := range o.fans {
		f.flush()
	}
}

// flush sends everything on.
func (o *outputs) flush() {
	for _, s := range o.strays {
		s.to.failed.Add(1)
		if s.to.bury(s.to.Ref, []wire.Stored{s.to.failure(s.Tuple, 0, s.err)}) {
			o.acks.add(s.Edge)
		}
	}
	o.strays = nil
	o.send()
}
