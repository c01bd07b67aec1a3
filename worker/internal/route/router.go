package route

import (
	"cmp"
	"fmt"
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker/internal/component"
)

// Router routes what one task emits. It is not safe for concurrent use.
//
// For each input, call Pass or Emit for every result, and then Done. Call Flush before
// waiting for more input.
type Router struct {
	// Chains lets the sender's goroutine run the bolts downstream. It is for a bolt's task.
	// A goroutine that reads a source, a store or a link must not wait for their work.
	Chains bool
	// Spent is the time that the bolts on the sender's goroutine take for the batch.
	Spent time.Duration

	table    *Table
	c        *component.Component
	sender   int
	streams  []*Stream
	borrowed map[topology.Port]*Stream
	outboxes []*outboxes
	acks     Acks

	child     backlog.Entry  // being delivered
	lastChild *backlog.Entry // of the current input; it is still in an outbox, or among the rejected
	rejected  []rejection
}

// rejection is a dead letter that is found while routing: a row that its bolt rejected, or a
// tuple that its grouping could not place, which counts as the receiver's.
type rejection struct {
	backlog.Entry
	of   *component.Component
	task int // that a replay is for
	err  error
}

// NewRouter returns the router of one task of a component.
func (t *Table) NewRouter(c *component.Component, task int) *Router {
	r := &Router{table: t, c: c, sender: task, acks: t.NewAcks(), borrowed: map[topology.Port]*Stream{}}
	for _, stream := range c.Streams {
		r.streams = append(r.streams, r.connect(c.Ref, stream))
	}
	return r
}

// Pass sends what a bolt emitted for parent, as the nth thing that derives from it.
func (r *Router) Pass(parent *backlog.Entry, e *turn.Emission, n uint64) {
	switch {
	case e.Err != nil:
		r.rejectRow(parent, e, n)
	case e.Component != "":
		// A row from a call does not follow the graph's edges, so its source's committed offset does not cover it.
		before := parent.Origin
		parent.Origin.Lineage, parent.Origin.Track = before.Lineage.Get().WithExecutor(r.c.Ref), 0
		r.Emit(parent, r.executed(topology.Port{Component: e.Component, Stream: e.Stream}), e.Fields, e.Task, n)
		parent.Origin = before
	default:
		r.Emit(parent, r.Stream(e.Stream), e.Fields, e.Task, n)
	}
}

// RowID returns the id of a tuple's nth row, before that is given to any subscriber.
func RowID(parent topology.ID, n uint64) topology.ID { return parent.Child(topology.ID{}, n) }

// rejectRow fails one row of parent's, as if the row were a tuple of its own.
func (r *Router) rejectRow(parent *backlog.Entry, e *turn.Emission, n uint64) {
	row := parent.Tuple
	row.ID, row.Fields, row.Source = RowID(parent.ID, n), e.Fields, parent.Scope().Sources()
	row.Parent, row.MayHaveActed = &topology.Port{Component: r.c.Ref, Stream: e.Stream}, false
	row.Past = turn.RareOf(turn.Past{Row: true, FirstReason: parent.Past.Get().FirstReason})
	r.Reject(parent, row, e.Err, n)
}

// Reject makes a dead letter of a tuple, as the nth thing that derives from parent.
func (r *Router) Reject(parent *backlog.Entry, t topology.Tuple, err error, n uint64) {
	letter := r.c.Letter(t, r.sender, err)
	r.emitError(parent, &letter, n)
	r.reject(rejection{backlog.Entry{Tuple: t, Share: parent.Share.Split()}, r.c, r.sender, err})
}

func (r *Router) reject(rejected rejection) {
	r.rejected = append(r.rejected, rejected)
	r.lastChild = &r.rejected[len(r.rejected)-1].Entry
}

// Emit sends a child of parent to each subscriber of a stream. direct is the task that the
// emitter named, or -1.
func (r *Router) Emit(parent *backlog.Entry, s *Stream, fields value.Value, direct int, n uint64) {
	s.emitted++
	if s.onEvent != nil {
		s.onEvent()
	}
	if s.tap.Watched() && !fields.IsNull() { // some tuples are made only if they are heard
		s.tap.Show(s.port, fields)
	}
	if s.observer != nil {
		s.observer.Emitted(*s.port, fields)
	}
	lineage := parent.Origin.Lineage
	if s.fork != "" {
		lineage = lineage.Get().WithRow(s.fork, RowID(parent.ID, n))
	}
	for i := range s.subscriptions {
		// A tuple with one plain way to go is made in its outbox, which spares a copy.
		to, child := &s.subscriptions[i], &r.child
		task, key, plain := 0, uint64(0), false
		if direct < turn.ByID {
			task, key, plain = to.grouping.Only(fields)
		} else if direct < turn.ByLot && !to.has(direct-turn.ByID) {
			continue
		}
		if plain {
			child = to.reserve(task, fields.Size())
		} else {
			*child = backlog.Entry{}
		}
		child.ID, child.Key, child.Born = parent.ID.Child(to.path, n), cmp.Or(key, parent.Key), parent.Born
		child.Origin = parent.Origin
		child.Origin.Lineage, child.Parent, child.Fields = lineage, s.port, fields
		if plain {
			child.Share, r.lastChild = parent.Share.Split(), child
		} else {
			r.deliver(to, child, &parent.Share, direct)
		}
	}
}

