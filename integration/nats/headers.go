package nats

import (
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Headers returns a message's headers as an object, in which one that is repeated is a list.
func Headers(header nats.Header) value.Value {
	var pairs []value.Member
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, content := range header[name] {
			pairs = append(pairs, value.Field(name, value.TextOrBytes([]byte(content))))
		}
	}
	return topology.Gather(pairs)
}
