package codec

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/avro/atype"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxValues bounds what the libraries build of a payload, which takes some 200 bytes a
// value. In the payload a value takes a byte, or in Avro none.
const maxValues = 2_000_000

var errTooMany = fmt.Errorf("it holds more than %d values", maxValues)

// The depths at which the libraries have stopped. That of Protobuf counts a map's entry too.
const avroDepth, protoDepth = 1000, 2*maxDepth + 1

// census counts a payload's values, and builds nothing. It stops at damage, which is the
// library's to report.
type census struct {
	rest   []byte
	values int64
}

func (c *census) count(n int64) bool {
	c.values += n
	return c.values <= maxValues
}

func (c *census) skip(n int64) bool {
	if n < 0 || n > int64(len(c.rest)) {
		return false
	}
	c.rest = c.rest[n:]
	return true
}

func (c *census) long() (int64, bool) {
	n, size := binary.Varint(c.rest)
	return n, size > 0 && c.skip(int64(size))
}

// avro passes over one value, and reports whether to go on.
func (c *census) avro(t *avroType, depth int) bool {
	if depth > avroDepth || t.kind != unionKind && !c.count(1) {
		return false
	}
	switch t.kind {
	case atype.Null:
		return true
	case atype.Boolean:
		return c.skip(1)
	case atype.Float:
		return c.skip(4)
	case atype.Double:
		return c.skip(8)
	case atype.Fixed:
		return c.skip(int64(t.size))
	case atype.Record:
		for _, f := range t.fields {
			if !c.avro(f.typ, depth+1) {
				return false
			}
		}
		return true
	case atype.Array, atype.Map:
		return c.avroBlocks(t, depth)
	}
	n, ok := c.long()
	switch t.kind {
	case atype.String, atype.Bytes:
		return ok && c.skip(n)
	case unionKind:
		return ok && 0 <= n && n < int64(len(t.branches)) && c.avro(t.branches[n], depth+1)
	}
	return ok
}

var avroKey = &avroType{kind: atype.String}

func (c *census) avroBlocks(t *avroType, depth int) bool {
	for {
		n, ok := c.long()
		if n < 0 { // the block's size follows
			n = -n
			_, ok = c.long()
		}
		if !ok || n <= 0 {
			return ok && n == 0
		}
		for range n {
			if t.kind == atype.Map && !c.avro(avroKey, depth) || !c.avro(t.items, depth+1) {
				return false
			}
		}
	}
}

// proto passes over the fields of a message.
func (c *census) proto(m protoreflect.MessageDescriptor, data []byte, depth int) {
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 || depth > protoDepth || !c.count(1) {
			return
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		f, content := m.Fields().ByNumber(number), data[tagSize:size]
		switch data = data[size:]; wireType {
		case protowire.BytesType:
			content, _ = protowire.ConsumeBytes(content)
		case protowire.StartGroupType:
			content, _ = protowire.ConsumeGroup(number, content)
		default:
			continue
		}
		switch {
		case f == nil:
		case f.Message() != nil:
			c.proto(f.Message(), content, depth+1)
		case f.IsList():
			c.count(packedLength(f.Kind(), content))
		}
	}
}

func packedLength(kind protoreflect.Kind, content []byte) (n int64) {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return 0
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return int64(len(content) / 4)
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return int64(len(content) / 8)
	}
	for _, b := range content {
		if b < 0x80 { // it ends a varint
			n++
		}
	}
	return n
}
