package rabbitmq

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// decoder turns deliveries into fields.
type decoder struct {
	format  topology.Format
	scratch []byte
}

// fields returns a delivery's fields. With an error, body holds the raw bytes.
func (dec *decoder) fields(d *amqp.Delivery) (value.Value, error) {
	const opening = `{"body":`
	text, err := dec.format.Append(append(dec.scratch[:0], opening...), d.Body)
	if text = appendEnvelope(text, d); len(text) > topology.MaxTupleBytes {
		if err == nil {
			err = tooLarge(len(text))
		}
		// Base64 adds a third, where the escapes of a string could add five times as much.
		text = appendEnvelope(value.AppendBytes(text[:len(opening)], d.Body), d)
	}
	if cap(text) <= 1<<20 {
		dec.scratch = text
	}
	return value.Trusted(string(text)), err
}

func appendEnvelope(text []byte, d *amqp.Delivery) []byte {
	headers, types := rabbitmq.TableValue(d.Headers)
	text = append(append(text, `,"headers":`...), headers.JSON()...)
	text = value.AppendTextOrBytes(append(text, `,"routingKey":`...), d.RoutingKey)
	text = rabbitmq.AppendProperties(append(text, `,"properties":`...), d, types)
	return append(text, '}')
}

func tooLarge(size int) error {
	return fmt.Errorf("the message takes %d bytes as a tuple, and the limit is %d", size, topology.MaxTupleBytes)
}

// Redecode implements [topology.Redecoder].
func (c Config) Redecode(fields value.Value) (value.Value, error) {
	decoded, err := c.Format.RedecodeBody(fields)
	if err == nil && decoded.Size() > topology.MaxTupleBytes {
		return fields, tooLarge(decoded.Size())
	}
	return decoded, err
}

// deliveryCount is how often a quorum queue has had to take a message back. On a
// first delivery the header can only be one that the publisher forwarded.
func deliveryCount(d *amqp.Delivery) int64 {
	if !d.Redelivered {
		return 0
	}
	count, _ := d.Headers["x-delivery-count"].(int64)
	return count
}
