// Package log is the bolt that writes each tuple to the worker's log.
package log

import (
	"context"
	_ "embed"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// Config is the settings of a log bolt.
type Config struct {
	Value expr.Value `gale:"value" doc:"What to log. The default is the whole tuple."`
	Level string     `gale:"level" default:"info" enum:"debug,info,warn,error" doc:"The level of the entries."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo { return topology.BoltInfo{Type: "log", Doc: doc} }

// Streams implements [topology.BoltConfig].
func (Config) Streams() []topology.Stream { return nil }

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	level, err := zapcore.ParseLevel(c.Level)
	if err != nil {
		return nil, err
	}
	return c.bolt(func(_ context.Context, t *topology.Tuple, v value.Value) error {
		// As a field the value is written as JSON, so its text cannot pose as an entry.
		task.Log.Log(level, "tuple", zap.Stringer("from", t.Parent), zap.Reflect("value", v))
		return nil
	}), nil
}

// Rehearse implements [topology.Rehearser].
func (c Config) Rehearse(_ context.Context, _ *topology.Task, _ topology.IntegrationConfig, outside topology.Outside) (topology.Bolt, error) {
	return c.bolt(outside.Tell), nil
}

func (c Config) bolt(write func(context.Context, *topology.Tuple, value.Value) error) topology.BoltFunc {
	return func(ctx context.Context, t *topology.Tuple, _ topology.Emitter) (err error) {
		v := t.Fields
		if c.Value.IsSet() {
			if v, err = c.Value.Eval(ctx, t.Scope()); err != nil {
				return err
			}
		}
		return write(ctx, t, v)
	}
}
