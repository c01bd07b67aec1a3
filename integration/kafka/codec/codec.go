// Package codec turns the keys and values of Kafka records into values and back:
// JSON, text, bytes, Avro and Protobuf, with a schema from a local file or from a
// Confluent schema registry. It owns the mapping of types and the registry's frames.
package codec

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Side is the keys or the values of one topic.
type Side struct {
	Topic string
	Key   bool
}

func (s Side) name() string {
	if s.Key {
		return "key"
	}
	return "value"
}

// payload reads and writes what follows the frame. It is safe for concurrent use.
type payload interface {
	decode(data []byte) (value.Value, error)
	encode(dst []byte, v value.Value) ([]byte, error)
}

// Codec reads and writes one format. It is safe for concurrent use.
type Codec struct {
	format   string
	schema   Schema
	local    *compiled // nil without a file
	bare     payload   // nil with a registry
	registry *registry
	readers  *cache[schemaID, *compiled]
	writers  *cache[string, writer]
}

// Open reads the schema's files. It does not contact the registry, and the
// formats text and bytes never do.
func Open(format string, schema Schema, registry Registry) (*Codec, error) {
	err := Check(format, schema, registry, true) // writing allows all that reading does
	if err != nil {
		return nil, err
	}
	c := &Codec{format: format, schema: schema}
	if schema.File != "" {
		if c.local, err = compileFile(format, schema); err == nil {
			c.bare, _, err = c.local.named(schema.Message)
		}
		if err != nil {
			return nil, fmt.Errorf("the schema file %s: %w", schema.File, err)
		}
	} else {
		c.bare = plain(format)
	}
	if registry.URL == "" || format == formatText || format == formatBytes {
		return c, nil
	}
	if c.registry, err = newRegistry(registry); err != nil {
		return nil, fmt.Errorf("registry: %w", err)
	}
	c.bare, c.readers, c.writers = nil, newCache[schemaID, *compiled](0), newCache[string, writer](latestFor)
	return c, nil
}

// Close releases the connections to the registry.
func (c *Codec) Close() {
	if c.registry != nil {
		c.registry.transport.CloseIdleConnections()
	}
}

// Decode reads a key or a value that is not null. The function header, which may
// be nil, returns the record's last header of a name, or nil. A failure is either
// the registry being unavailable, or permanent.
func (c *Codec) Decode(ctx context.Context, side Side, data []byte, header func(name string) []byte) (value.Value, error) {
	v, err := c.decode(ctx, side, data, header)
	if err != nil {
		return value.Null, classified(err)
	}
	return v, nil
}

func (c *Codec) decode(ctx context.Context, side Side, data []byte, header func(name string) []byte) (value.Value, error) {
	if c.bare != nil {
		v, err := c.bare.decode(data)
		if err != nil && c.format != formatText && hasFrame(data) {
			err = fmt.Errorf("%w (if a schema registry's serializer wrote it, set registry)", err)
		}
		return v, err
	}
	var inHeader []byte
	if header != nil {
		inHeader = header("__" + side.name() + "_schema_id")
	}
	if c.format == formatJSON && inHeader == nil && !hasFrame(data) {
		return plain(formatJSON).decode(data) // no JSON text starts as a frame does
	}
	f, err := readFrame(data, inHeader, c.format == formatProtobuf)
	if err != nil {
		return value.Null, err
	}
	schema, err := c.readers.get(ctx, f.id, func() (*compiled, error) {
		root, err := c.registry.byID(ctx, f.id)
		if err != nil {
			return nil, err
		}
		return c.compile(ctx, root)
	})
	if err != nil {
		return value.Null, fmt.Errorf("%v: %w", f.id, err)
	}
	p, err := schema.at(f.index)
	if err != nil {
		return value.Null, fmt.Errorf("%v: %w", f.id, err)
	}
	return p.decode(f.payload)
}

// Encode writes a key or a value. The result is never nil, which Kafka would take
// for a tombstone. A failure is classified as one of [Codec.Decode] is.
func (c *Codec) Encode(ctx context.Context, side Side, v value.Value) ([]byte, error) {
	w := writer{payload: c.bare}
	if c.bare == nil {
		subject := c.schema.Subject
		if subject == "" {
			subject = side.Topic + "-" + side.name()
		}
		var err error
		if w, err = c.writers.get(ctx, subject, func() (writer, error) { return c.writerFor(ctx, subject) }); err != nil {
			return nil, classified(fmt.Errorf("subject %q: %w", subject, err))
		}
	}
	data, err := w.payload.encode(append([]byte{}, w.frame...), v)
	if err != nil {
		return nil, classified(err)
	}
	return data, nil
}

// writer is how the records of one subject are written.
type writer struct {
	frame   []byte
	payload payload
}

func (c *Codec) writerFor(ctx context.Context, subject string) (writer, error) {
	var found sr.SubjectSchema
	var err error
	schema := c.local
	if schema != nil {
		found, err = c.registry.find(ctx, subject, schema.source, c.schema.Register)
	} else if found, err = c.registry.latest(ctx, subject); err == nil {
		schema, err = c.compile(ctx, found.Schema)
	}
	if err != nil {
		return writer{}, err
	}
	p, index, err := schema.named(c.schema.Message)
	return writer{frame: newFrame(found.ID, index), payload: p}, err
}

// compile prepares a schema of the registry, with those that it refers to.
func (c *Codec) compile(ctx context.Context, root sr.Schema) (*compiled, error) {
	if root.Type != schemaTypes[c.format] {
		return nil, fmt.Errorf("the schema's type is %v, and the format is %s", root.Type, c.format)
	}
	src, err := c.registry.resolve(ctx, root)
	if err != nil {
		return nil, err
	}
	return compileSource(src)
}

func classified(err error) error {
	failure := topology.Classify(err)
	return &failure
}

// plain is a format that has no schema.
type plain topology.Format

func (p plain) decode(data []byte) (value.Value, error) { return topology.Format(p).Decode(data) }

func (p plain) encode(dst []byte, v value.Value) ([]byte, error) {
	switch string(p) {
	case formatText:
		if v.IsNull() {
			return nil, errors.New("it is null, which the format text cannot write")
		}
		return append(dst, v.Plain()...), nil
	case formatBytes:
		data, err := bytesOf(v)
		return append(dst, data...), err
	}
	return append(dst, v.JSON()...), nil
}
