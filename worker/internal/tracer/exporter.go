package tracer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	otel "go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/galestream/gale/internal/trace"
)

// lastExport is how long a worker that stops waits for its collector.
const lastExport = time.Second

// exporter gives spans to the OpenTelemetry SDK. That queues them, and drops what does not fit.
type exporter struct {
	sampler  *sampler
	provider *sdk.TracerProvider
	tracer   otel.Tracer
}

// otlpSetting returns the variable for traces, or else the one for all signals.
func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// newExporter returns nil unless the process's variables ask for traces over OTLP.
func newExporter(log *zap.Logger) (_ *exporter, err error) {
	switch chosen := os.Getenv("OTEL_TRACES_EXPORTER"); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), chosen == "none", chosen == "" && otlpSetting("ENDPOINT") == "":
		return nil, nil
	case chosen != "" && chosen != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; it must be otlp or none", chosen)
	}
	e, ctx := &exporter{}, context.Background()
	if e.sampler, err = newSampler(); err != nil {
		return nil, err
	}
	process, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "gale")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	var otlp sdk.SpanExporter
	switch protocol := otlpSetting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		otlp, err = otlptracehttp.New(ctx)
	case "grpc":
		otlp, err = otlptracegrpc.New(ctx)
	default:
		err = fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; it must be http/protobuf or grpc", protocol)
	}
	if err != nil {
		return nil, err
	}
	e.provider = sdk.NewTracerProvider(sdk.WithResource(process), sdk.WithSampler(sdk.AlwaysSample()), sdk.WithIDGenerator(givenIDs{}),
		sdk.WithBatcher(&logged{SpanExporter: otlp, log: log, seldom: rate.Sometimes{Interval: time.Minute}}))
	e.tracer = e.provider.Tracer("github.com/galestream/gale")
	return e, nil
}

var spanKinds = map[trace.Kind]otel.SpanKind{trace.Receive: otel.SpanKindConsumer, trace.Call: otel.SpanKindServer}

// export leaves out all that may hold a user's data, such as the reason of a failure.
func (e *exporter) export(s *trace.Span) {
	var parent, own otel.SpanContextConfig
	own.TraceID, _ = otel.TraceIDFromHex(s.Trace) // these are Gale's own, and zero for no parent
	own.SpanID, _ = otel.SpanIDFromHex(s.ID)
	parent.SpanID, _ = otel.SpanIDFromHex(s.Parent)
	ctx := context.WithValue(context.Background(), givenIDs{}, own)
	if parent.TraceID = own.TraceID; parent.SpanID.IsValid() {
		ctx = otel.ContextWithRemoteSpanContext(ctx, otel.NewSpanContext(parent))
	}
	_, span := e.tracer.Start(ctx, string(s.Kind)+" "+s.Component, otel.WithTimestamp(s.Start), otel.WithSpanKind(spanKinds[s.Kind]), otel.WithAttributes(
		attribute.String("gale.topology", s.Topology), attribute.String("gale.component", s.Component), attribute.Int("gale.task", s.Task),
		attribute.String("gale.worker", s.Worker), attribute.String("gale.stream", s.Stream), attribute.String("gale.tuple.id", s.Tuple),
		attribute.String("gale.outcome", string(s.Outcome)), attribute.Bool("gale.state", s.StateKey != ""),
	))
	if s.Reason != "" {
		span.SetStatus(codes.Error, "")
	}
	span.End(otel.WithTimestamp(s.Start.Add(s.Took)))
}

func (e *exporter) close() {
	ctx, cancel := context.WithTimeout(context.Background(), lastExport)
	defer cancel()
	_ = e.provider.Shutdown(ctx) // the spans that are left are dropped
}

// givenIDs has the SDK use the ids in a context, which the tuples of a span carry already.
type givenIDs struct{}

func (key givenIDs) NewIDs(ctx context.Context) (otel.TraceID, otel.SpanID) {
	ids, _ := ctx.Value(key).(otel.SpanContextConfig)
	return ids.TraceID, ids.SpanID
}

func (key givenIDs) NewSpanID(ctx context.Context, _ otel.TraceID) otel.SpanID {
	_, id := key.NewIDs(ctx)
	return id
}

// logged puts an exporter's failures in the worker's log, where the SDK would print them itself.
type logged struct {
	sdk.SpanExporter
	log    *zap.Logger
	seldom rate.Sometimes
}

func (l *logged) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := l.SpanExporter.ExportSpans(ctx, spans); err != nil {
		l.seldom.Do(func() { l.log.Warn("dropping spans that the collector did not take", zap.Error(err)) })
	}
	return nil
}
