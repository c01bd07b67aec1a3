package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/integration/jsonbuf"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Streams is what the spout and the bolt emit.
func Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"record"}}}
}

// Traceparent returns a record's header of that name, or "".
func Traceparent(r *kgo.Record) string {
	if i := slices.IndexFunc(r.Headers, isTraceHeader); i >= 0 {
		return string(r.Headers[i].Value)
	}
	return ""
}

// SetTraceparent gives a record that header, in place of any that it has.
func SetTraceparent(r *kgo.Record, traceparent string) {
	r.Headers = append(slices.DeleteFunc(slices.Clone(r.Headers), isTraceHeader), kgo.RecordHeader{Key: topology.TraceHeader, Value: []byte(traceparent)})
}

func isTraceHeader(h kgo.RecordHeader) bool { return h.Key == topology.TraceHeader }

const beforeKey, beforeValue = `{"record":{"key":`, `,"value":`

// appendRest appends all that follows the value in a record's fields.
func appendRest(dst []byte, r *kgo.Record, nullKey, nullValue bool) []byte {
	dst = value.AppendString(append(dst, `,"topic":`...), r.Topic)
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(r.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), r.Offset, 10)
	dst = strconv.AppendInt(append(dst, `,"timestamp":`...), r.Timestamp.UnixMilli(), 10)
	dst = append(dst, `,"headers":[`...)
	for _, h := range r.Headers {
		dst = value.AppendTextOrBytes(append(jsonbuf.Element(dst), `{"key":`...), h.Key)
		dst = append(appendText(append(dst, `,"value":`...), h.Value), '}')
	}
	dst = append(dst, ']')
	// These tell apart the things that all show as null.
	if r.Value == nil {
		dst = append(dst, `,"tombstone":true`...)
	} else if nullValue && len(r.Value) == 0 {
		dst = append(dst, `,"empty":true`...)
	}
	if nullKey && r.Key != nil {
		dst = appendText(append(dst, `,"rawKey":`...), r.Key)
	}
	return append(dst, "}}"...)
}

// appendText appends null for nil, a string for UTF-8, and otherwise bytes.
func appendText(dst, data []byte) []byte {
	if data == nil {
		return append(dst, "null"...)
	}
	return value.AppendTextOrBytes(dst, data)
}

func appendBytes(dst, data []byte) []byte {
	if data == nil {
		return append(dst, "null"...)
	}
	return value.AppendBytes(dst, data)
}

// rawFields returns the fields of a record that could not be decoded.
func rawFields(r *kgo.Record) value.Value {
	with := func(write func(dst, data []byte) []byte) []byte {
		return appendRest(write(append(write([]byte(beforeKey), r.Key), beforeValue...), r.Value), r, false, false)
	}
	text := with(appendText)
	if len(text) > topology.MaxTupleBytes {
		// Base64 adds a third, where the escapes of a string could add five times as much.
		text = with(appendBytes)
	}
	return value.Trusted(string(text))
}

// RawRecord returns the record whose fields [Codecs.Decode] gave with an error.
func RawRecord(fields value.Value) (*kgo.Record, error) {
	record := fields.Get("record")
	topic, ok := record.Get("topic").Text()
	if !ok {
		return nil, errors.New("the dead letter holds no raw record")
	}
	partition, _ := record.Get("partition").Int()
	offset, _ := record.Get("offset").Int()
	millis, _ := record.Get("timestamp").Int()
	headers, err := Headers(record.Get("headers"))
	return &kgo.Record{
		Key: content(record.Get("key")), Value: content(record.Get("value")), Headers: headers,
		Topic: topic, Partition: int32(partition), Offset: offset, Timestamp: time.UnixMilli(millis),
	}, err
}

// content is nil for null alone.
func content(v value.Value) []byte {
	if v.IsNull() {
		return nil
	}
	return append([]byte{}, v.Plain()...)
}

// Headers reads a list of {key, value}, an object, or null.
func Headers(v value.Value) (headers []kgo.RecordHeader, err error) {
	if kind := v.Kind(); kind != value.KindNull && kind != value.KindArray && kind != value.KindObject || v.IsBytes() {
		return nil, fmt.Errorf("must be a list of {key, value} or an object, not %.60s", v)
	}
	for name, member := range v.Members() {
		headers = append(headers, kgo.RecordHeader{Key: name, Value: content(member)})
	}
	for i, element := range v.Elements() {
		key, ok := element.Get("key").Bytes()
		for name := range element.Members() {
			ok = ok && (name == "key" || name == "value")
		}
		if !ok {
			return nil, fmt.Errorf("entry %d must be {key, value} with text as its key, not %.60s", i, element)
		}
		headers = append(headers, kgo.RecordHeader{Key: string(key), Value: content(element.Get("value"))})
	}
	return headers, nil
}
