package tracer

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"go.opentelemetry.io/otel/propagation"
	otel "go.opentelemetry.io/otel/trace"
)

// A traceparent is "00-TRACE-SPAN-FLAGS", whose parts begin at these places.
const traceAt, spanAt, flagsAt = 3, 36, 53

// parse reads a traceparent header. Without a valid one, it returns a new trace that has no span yet.
func parse(header string) otel.SpanContextConfig {
	if header != "" {
		given := otel.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": header}))
		if given.IsValid() {
			return otel.SpanContextConfig{TraceID: given.TraceID(), SpanID: given.SpanID(), TraceFlags: given.TraceFlags()}
		}
	}
	var fresh otel.SpanContextConfig
	binary.BigEndian.PutUint64(fresh.TraceID[:], rand.Uint64()|1)
	binary.BigEndian.PutUint64(fresh.TraceID[8:], rand.Uint64())
	return fresh
}

func format(parent otel.SpanContextConfig, sampled bool) string {
	return fmt.Sprintf("00-%s-%s-%s", parent.TraceID, parent.SpanID, otel.TraceFlags(0).WithSampled(sampled))
}
