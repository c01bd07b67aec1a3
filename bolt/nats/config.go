// Package nats is the bolt that publishes to a NATS subject, or sends a request and emits its reply.
package nats

import (
	"context"
	_ "embed"
	"time"

	"github.com/galestream/gale/integration/computed"
	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a nats bolt.
type Config struct {
	Subject   expr.Value      `gale:"subject,required" doc:"The subject to publish to."`
	Value     expr.Value      `gale:"value" doc:"The message's body. Without it, the whole tuple."`
	Format    topology.Format `gale:"format" default:"json" enum:"json,text,bytes" doc:"How value is written, and a reply is read."`
	Headers   expr.Value      `gale:"headers" doc:"An object of headers. A list repeats one."`
	JetStream *bool           `gale:"jetstream" default:"true" doc:"Wait until a stream has stored the message. With false, a message that nobody hears is lost."`
	Request   bool            `gale:"request" doc:"Send the message to a service, wait for its reply, and emit that."`
	nats.Reach
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "nats", Doc: doc, Integration: nats.Type, Concurrency: 1, MaxBatch: 1024, Timeout: 10 * time.Second}
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream {
	if !c.Request {
		return nil
	}
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"reply", "headers"}}}
}

// Writes implements [topology.Writer]. A request too may change something.
func (Config) Writes() bool { return true }

// Check implements [setting.Checker]. It finds what would fail every tuple.
func (c Config) Check() (problems setting.Problems) {
	computed.Validate(&problems, "subject", c.Subject, func(v value.Value) (string, error) { return "", c.CheckSubject(v.Plain(), false) })
	computed.Validate(&problems, "headers", c.Headers, headersOf)
	if constant, ok := c.Headers.Constant(); ok {
		for name := range constant.Members() {
			if commandsServer(name) {
				problems.Addf("headers", "%s is a header for the server, and those are not sent", name)
			}
		}
	}
	return problems
}

func (c Config) stores() bool { return !c.Request && (c.JetStream == nil || *c.JetStream) }

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	link, err := nats.NewLink(task)
	if err != nil {
		return nil, err
	}
	return &bolt{config: c, Link: link, task: task}, nil
}

// Rehearse implements [topology.Rehearser]. The answer to a request is its reply.
func (c Config) Rehearse(_ context.Context, _ *topology.Task, _ topology.IntegrationConfig, outside topology.Outside) (topology.Bolt, error) {
	return topology.BoltFunc(func(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
		m, err := c.message(ctx, t)
		if err != nil {
			return err
		}
		body, _ := c.Format.Decode(m.Data) // which gives bytes for what is not text
		request := topology.Request(value.Field("subject", value.String(m.Subject)), value.Field("headers", nats.Headers(m.Header))).With("value", body)
		if !c.Request {
			return outside.Tell(ctx, t, request)
		}
		reply, err := outside(ctx, t, request)
		if err == nil {
			out.Emit(topology.DefaultStream, replied(reply, nil))
		}
		return err
	}), nil
}
