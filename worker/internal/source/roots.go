package source

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/route"
)

// roots makes the first tuples of trees from a spout's messages.
type roots struct {
	c      *component.Component
	task   int
	graph  *graph.Graph
	router *route.Router
	// replayed has the dead letters that the messages were, if they were. Their fresh ids must stay.
	replayed []queue.Item
	// mayReturn says that a message which is acknowledged may still come again.
	mayReturn bool

	salt, fresh topology.ID
	count       uint64
	canonical   []byte
	// place is that of the last message, and lineage names it.
	place   *topology.Place
	lineage turn.Rare[turn.Lineage]
}

func newRoots(routes *route.Table, c *component.Component, task int) *roots {
	return &roots{
		c: c, task: task, graph: routes.Graph, router: routes.NewRouter(c, task), mayReturn: c.Spout.ID.IsSet(),
		salt: c.Run.Epoch.Named(c.Run.Topology).Named(c.Ref), fresh: topology.NewID(),
	}
}

// emit sends each message with its share. Those that cannot be sent become dead letters.
func (r *roots) emit(messages []topology.Message, shares []ack.Share) {
	var failed []backlog.Entry
	var letters []wire.Stored
	root := backlog.Entry{Born: r.c.Run.Clock.Now().UnixMilli()}
	root.Origin.Named = r.mayReturn
	mayTrace := r.c.Tracer.Exports() || r.c.Picks.Watched()
	for i := range messages {
		m := &messages[i]
		stream := cmp.Or(m.Stream, topology.DefaultStream)
		root.Fields, root.Share = m.Fields, shares[i]
		err := m.Err
		if err == nil {
			err = r.router.Check(stream, m.Fields, false)
		}
		root.ID, err = r.identify(m, &root.Tuple, err)
		root.Origin.ID, root.Origin.Track, root.Origin.Position, root.Origin.Time = root.ID, m.Track, m.Position, m.Time
		if r.locate(&root, m); r.replayed != nil {
			root.Origin.Lineage, root.Origin.Number = r.replayed[i].Origin.Lineage, r.replayed[i].Origin.Number
		}
		if mayTrace {
			r.trace(&root, m, stream, err)
		}
		if err == nil {
			r.router.Emit(&root, r.router.Stream(stream), m.Fields, m.To.Task(), 0)
			r.router.Done(&root)
			continue
		}
		root.Parent = &topology.Port{Component: r.c.Ref, Stream: stream}
		letter := r.c.Fail(root.Tuple, r.task, err)
		letter.Undecoded = m.Err != nil
		if r.replayed != nil {
			letter.Past = r.replayed[i].Past
		}
		failed, letters = append(failed, root), append(letters, letter)
		root.Parent = nil
	}
	if len(letters) > 0 {
		r.router.Flush()
		if r.c.RecordFailures(letters) {
			for i := range failed {
				r.router.Failed(&failed[i], &letters[i])
			}
		}
	}
	r.router.Flush()
}

// identify returns a message's id, and err or else why its id setting failed.
func (r *roots) identify(m *topology.Message, t *topology.Tuple, err error) (topology.ID, error) {
	if selector := r.c.Spout.ID; err == nil && r.replayed == nil && m.Stream != topology.EndStream && selector.IsSet() {
		identity, failure := selector.One(r.c.Run.Life, t.Scope())
		if failure == nil && !identity.IsNull() {
			r.canonical = identity.AppendCanonical(r.canonical[:0])
			return r.salt.Named(string(r.canonical)), nil
		}
		err = fmt.Errorf("id: %w", cmp.Or(failure, errors.New("it is null for this message")))
	}
	if !m.ID.IsZero() {
		return r.salt.Child(m.ID, 0), err
	}
	r.count++
	return r.fresh.Child(topology.ID{}, r.count), err
}
