package keyed

import (
	"time"

	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/tracer"
)

// add gives the join an event, and records the steps of those that are traced. The joined tuple can
// have only one trace. That of the last event comes first, since its watcher is the likeliest to be waiting.
func (j *Join) add(now int64, key *turn.Key, event *topology.Tuple) (joined topology.Tuple, fired bool) {
	var own tracer.Span
	if event.Origin.Traced() {
		own = tracer.Begin(&event.Origin) // first, since an event that waits is stored with its span
	}
	joined, fired = j.join.Add(now, key, event)
	if event.Origin.Traced() {
		span := j.c.NewSpan(trace.Join, event, j.Index, time.Now())
		if span.Outcome = trace.Waiting; fired {
			span.Outcome, span.Sent = trace.Done, 1
		}
		j.c.Tracer.Record(own, span)
	}
	for i := range j.join.Waited {
		partner := &j.join.Waited[i]
		step, span := tracer.Begin(&partner.Origin), j.c.NewSpan(trace.Join, partner, j.Index, time.Now())
		if !joined.Origin.Traced() {
			joined.Origin.SetTrace(partner.Origin.Trace())
			span.Sent = 1
		} else if span.Continues = tracer.Other(partner.Origin.Trace(), joined.Origin.Trace()); span.Continues == "" {
			continue // it is a branch of the same message
		}
		j.c.Tracer.Record(step, span)
	}
	return joined, fired
}

// traceEnd records that an event will have no partners, if it is traced.
func (j *Join) traceEnd(event *topology.Tuple, outcome trace.Outcome, err error) {
	if !event.Origin.Traced() {
		return
	}
	span := j.c.NewSpan(trace.Join, event, j.Index, time.Now())
	j.c.FailSpan(span, outcome, err)
	if outcome == trace.Unmatched {
		span.Sent = j.Routes.Graph.Receivers(topology.Port{Component: j.c.Ref, Stream: topology.UnmatchedStream})
	}
	j.c.Tracer.Record(tracer.Begin(&event.Origin), span)
}
