package tracer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	otel "go.opentelemetry.io/otel/trace"
)

// Unless a sampler is named, a worker begins up to ten traces a second. The SDK's default, which is
// every message, would cost a busy topology most of its speed.
const millisPerTrace, millisAtOnce = 100, 1000

// sampler decides which messages are exported. The SDK decides only as it starts a span, which
// costs too much for a message that then is not traced.
type sampler struct {
	// followsParent leaves the decision to a message's traceparent, if it has one.
	followsParent bool
	// root is nil for the default.
	root sdk.Sampler
	// paidUntil is the time up to which the default's traces are used up.
	paidUntil atomic.Int64
}

func newSampler() (*sampler, error) {
	given := strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_TRACES_SAMPLER")))
	name, followsParent := strings.CutPrefix(given, "parentbased_")
	s := &sampler{followsParent: followsParent || given == ""}
	switch {
	case given == "":
	case name == "always_on":
		s.root = sdk.AlwaysSample()
	case name == "always_off":
		s.root = sdk.NeverSample()
	case name == "traceidratio":
		text := cmp.Or(strings.TrimSpace(os.Getenv("OTEL_TRACES_SAMPLER_ARG")), "1")
		ratio, err := strconv.ParseFloat(text, 64)
		if inRange := ratio >= 0 && ratio <= 1; err != nil || !inRange {
			return nil, fmt.Errorf("OTEL_TRACES_SAMPLER_ARG is %q; it must be a number from 0 to 1", text)
		}
		s.root = sdk.TraceIDRatioBased(ratio)
	default:
		return nil, fmt.Errorf("OTEL_TRACES_SAMPLER is %q; it must be always_on, always_off or traceidratio, with or without parentbased_ before it", given)
	}
	return s, nil
}

func (s *sampler) samples(parent otel.SpanContextConfig, now int64) bool {
	switch {
	case s.followsParent && parent.SpanID.IsValid():
		return parent.TraceFlags.IsSampled()
	case s.root != nil:
		return s.root.ShouldSample(sdk.SamplingParameters{ParentContext: context.Background(), TraceID: parent.TraceID}).Decision == sdk.RecordAndSample
	}
	paid := s.paidUntil.Load()
	return paid < now+millisAtOnce && s.paidUntil.CompareAndSwap(paid, max(paid, now)+millisPerTrace)
}
