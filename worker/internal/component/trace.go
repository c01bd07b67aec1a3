package component

import (
	"time"

	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/tracer"
)

// NewSpan describes a step of a traced tuple at one of the component's tasks, which has begun at start and ends now.
func (c *Component) NewSpan(kind trace.Kind, t *topology.Tuple, task int, start time.Time) *trace.Span {
	s := &trace.Span{
		Kind: kind, Topology: c.Run.Topology, Component: c.Ref, Worker: c.Worker, Task: task,
		Tuple: t.ID.String(), Start: start, Took: time.Since(start), Outcome: trace.Done,
	}
	if t.Parent != nil && kind != trace.Call {
		s.Stream = t.Parent.Stream
	}
	return s
}

// FailSpan gives a span an outcome, and err as its reason.
func (c *Component) FailSpan(s *trace.Span, outcome trace.Outcome, err error) {
	s.Outcome, s.Reason = outcome, observe.Brief(c.Secrets.Scrub(err))
}

// TraceStep records a step that takes no time, if the tuple is traced. sent is how many tuples go on from it.
func (c *Component) TraceStep(kind trace.Kind, t *topology.Tuple, task int, outcome trace.Outcome, sent int) {
	if t.Origin.Traced() {
		s := c.NewSpan(kind, t, task, time.Now())
		s.Outcome, s.Sent = outcome, sent
		c.Tracer.Record(tracer.Begin(&t.Origin), s)
	}
}
