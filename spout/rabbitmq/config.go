// Package rabbitmq is the spout that consumes a RabbitMQ queue. It owns what is
// acknowledged to the broker and when, how much is taken from it, and the parking
// of deliveries that the broker would otherwise take back.
package rabbitmq

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a rabbitmq spout.
type Config struct {
	Queue         string          `gale:"queue,required" doc:"The queue to consume."`
	Format        topology.Format `gale:"format" default:"json" enum:"json,text,bytes" doc:"How a message's bytes become the field body."`
	Declare       *Declare        `gale:"declare" doc:"Creates the queue if it is missing. Without it the queue must exist."`
	Bindings      []Binding       `gale:"bindings" doc:"Exchanges to bind the queue to. They must exist."`
	ParkAfter     time.Duration   `gale:"park_after" default:"5m" min:"10ms" doc:"How long a message may be unacknowledged before it moves to Gale's store. Keep it well below the broker's consumer_timeout."`
	DeliveryLimit int             `gale:"delivery_limit" default:"20" min:"1" doc:"The delivery limit of a quorum queue. A message that arrives close to it moves to Gale's store at once."`
}

// Declare is how a missing queue is created.
type Declare struct {
	Type      string      `gale:"type" enum:"classic,quorum" doc:"The type of queue. Without it, the virtual host's default."`
	Durable   *bool       `gale:"durable" default:"true" doc:"Whether the queue survives a restart of the broker."`
	Arguments value.Value `gale:"arguments" doc:"The queue's arguments, such as x-max-length, in the form of headers."`
}

// Binding routes an exchange's messages to the queue.
type Binding struct {
	Exchange   string      `gale:"exchange,required" doc:"The exchange."`
	RoutingKey string      `gale:"routing_key" doc:"The key, or a topic exchange's pattern."`
	Arguments  value.Value `gale:"arguments" doc:"What a headers exchange matches, in the form of headers."`
}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "rabbitmq", Doc: doc, Integration: rabbitmq.Type, Consumes: true, CatchesUp: true, TellsCaughtUp: true}
}

// Streams implements [topology.SpoutConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"body", "headers", "routingKey", "properties"}}}
}

// TextAt implements [topology.TextSource].
func (c Config) TextAt(_ string, path []string) (topology.Text, bool) {
	return topology.Text{}, c.Format.TextBody(path)
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	checkShort(&problems, "queue", c.Queue)
	return problems
}

// Check implements [setting.Checker].
func (d Declare) Check() (problems setting.Problems) {
	checkArguments(&problems, d.Arguments)
	if _, given := d.Arguments.Lookup(amqp.QueueTypeArg); given {
		problems.Addf("arguments."+amqp.QueueTypeArg, "give this as declare.type")
	}
	if d.Type == amqp.QueueTypeQuorum && !d.durable() {
		problems.Addf("durable", "a quorum queue is always durable")
	}
	return problems
}

// Check implements [setting.Checker].
func (b Binding) Check() (problems setting.Problems) {
	checkShort(&problems, "exchange", b.Exchange)
	checkShort(&problems, "routing_key", b.RoutingKey)
	checkArguments(&problems, b.Arguments)
	return problems
}

func checkShort(problems *setting.Problems, name, text string) {
	if err := rabbitmq.CheckShort("it", text); err != nil {
		problems.Addf(name, "%v", err)
	}
}

func checkArguments(problems *setting.Problems, arguments value.Value) {
	if _, err := rabbitmq.Table(arguments, value.Null); err != nil {
		problems.Addf("arguments", "%v", err)
	}
}

func (d Declare) durable() bool { return d.Durable == nil || *d.Durable }

// Open implements [topology.SpoutConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	broker, err := topology.Connected[*rabbitmq.Broker](task)
	if err != nil {
		return nil, err
	}
	s := newSpout(c, broker, task)
	if task.Lag != nil && task.Index == 0 { // the tasks share the queue, and their lags are summed
		s.sessions.Go(s.reportLag)
	}
	return s, nil
}

// prepare declares and binds the queue, as far as the settings ask for that.
func (c Config) prepare(ch *amqp.Channel) error {
	if d := c.Declare; d != nil {
		arguments, err := rabbitmq.Table(d.Arguments, value.Null)
		if err != nil {
			return err
		}
		if d.Type != "" {
			arguments[amqp.QueueTypeArg] = d.Type
		}
		if _, err := ch.QueueDeclare(c.Queue, d.durable(), false, false, false, arguments); err != nil {
			return fmt.Errorf("declaring it: %w", rabbitmq.Explain(err))
		}
	}
	for _, b := range c.Bindings {
		arguments, err := rabbitmq.Table(b.Arguments, value.Null)
		if err != nil {
			return err
		}
		if err := ch.QueueBind(c.Queue, b.RoutingKey, b.Exchange, false, arguments); err != nil {
			return fmt.Errorf("binding it to exchange %q: %w", b.Exchange, rabbitmq.Explain(err))
		}
	}
	return nil
}

// parkAtCount is the x-delivery-count from which a message is parked on arrival.
// The deliveries left over are for crashes before it is stored.
func (c Config) parkAtCount() int64 {
	const spare = 3
	limit := int64(c.DeliveryLimit)
	if c.Declare != nil {
		if declared, ok := c.Declare.Arguments.Get("x-delivery-limit").Int(); ok && declared >= 0 {
			limit = min(limit, declared)
		}
	}
	return max(limit-spare, min(limit, 1))
}

// counts asks the broker how many ready messages and consumers the queue has.
func (c Config) counts(ch *amqp.Channel) (amqp.Queue, error) {
	return ch.QueueDeclarePassive(c.Queue, false, false, false, false, nil)
}
