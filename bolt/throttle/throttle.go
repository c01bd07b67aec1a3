// Package throttle is the bolt that passes on at most so many tuples of each key in a span of time.
package throttle

import (
	"context"
	_ "embed"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// SuppressedStream carries the tuples that are over the limit.
const SuppressedStream = "suppressed"

// Config is the settings of a throttle bolt.
type Config struct {
	Key   expr.Selector `gale:"key" doc:"What the limit applies to. Without it, the fields of the inputs do, and without those all tuples share one limit."`
	Limit int           `gale:"limit" default:"1" min:"1" max:"1000000" doc:"The most tuples of a key that pass in any span of per."`
	Per   time.Duration `gale:"per,required" min:"1ms" doc:"The length of that span, by the clock."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "throttle", Doc: doc} }

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Passes: true}, {Name: SuppressedStream, Passes: true}}
}

// Keeps implements [topology.Stateful].
func (c Config) Keeps() topology.Keeping {
	keeping := topology.KeyedBy(c.Key)
	keeping.Keyless = topology.OneKey
	keeping.Shape, keeping.TTL = "throttle/1", c.Per
	return keeping
}

// Open implements [topology.BoltConfig].
func (c Config) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return bolt{int64(c.Limit)}, nil
}

// bolt numbers the tuples of a key that pass. Part 0 has the last number, and part n says that
// tuple n has passed within the span, since the ttl deletes it after that. So a tuple may pass
// if the one that passed limit tuples before it is gone.
type bolt struct{ limit int64 }

func (t bolt) Execute(_ context.Context, b *topology.Batch) error {
	for i := range b.All() {
		state := b.State(i)
		last, _ := state.Get().Int()
		if last >= t.limit && (t.limit == 1 || !state.Part(uint64(last-t.limit+1)).Get().IsNull()) {
			b.Forward(i, SuppressedStream)
			continue
		}
		state.Set(value.Int(last + 1))
		if t.limit > 1 { // part 0 lasts just as long as the last tuple's would
			state.Part(uint64(last + 1)).Set(value.Bool(true))
		}
		b.Forward(i, topology.DefaultStream)
	}
	return nil
}

// ReadState implements [topology.StateReader].
func (t bolt) ReadState(state topology.State) (value.Value, error) {
	if state.Get().IsNull() {
		return value.Null, nil
	}
	var passed int64
	for range state.Part(1).Parts() {
		passed++
	}
	passed = max(passed, 1)
	return value.Object(value.Field("passed", value.Int(passed)), value.Field("left", value.Int(max(t.limit-passed, 0)))), nil
}