// Forward sends a tuple that is addressed to a bolt already, and so keeps its id, such as one
// that was stored on its way. The tuple is then done, as far as this router goes.
func (r *Router) Forward(to *Subscription, e *backlog.Entry) {
	r.child = *e
	r.deliver(to, &r.child, &e.Share, -1)
	r.Done(e)
}

// deliver sends a tuple, which it changes, to the tasks that a subscription chooses, each
// with a part of a share.
func (r *Router) deliver(to *Subscription, child *backlog.Entry, share *ack.Share, direct int) {
	if to.place != nil {
		task := to.place(child)
		child.Share = share.Split()
		r.lastChild = to.add(task, child)
		return
	}
	decision, err := r.decide(to, child.Fields, direct)
	child.Key = cmp.Or(decision.Key, child.Key)
	if err != nil {
		child.Share = share.Split()
		r.reject(rejection{*child, to.to.Bolt, 0, err})
		return
	}
	id := child.ID
	for _, task := range decision.Tasks {
		if to.kind == grouping.All || to.kind == grouping.Custom {
			child.ID = id.Child(to.path, uint64(task))
		}
		child.Share = share.Split()
		r.lastChild = to.add(task, child)
	}
}

// decide waits, under a shuffle, until some task has room.
func (r *Router) decide(to *Subscription, fields value.Value, direct int) (grouping.Decision, error) {
	switch {
	case direct >= turn.ByLot && to.kind.Shuffles():
		return to.grouping.To((direct - turn.ByLot) % to.Count()), nil
	case direct >= turn.ByID && direct < turn.ByLot:
		return to.grouping.To(direct - turn.ByID - to.firstID), nil
	case to.kind == grouping.Direct || to.kind == grouping.Custom:
		return to.ask(fields, direct)
	}
	decision := to.grouping.Route(fields, direct)
	for decision.Crowded && !r.c.Run.Halted() {
		// The child that comes of this decision replaces lastChild, so lastChild may leave.
		vacancy := to.to.Vacancy.Changed()
		r.send()
		if decision = to.grouping.Route(fields, direct); decision.Crowded {
			r.c.Run.Await(r.c.Run.Dispatch, vacancy)
		}
	}
	return decision, nil
}

// ask routes by a user's choice of task.
func (s *Subscription) ask(fields value.Value, direct int) (decision grouping.Decision, err error) {
	err = component.Safely(func() error {
		decision = s.grouping.Route(fields, direct)
		for _, task := range decision.Tasks {
			if task < 0 || task >= s.Count() {
				return fmt.Errorf("it chose task %d, but the tasks are 0 to %d", task, s.Count()-1)
			}
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("the %s grouping failed: %w", s.kind, err)
	}
	return decision, err
}

// Done ends an input. What is left of its share goes to its last child, so a step that only
// routes sends no acknowledgement. Without a child, the share goes back to its source.
func (r *Router) Done(parent *backlog.Entry) {
	if r.lastChild != nil {
		r.lastChild.Share.Absorb(parent.Share)
	} else {
		r.acks.Add(parent.Share)
	}
	r.lastChild = nil
}

// Failed ends an input whose dead letter is stored, and emits that on the error stream.
func (r *Router) Failed(parent *backlog.Entry, letter *wire.Stored) {
	r.emitError(parent, letter, 0)
	r.Done(parent)
}

func (r *Router) emitError(parent *backlog.Entry, letter *wire.Stored, n uint64) {
	r.Emit(parent, r.Stream(topology.ErrorStream), r.ErrorFields(letter), -1, n)
}

// ErrorFields returns a dead letter as the error stream carries it, or null if nothing would see that.
func (r *Router) ErrorFields(letter *wire.Stored) value.Value {
	if !r.Stream(topology.ErrorStream).Heard() {
		return value.Null
	}
	return r.c.ErrorTuple(letter)
}

// Flush stores the dead letters that were found, and sends everything on.
func (r *Router) Flush() {
	for len(r.rejected) > 0 {
		of := r.rejected[0].of
		var letters []wire.Stored
		for i := 0; i < len(r.rejected) && r.rejected[i].of == of; i++ {
			letters = append(letters, of.Fail(r.rejected[i].Tuple, r.rejected[i].task, r.rejected[i].err))
		}
		of.Failed.Add(int64(len(letters)))
		if of == r.c && !of.DeadLetter || of.StoreLetters(of.Ref, letters) {
			for _, rejected := range r.rejected[:len(letters)] {
				r.acks.Add(rejected.Share)
			}
		}
		r.rejected = r.rejected[len(letters):]
	}
	r.rejected = nil
	r.send()
}

func (r *Router) send() {
	for _, s := range r.streams {
		s.count()
	}
	for _, s := range r.borrowed {
		s.count()
	}
	r.acks.Flush()
	for _, o := range r.outboxes {
		o.flush()
	}
}
