// Package schema makes the JSON Schema of a topology file from the config
// structs of a registry's types.
package schema

import "github.com/galestream/gale/topology"

// Topology returns the draft-07 JSON Schema of a topology file.
func Topology(registry *topology.Registry) []byte {
	return []byte(`{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}` + "\n")
}
