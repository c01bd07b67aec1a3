// Package dedupe is the bolt that passes on the first tuple of each key, and sets the later ones aside.
package dedupe

import (
	"context"
	_ "embed"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// DuplicateStream carries the tuples whose key has come before.
const DuplicateStream = "duplicate"

// Config is the settings of a dedupe bolt.
type Config struct {
	Key    expr.Selector `gale:"key" doc:"What makes two tuples the same. Without it, the fields of the inputs do."`
	Within time.Duration `gale:"within" default:"24h" min:"1ms" doc:"How long a key is remembered, by the clock, from its first tuple."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "dedupe", Doc: doc} }

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Passes: true}, {Name: DuplicateStream, Passes: true}}
}

// Keeps implements [topology.Stateful]. A key's value is the time of its first tuple, in Unix milliseconds.
func (c Config) Keeps() topology.Keeping {
	keeping := topology.KeyedBy(c.Key)
	keeping.Shape, keeping.TTL = "dedupe/1", c.Within
	return keeping
}

// Open implements [topology.BoltConfig].
func (Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	return bolt{task.Clock}, nil
}

type bolt struct{ clock clockwork.Clock }

func (d bolt) Execute(_ context.Context, b *topology.Batch) error {
	now := value.Int(d.clock.Now().UnixMilli())
	for i := range b.All() {
		if seen := b.State(i); seen.Get().IsNull() {
			seen.Set(now)
			b.Forward(i, topology.DefaultStream)
		} else {
			b.Forward(i, DuplicateStream)
		}
	}
	return nil
}

// ReadState implements [topology.StateReader].
func (bolt) ReadState(state topology.State) (value.Value, error) {
	first, seen := state.Get().Int()
	if !seen {
		return value.Null, nil
	}
	return value.Object(value.Field("first", value.String(time.UnixMilli(first).UTC().Format(time.RFC3339Nano)))), nil
}
