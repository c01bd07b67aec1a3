// Package tracer decides which messages are traced, and sends their spans to a watcher of
// `gale trace`, to an OpenTelemetry collector, or to both.
//
// A traced tuple has a [turn.Trace] in its lineage, which names the span that it came from. Each step
// begins a span of its own with [Begin], so that what the step sends on names that one.
package tracer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// Spans for watchers share the worker's connection, so those beyond this rate are dropped.
const spansASecond = 5000

// Tracer is one worker's. It is safe for concurrent use, and a nil Tracer traces nothing.
type Tracer struct {
	store    *store.Store
	exporter *exporter // nil unless the OTEL_* variables ask for one

	rate    *rate.Limiter
	watched chan watchedSpan
	closing chan struct{}
	sending sync.WaitGroup
}

type watchedSpan struct {
	watcher uint64
	span    *trace.Span
}

// New returns a tracer, which the caller closes.
func New(s *store.Store, log *zap.Logger) (_ *Tracer, err error) {
	t := &Tracer{store: s, rate: rate.NewLimiter(spansASecond, spansASecond), watched: make(chan watchedSpan, spansASecond), closing: make(chan struct{})}
	if t.exporter, err = newExporter(log); err != nil {
		return nil, err
	}
	t.sending.Go(t.send)
	return t, nil
}

// Close sends what is left, as far as that takes no more than a moment.
func (t *Tracer) Close() {
	close(t.closing)
	t.sending.Wait()
	if t.exporter != nil {
		t.exporter.close()
	}
}

// Exports reports whether a message may be traced although no watcher has picked it.
func (t *Tracer) Exports() bool { return t != nil && t.exporter != nil }

// Admit decides on a message or a call from outside, given its traceparent header, the watcher that
// has picked it, and the time in Unix milliseconds. It returns the zero Trace if it is not to be traced.
func (t *Tracer) Admit(traceparent string, watch topology.ID, now int64) turn.Trace {
	parent := parse(traceparent)
	sampled := t.Exports() && t.exporter.sampler.samples(parent, now)
	if !sampled && watch.IsZero() {
		return turn.Trace{}
	}
	return turn.Trace{Parent: format(parent, sampled), Watch: watch}
}

// Span is one that has begun.
type Span struct{ parent, own turn.Trace }

// Begin starts a span for a traced tuple, and makes it the one that the tuple names.
func Begin(o *topology.Origin) Span {
	s := Span{parent: o.Trace(), own: o.Trace()}
	s.own.Parent = s.own.Parent[:spanAt] + fmt.Sprintf("%016x", rand.Uint64()|1) + s.own.Parent[flagsAt-1:]
	o.SetTrace(s.own)
	return s
}

// Other returns the id of next's trace, unless that is also the trace of own.
func Other(own, next turn.Trace) string {
	if id := next.Parent[traceAt : spanAt-1]; id != own.Parent[traceAt:spanAt-1] {
		return id
	}
	return ""
}

// Record ends a span. It never waits.
func (t *Tracer) Record(s Span, span *trace.Span) {
	if t == nil {
		return
	}
	span.Trace, span.ID, span.Parent = s.own.Parent[traceAt:spanAt-1], s.own.Parent[spanAt:flagsAt-1], s.parent.Parent[spanAt:flagsAt-1]
	span.Pick = s.own.Watch.Lo
	if s.own.Sampled() && t.exporter != nil {
		t.exporter.export(span)
	}
	if !s.own.Watch.IsZero() && t.rate.Allow() {
		select {
		case t.watched <- watchedSpan{s.own.Watch.Hi, span}:
		default:
		}
	}
}

func (t *Tracer) send() {
	for {
		select {
		case w := <-t.watched:
			if data, err := json.Marshal(w.span); err == nil {
				_ = t.store.Conn().Publish(trace.Subject(t.store, w.watcher), data) // a trace promises nothing
			}
		case <-t.closing:
			if len(t.watched) == 0 {
				return
			}
		}
	}
}
