package rabbitmq

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/integration/computed"
	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// message is one tuple's publish.
type message struct {
	amqp.Publishing
	exchange, routingKey string
	// properties is what that setting gave.
	properties value.Value

	// mandatory asks the broker to return the message if no queue takes it.
	mandatory bool
	// returned is the reason that the broker gave, if it did.
	returned string

	tuple topology.ID
	index int // in its batch

	// sent says that the broker may have the message, whatever became of later tries.
	sent atomic.Bool
	// settled is set once err says what became of the message.
	settled atomic.Bool
	err     error
}

func (m *message) settle(err error) {
	m.err = m.failure(err)
	m.settled.Store(true)
}

// failure adds to err, which may be nil, whether the message may be in a queue all the same.
func (m *message) failure(err error) error {
	if err == nil || !m.sent.Load() {
		return err
	}
	failure := topology.Classify(err)
	failure.MayHaveActed = true
	return &failure
}

func (c Config) message(ctx context.Context, t *topology.Tuple) (m *message, err error) {
	m = &message{tuple: t.ID}
	settings := computed.For(ctx, t)
	m.exchange = name(settings, "exchange", c.Exchange)
	m.routingKey = name(settings, "routing_key", c.RoutingKey)
	m.properties = settings.Eval("properties", c.Properties)
	m.Publishing, err = rabbitmq.Properties(m.properties)
	settings.Check("properties", err)
	m.Headers, err = c.headers(settings.Eval("headers", c.Headers), m.properties.Get("headerTypes"))
	settings.Check("headers", err)
	if parent := t.Traceparent(); parent != "" {
		if m.Headers == nil {
			m.Headers = amqp.Table{}
		}
		m.Headers[topology.TraceHeader] = parent
	}
	m.Body, err = c.body(settings.Payload(c.Value), m.content())
	settings.Check("value", err)

	m.mandatory = !c.Delayed || !m.hasDelay()
	m.DeliveryMode = cmp.Or(m.DeliveryMode, amqp.Persistent)
	m.ContentType = cmp.Or(m.ContentType, contentTypes[c.Format])
	if m.MessageId == "" {
		m.MessageId = t.ID.String()
	}
	return m, settings.Err
}

func (m *message) content() rabbitmq.Content {
	return rabbitmq.ContentOf(m.ContentType, m.ContentEncoding)
}

var contentTypes = map[topology.Format]string{
	topology.FormatJSON: amqp.MimeApplicationJSON,
	topology.FormatText: amqp.MimeTextPlain,
}

// name evaluates the exchange or the routing key, which is empty if it is not set.
func name(settings *computed.Settings, setting string, source expr.Value) (text string) {
	if v := settings.Eval(setting, source); source.IsSet() && settings.Err == nil {
		text, settings.Err = rabbitmq.Text(setting, v)
	}
	return text
}

var routingHeaders = regexp.MustCompile(`\bB?CC\b`)

func (c Config) headers(object, types value.Value) (amqp.Table, error) {
	if object.IsNull() {
		return nil, nil
	}
	table, err := rabbitmq.Table(object, types)
	if err != nil {
		return nil, err
	}
	for _, name := range [...]string{"CC", "BCC"} {
		keys, given := table[name]
		if !given {
			continue
		}
		// The broker routes by these two. Forwarded along with other headers, they would let
		// the first publisher pick queues, or send the message round again.
		if !slices.Contains(routingHeaders.FindAllString(strings.ReplaceAll(c.Headers.EncodeSetting().JSON(), `\n`, " "), -1), name) {
			delete(table, name)
		} else if _, isList := keys.([]any); !isList { // the broker would close the channel
			return nil, fmt.Errorf("RabbitMQ routes by %s, which must be a list of routing keys", name)
		}
	}
	if hasNonFinite(table) {
		return nil, errors.New("RabbitMQ drops the connection over a NaN or an infinity; send it as a string")
	}
	return table, nil
}

func hasNonFinite(field any) bool {
	switch f := field.(type) {
	case float32:
		return hasNonFinite(float64(f))
	case float64:
		return math.IsNaN(f) || math.IsInf(f, 0)
	case []any:
		return slices.ContainsFunc(f, hasNonFinite)
	case amqp.Table:
		for _, member := range f {
			if hasNonFinite(member) {
				return true
			}
		}
	}
	return false
}

func (c Config) body(v value.Value, content rabbitmq.Content) ([]byte, error) {
	switch c.Format {
	case topology.FormatText:
		if v.IsNull() {
			return nil, errors.New("it is null, which format text cannot write")
		}
		if v.IsBytes() { // these are in their final form
			return []byte(v.Plain()), nil
		}
		return content.Encode(v.Plain())
	case topology.FormatBytes:
		data, ok := v.Bytes()
		if !ok {
			return nil, fmt.Errorf("format bytes takes bytes or a string, not a value of type %s", v.Kind())
		}
		return data, nil
	}
	return content.Encode(v.JSON())
}

// headerFrameSize is the size of the frame with the message's headers and
// properties, which AMQP cannot split.
func (m *message) headerFrameSize() int {
	const frame, fixed = 8, 14 + 1 + 1 + 8 // the latter with the delivery mode, priority and timestamp
	size := frame + fixed + fieldSize(m.Headers)
	for _, text := range [...]string{m.ContentType, m.ContentEncoding, m.CorrelationId, m.ReplyTo, m.Expiration, m.MessageId, m.Type, m.UserId, m.AppId} {
		size += 1 + len(text)
	}
	return size
}

// fieldSize is the size of a header's value on the wire, with its type.
func fieldSize(field any) int {
	size := 1 + 4 // the type and the length
	switch f := field.(type) {
	case nil:
		return 1
	case time.Time:
		return 1 + 8
	case string:
		size += len(f)
	case []byte:
		size += len(f)
	case []any:
		for _, element := range f {
			size += fieldSize(element)
		}
	case amqp.Table:
		for name, member := range f {
			size += 1 + len(name) + fieldSize(member)
		}
	default: // a boolean, a number or a decimal
		return 1 + binary.Size(f)
	}
	return size
}
