package file

import (
	"context"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Rehearse implements [topology.Rehearser].
func (c Config) Rehearse(ctx context.Context, _ *topology.Task, _ topology.IntegrationConfig, outside topology.Outside) (topology.Bolt, error) {
	f := &bolt{value: c.Value, text: c.Format == topology.FormatText}
	path := value.String(topology.RequestPath(ctx, c.Path))
	return topology.BoltFunc(func(ctx context.Context, t *topology.Tuple, _ topology.Emitter) error {
		line, err := f.line(ctx, t)
		if err != nil {
			return err
		}
		v := value.TextOrBytes([]byte(line))
		if !f.text || !f.value.IsSet() {
			v = value.Trusted(line)
		}
		return outside.Tell(ctx, t, value.Object(value.Field("path", path), value.Field("value", v)))
	}), nil
}
