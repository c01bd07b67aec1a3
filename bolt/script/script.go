// Package script is the bolt whose only work is its JavaScript. The script is a
// setting of every bolt, and package topology/script runs it.
package script

import (
	"context"
	_ "embed"

	"github.com/galestream/gale/topology"
)

//go:embed doc.md
var doc string

// Config is the settings of a script bolt.
type Config struct {
	Outputs topology.Outputs `gale:"streams" doc:"The bolt's streams, each with the list of its fields. The default is one stream, named default, of any fields."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "script", Doc: doc, Scripted: true, Concurrency: 1, MaxBatch: 100_000}
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream { return c.Outputs.Streams() }

// Open implements [topology.BoltConfig].
func (Config) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return topology.BoltFunc(func(_ context.Context, _ *topology.Tuple, out topology.Emitter) error {
		out.Forward(topology.DefaultStream)
		return nil
	}), nil
}
