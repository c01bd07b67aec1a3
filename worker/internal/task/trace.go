package task

import (
	"slices"
	"time"

	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/tracer"
)

// tracedTry is the try of a traced tuple in the turn under way. Only the bolt's copy of the tuple
// names its span, so that the next try has the same parent.
type tracedTry struct {
	input int
	span  tracer.Span
	// result is as the bolt left it. The backlog then resets those of the tuples that will run again.
	result turn.Result
}

// recordTries ends the spans of a turn that the backlog has settled. What a tuple that is over has
// emitted then descends from its span.
func (x *executor) recordTries(done *keyed.TurnResult) {
	for _, try := range x.traced {
		if !try.result.Reached {
			continue
		}
		e, result := &done.Entries[try.input], done.Results[try.input]
		span := x.c.NewSpan(trace.Process, &e.Tuple, x.Index, x.start)
		if answer := e.Answer(); answer != nil {
			span.Start, span.Took = time.Now().Add(-answer.Took), answer.Took
		}
		switch err := try.result.Err; {
		case !result.Reached && topology.Classify(err).Kind == topology.KindUnavailable:
			x.c.FailSpan(span, trace.Unavailable, err)
		case !result.Reached:
			x.c.FailSpan(span, trace.Retry, err)
		case result.Err != nil:
			x.c.FailSpan(span, trace.Failed, result.Err)
			span.Sent = x.Routes.Graph.Receivers(topology.Port{Component: x.c.Ref, Stream: topology.ErrorStream})
		default:
			x.describeSuccess(span, done, try.input)
		}
		if result.Reached {
			e.Origin.Lineage = done.Tuples[try.input].Origin.Lineage
		}
		x.c.Tracer.Record(try.span, span)
	}
}

func (x *executor) describeSuccess(span *trace.Span, done *keyed.TurnResult, input int) {
	if done.Results[input].Dropped {
		span.Outcome = trace.Dropped
	}
	if x.tx != nil {
		if span.StateKey = x.tx.ChangedKey(input); x.tx.IsRepeat(input) {
			span.Outcome = trace.Repeat
		}
	}
	// The rows of a bundle are emitted for its first tuple, which takes this one's trace if it has none.
	for first, members := range x.ledger.Bundles {
		switch own := done.Tuples[input].Origin.Trace(); {
		case !slices.Contains(members, input):
		case done.Tuples[first].Origin.Traced():
			span.Continues = tracer.Other(own, done.Tuples[first].Origin.Trace())
		default:
			done.Tuples[first].Origin.SetTrace(own)
			done.Entries[first].Origin.SetTrace(own)
			input = first
		}
	}
	span.Emitted = map[string]int{}
	for _, e := range done.Emissions {
		if e.Input != input {
			continue
		}
		port, name := topology.Port{Component: x.c.Ref, Stream: e.Stream}, e.Stream
		if e.Err != nil {
			port.Stream, name = topology.ErrorStream, topology.ErrorStream
		} else if e.Component != "" {
			port.Component, name = e.Component, e.Component+"."+e.Stream
		}
		span.Emitted[name]++
		span.Sent += x.Routes.Graph.Receivers(port)
	}
}
