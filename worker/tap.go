package worker

import (
	"fmt"
	"slices"

	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/topology"
)

func (in *instance) serveTaps() (err error) {
	in.taps, err = tap.Serve(tap.Host{Conn: in.nc, Store: in.store, Topology: in.plan.Name, Worker: in.worker, Find: in.findPoints})
	return err
}

func (in *instance) findPoints(filter tap.Filter) (points []*tap.Point, err error) {
	c := in.component(filter.Component)
	if c == nil {
		var refs []string
		for _, c := range in.components {
			refs = append(refs, c.Ref)
		}
		return nil, fmt.Errorf("%s has no component %q; it has %q", in.plan.Name, filter.Component, refs)
	}
	var names []string
	for i, stream := range c.Streams {
		if names = append(names, stream.Name); filter.Stream == "" || filter.Stream == stream.Name {
			points = append(points, &c.points[i])
		}
	}
	if len(points) == 0 {
		return nil, fmt.Errorf("%q has no stream %q; it has %q", c.Ref, filter.Stream, names)
	}
	if filter.Stream == "" && c.isSink() {
		points = append(points, &c.delivered)
	}
	return points, nil
}

// isSink reports whether the component is a bolt whose type emits nothing.
func (c *component) isSink() bool {
	return c.Bolt != nil && !slices.ContainsFunc(c.Streams, func(s topology.Stream) bool {
		return s.Name != topology.ErrorStream && (c.Bolt.Join == nil || s.Name != topology.UnmatchedStream)
	})
}
