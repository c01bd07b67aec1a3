// Package codec turns the keys and values of Kafka records into values and back.
package codec

import (
	"context"
	"fmt"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Side is the keys or the values of one topic.
type Side struct {
	Topic string
	Key   bool
}

// Codec reads and writes one format. It is safe for concurrent use.
type Codec struct{ format string }

// Open reads the schema's files. It does not contact the registry.
func Open(format string, schema Schema, registry Registry) (*Codec, error) {
	if err := Check(format, schema, registry, true); err != nil {
		return nil, err
	}
	if format == formatAvro || format == formatProtobuf {
		return nil, fmt.Errorf("the format %s is not supported", format)
	}
	return &Codec{format: format}, nil
}

// Close releases the connections to the registry.
func (c *Codec) Close() {}

// Decode reads a key or a value that is not null.
func (c *Codec) Decode(_ context.Context, _ Side, data []byte, _ func(name string) []byte) (value.Value, error) {
	return topology.Format(c.format).Decode(data)
}

// Encode writes a key or a value. The result is never nil.
func (c *Codec) Encode(_ context.Context, _ Side, v value.Value) ([]byte, error) {
	if c.format == formatJSON {
		return []byte(v.JSON()), nil
	}
	return []byte(v.Plain()), nil
}
