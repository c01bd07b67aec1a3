//go:build linux

package wide

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
)

// format is one of Kafka's, with the library's own way from JSON and back.
type format struct {
	name, settings string
	open           func(*run) (encode, decode func([]byte) []byte)
}

var formats = []format{
	{"json", "format: json", func(*run) (encode, decode func([]byte) []byte) {
		checked := func(line []byte) []byte {
			if !jsontext.Value(line).IsValid(lenient) {
				panic("not JSON: " + string(line))
			}
			return slices.Clone(line)
		}
		return checked, checked
	}},
	{"avro", "format: avro, schema: {file: schema.avsc}", func(r *run) (encode, decode func([]byte) []byte) {
		text := must(json.Marshal(avroType("message", sample(r.Shape)), json.Deterministic(true)))
		r.replace("schema.avsc", text)
		schema := must(avro.Parse(string(text)))
		return func(line []byte) []byte {
				var v any
				check(schema.DecodeJSON(line, &v))
				return must(schema.Encode(v))
			}, func(record []byte) []byte {
				var v any
				must(schema.Decode(record, &v))
				return must(schema.EncodeJSON(v))
			}
	}},
	{"protobuf", "format: protobuf, schema: {file: schema.proto}", func(r *run) (encode, decode func([]byte) []byte) {
		_, text := protoType("message", sample(r.Shape))
		r.replace("schema.proto", []byte(`syntax = "proto3"; `+text))
		compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{ImportPaths: []string{r.Dir}}}
		descriptor := must(compiler.Compile(context.Background(), "schema.proto"))[0].Messages().Get(0)
		return func(line []byte) []byte {
				message := dynamicpb.NewMessage(descriptor)
				check(protojson.Unmarshal(line, message))
				return must(proto.Marshal(message))
			}, func(record []byte) []byte {
				message := dynamicpb.NewMessage(descriptor)
				check(proto.Unmarshal(record, message))
				return must(protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(message))
			}
	}},
}

// sample is a message from which a shape's schema is made.
func sample(s shape) (message any) {
	check(json.Unmarshal(slices.Collect(s.lines(1))[0], &message))
	return message
}

// scalarType has a type's name in Avro and in Protobuf.
func scalarType(v any) (inAvro, inProto string) {
	switch v := v.(type) {
	case bool:
		return "boolean", "bool"
	case float64:
		if v == float64(int(v)) {
			return "int", "int32"
		}
		return "double", "double"
	}
	return "string", "string"
}

func avroType(name string, v any) any {
	switch v := v.(type) {
	case []any:
		return map[string]any{"type": "array", "items": avroType(name, v[0])}
	case map[string]any:
		var fields []any
		for _, member := range slices.Sorted(maps.Keys(v)) {
			fields = append(fields, map[string]any{"name": member, "type": avroType(member, v[member])})
		}
		return map[string]any{"type": "record", "name": name, "fields": fields}
	}
	scalar, _ := scalarType(v)
	return scalar
}

// protoType returns a field's type, and the definition that this needs, if any.
func protoType(name string, v any) (typeName, definition string) {
	switch v := v.(type) {
	case []any:
		typeName, definition = protoType(name, v[0])
		return "repeated " + typeName, definition
	case map[string]any:
		for i, member := range slices.Sorted(maps.Keys(v)) {
			memberType, inner := protoType(member, v[member])
			definition += fmt.Sprintf("%s %s %s = %d;\n", inner, memberType, member, i+1)
		}
		return strings.ToUpper(name), "message " + strings.ToUpper(name) + " {\n" + definition + "}"
	}
	_, scalar := scalarType(v)
	return scalar, ""
}
