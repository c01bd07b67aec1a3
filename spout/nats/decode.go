package nats

import (
	"fmt"

	client "github.com/nats-io/nats.go"

	"github.com/galestream/gale/integration/nats"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// batchBytes is where Next stops filling its buffer.
const batchBytes = 1 << 20

const opening = `{"body":`

// decode returns a message's fields. With an error, body holds the raw bytes.
func (c Config) decode(subject string, header client.Header, data []byte) (value.Value, error) {
	text, err := c.Format.AppendIndexed(append(make([]byte, 0, len(data)+256), opening...), 0, data)
	fields := value.Indexed(string(appendEnvelope(text, subject, header)))
	if size := fields.Size(); size > topology.MaxTupleBytes {
		raw := appendEnvelope(value.AppendBytes([]byte(opening), data), subject, header)
		return value.Trusted(string(raw)), fmt.Errorf("the message takes %d bytes as a tuple, and the limit is %d", size, topology.MaxTupleBytes)
	}
	return fields, err
}

func appendEnvelope(text []byte, subject string, header client.Header) []byte {
	text = value.AppendTextOrBytes(append(text, `,"subject":`...), subject)
	if len(header) == 0 {
		return append(text, `,"headers":{}}`...)
	}
	return append(append(append(text, `,"headers":`...), nats.Headers(header).JSON()...), '}')
}
