package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/internal/resume"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// The bolts' own limits bound what is resumed; this only has to be above them.
const resumeWindow = 1 << 20

// resumer is the source of stored tuples that are addressed to one component:
// first what earlier runs parked, and then dead letters as they are replayed.
type resumer struct {
	in     *instance
	source *source
	reader *queue.Reader
	// c takes the blame and the count for what belongs to no component of the plan.
	c *component

	following phase // replays are waited for until it ends
}

func newResumer(in *instance, number uint32) *resumer {
	return &resumer{
		in: in, c: in.components[0], source: newSource(in, number, resumeWindow, false),
		following: newPhase(in.intake),
	}
}

func (r *resumer) open() (err error) {
	r.reader, err = queue.NewReader(r.in.resumeLog, resumeWindow)
	return err
}

func (r *resumer) close() {
	if r.reader != nil {
		_ = r.reader.Close() // never fails
	}
}

// finish makes run return once it has delivered what is stored now.
func (r *resumer) finish() { r.following.end() }

func (r *resumer) run() {
	r.source.serve(r.read, func(refs []uint64) bool {
		return r.c.persist("deleting delivered tuples", func() error { return r.reader.Ack(r.in.life, refs) })
	})
}

func (r *resumer) read() {
	in := r.in
	var topics []string
	if !in.noParked {
		r.retry(in.intake, func() error { return resume.AdoptOrphans(in.intake, in.store, in.plan) })
		r.retry(in.intake, func() (err error) {
			topics, err = resume.Parked(in.intake, in.resumeLog, in.plan)
			return err
		})
	}
	for _, topic := range topics {
		r.reader.Seek(topic)
		if n := r.deliverAll(in.intake, false); n > 0 {
			in.log.Info("resumed parked tuples", zap.String("component", resume.Component(topic)), zap.Int("tuples", n))
		}
		if in.peers != nil { // or what is upstream could overtake them, by another link
			in.peers.awaitDelivered(in.intake.Done())
		}
	}
	if in.intake.Err() != nil {
		return
	}
	if in.parkedSent.end(); in.peers != nil {
		in.peers.broadcast(wire.Control{ParkedSent: true})
	}
	r.reader.Seek(resume.Replays)
	r.deliverAll(r.following, true)
	r.deliverAll(in.intake, false)
}

// retry is persist for reads, which a drain need not wait for.
func (r *resumer) retry(ctx context.Context, try func() error) {
	r.c.persist("reading stored tuples", func() error {
		if err := try(); ctx.Err() == nil {
			return err
		}
		return nil // the read was cut short, which is no failure of the store
	})
}

// deliverAll delivers record after record until ctx ends or, without wait, until
// there is none. It returns the number of tuples.
func (r *resumer) deliverAll(ctx context.Context, wait bool) (delivered int) {
	for {
		var items []queue.Item
		r.in.permit.awaitIntake(ctx.Done())
		r.retry(ctx, func() (err error) {
			if items, err = r.reader.Read(ctx, resumeWindow, wait); errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
		if len(items) == 0 {
			return delivered
		}
		r.deliver(items)
		delivered += len(items)
	}
}

// deliver takes the tuples of one record, which share their addressee.
func (r *resumer) deliver(items []queue.Item) {
	edges := r.source.track(nil, len(items), func(i int) (uint64, int) { return items[i].Ref, items[i].Fields.Size() })
	ref := resume.Component(items[0].Topic)
	switch c := r.in.component(ref); {
	case c == nil:
		letters := make([]wire.Stored, len(items))
		for i, item := range items {
			letters[i] = r.c.failure(item.Tuple, item.Task, fmt.Errorf("the topology no longer has a component %q", ref))
			letters[i].Undecoded = item.Undecoded
			if item.Parent.Component == "" { // it comes from a spout's own queue
				letters[i].Parent = &topology.Port{Component: ref, Stream: cmp.Or(item.Parent.Stream, topology.DefaultStream)}
			}
		}
		if r.c.bury(ref, letters) {
			r.source.acknowledge(edges)
		}
	case c.Bolt != nil:
		r.toBolt(c, items, edges)
	default:
		r.toSpout(c, items, edges)
	}
}

// toBolt sends each tuple to the task that would get it today.
func (r *resumer) toBolt(c *component, items []queue.Item, edges []ack.Edge) {
	f := newFan(c)
	inputs, now := map[topology.Port]route{}, r.in.opts.Clock.Now()
	for _, input := range c.Bolt.Inputs {
		inputs[input.From] = route{kind: input.Grouping.Kind, router: grouping.New(input.Grouping, f, 0)}
	}
	for i, item := range items {
		e, task := backlog.Entry{Tuple: item.Tuple, Edge: edges[i]}, item.Task%c.Parallelism
		e.Origin.Source, e.Born = r.source.number, cmp.Or(item.Time, now).UnixMilli()
		switch input := inputs[*item.Parent]; input.kind {
		case grouping.Fields, grouping.Global:
			decision := input.router.Route(item.Fields, -1)
			if task = decision.Tasks[0]; decision.Key != 0 {
				e.Key = decision.Key
			}
		case grouping.All:
			if item.Task >= c.Parallelism { // each task that is left had its own copy
				r.source.acknowledge(edges[i : i+1])
				continue
			}
		}
		f.add(task, &e)
	}
	f.flush()
}

// toSpout emits dead letters as the spout would with its present settings.
func (r *resumer) toSpout(c *component, items []queue.Item, edges []ack.Edge) {
	config, configErr := configure(r.in, c.Spout.Configure)
	decoder, _ := config.(topology.Redecoder)
	messages := make([]topology.Message, len(items))
	for i, item := range items {
		m := &messages[i]
		*m = topology.Message{ID: item.ID, Stream: item.Parent.Stream, Fields: item.Fields}
		switch {
		case !item.Undecoded:
		case configErr != nil:
			m.Err = configErr
		case decoder == nil:
			m.Err = fmt.Errorf("a spout of type %q cannot decode a message again", c.Type)
		default:
			m.Err = safely(func() error {
				fields, err := decoder.Redecode(item.Fields)
				if err == nil {
					m.Fields = fields
				}
				return err
			})
		}
	}
	newRootOutputs(c, 0, true).emitAll(messages, edges)
}
