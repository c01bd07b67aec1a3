// Package table is the bolt that keeps the latest value of each key from one input, and adds it
// to the tuples of the others.
package table

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
)

//go:embed doc.md
var doc string

// Config is the settings of a table bolt.
type Config struct {
	Rows  topology.InputRef `gale:"rows,required" doc:"The input that fills the table."`
	Key   expr.Selector     `gale:"key" doc:"The key of a row, and the key that any other tuple looks up. Where those are in different places, give each input fields instead."`
	Value expr.Selector     `gale:"value,required" doc:"What the table keeps of a row. Null deletes the key."`
	Into  string            `gale:"into,required" doc:"The field in which the other tuples get their key's value, or null if it has none."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "table", Doc: doc} }

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream { return []topology.Stream{{Name: topology.DefaultStream}} }

// Adds implements [topology.Enricher].
func (c Config) Adds() string { return c.Into }

// Keeps implements [topology.Stateful]. Another value is another shape, so that the table is filled anew.
func (c Config) Keeps() topology.Keeping {
	keeping := topology.KeyedBy(c.Key)
	keeping.Shape, keeping.Preloads = "table/1 value="+c.Value.Code().JSON(), c.Rows
	return keeping
}

// Open implements [topology.BoltConfig].
func (c Config) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return topology.BoltFunc(c.execute), nil
}

func (c Config) execute(ctx context.Context, t *topology.Tuple, out topology.Emitter) error {
	if !c.Rows.Names(t.Parent) {
		out.Emit(topology.DefaultStream, t.Fields.With(c.Into, out.State().Get()))
		return nil
	}
	v, err := c.Value.One(ctx, t.Scope())
	if err != nil {
		return fmt.Errorf("value: %w", err)
	}
	out.State().Set(v)
	return nil
}
