package kafka

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/integration/computed"
	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// anyPartition leaves the choice to the partitioner.
const anyPartition = -1

// message is one tuple's record.
type message struct {
	record     kgo.Record
	key, value value.Value
	partition  int32 // as the settings ask; the client overwrites the record's
	index      int   // in its batch
	tuple      topology.ID

	// While waiting is set, the client owns record and err.
	waiting atomic.Bool
	err     error
}

func (m *message) size() int {
	size := len(m.record.Key) + len(m.record.Value)
	for _, h := range m.record.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

func (c *Config) message(ctx context.Context, codecs *kafka.Codecs, t *topology.Tuple) (m *message, err error) {
	m = &message{tuple: t.ID}
	r, settings := &m.record, computed.For(ctx, t)
	r.Topic = computed.Read(settings, "topic", c.Topic, topicOf)
	m.partition = computed.Read(settings, "partition", c.Partition, partitionOf)
	r.Headers = codecs.WithoutSchemaHeaders(computed.Read(settings, "headers", c.Headers, kafka.Headers))
	if parent := t.Traceparent(); parent != "" {
		kafka.SetTraceparent(r, parent)
	}
	m.key = settings.Eval("key", c.Key)
	if c.Key.IsSet() && settings.Err == nil {
		r.Key, err = codecs.EncodeKey(ctx, r.Topic, m.key, origin(t, m.key))
		settings.Check("key", err)
	}
	if computed.Read(settings, "tombstone", c.Tombstone, flagOf) {
		m.value = t.Fields
		return m, settings.Err
	}
	m.value = settings.Payload(c.Value)
	from := origin(t, m.value)
	if settings.Err == nil && (c.Tombstone.IsSet() || !from.Get("tombstone").Truthy()) {
		r.Value, err = codecs.EncodeValue(ctx, r.Topic, m.value, from)
		settings.Check("value", err)
	}
	return m, settings.Err
}

// origin returns the record that can say what kind of null v is: the tuple's own, or
// else the first among its parents' events. It is null if v is not.
func origin(t *topology.Tuple, v value.Value) value.Value {
	if !v.IsNull() {
		return value.Null
	}
	record := t.Get("record")
	for _, event := range t.Source.Members() {
		if record.IsNull() {
			record = event.Get("record")
		}
	}
	return record
}

func topicOf(v value.Value) (string, error) {
	if kind := v.Kind(); kind != value.KindString && kind != value.KindNumber {
		return "", fmt.Errorf("must be text, not %.60s", v)
	}
	name := v.Plain()
	return name, kafka.CheckTopic(name)
}

func partitionOf(v value.Value) (int32, error) {
	if v.IsNull() {
		return anyPartition, nil
	}
	n, err := strconv.ParseUint(v.Plain(), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("must be a whole number from 0, not %.60s", v)
	}
	return int32(n), nil
}

func flagOf(v value.Value) (bool, error) {
	if !v.IsNull() && v.Kind() != value.KindBool {
		return false, fmt.Errorf(`must give true or false, not %.60s; write an expression as "{{ ... }}" or {jq: ...}`, v)
	}
	return v.Truthy(), nil
}
