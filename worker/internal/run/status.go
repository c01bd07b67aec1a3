package run

import (
	"cmp"
	"fmt"

	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/worker/internal/observe"
)

// statusPart is a task that has something to add to its component's status.
type statusPart interface {
	AddTo(*observe.ComponentStatus)
}

// Status returns a snapshot of the components that have tasks here, or something counted.
func (in *Instance) Status() observe.Status {
	status := observe.Status{
		Topology: in.Plan.Name, Draining: !in.Run.Intake.Going(), Paused: in.Paused,
		Starts: in.Tally.Starts.Load(), Sent: in.Tally.Sent.Read(), Received: in.Tally.Received.Read(),
	}
	for _, c := range in.Routes.Components {
		s := c.Status()
		counted := s.Failed + s.DeadLetters + s.Replayed
		for _, n := range s.Emitted {
			counted += n
		}
		if c.Here == 0 && counted == 0 {
			continue
		}
		if c.Bolt != nil || !in.Paused {
			s.Lacking = in.tracker.Lacking(c.Awaits())
		}
		for _, part := range in.parts[c.Node] {
			part.AddTo(&s)
		}
		status.Components = append(status.Components, s)
	}
	return status
}

func (in *Instance) serveTaps() (err error) {
	in.taps, err = tap.Serve(tap.Host{Conn: in.Conn, Store: in.Run.Store, Topology: in.Plan.Name, Worker: in.Options.Worker, Find: in.findPoints})
	return err
}

// findPoints returns the places at which a tap sees the tuples that it asks for.
func (in *Instance) findPoints(filter tap.Filter) (points []*tap.Point, err error) {
	c := in.Routes.Component(filter.Component)
	if filter.Watcher != 0 && (c != nil || filter.Component == "") {
		for _, spout := range in.Routes.Components {
			if spout.Spout != nil && (c == nil || c.DescendsFrom(spout.Node)) {
				points = append(points, &spout.Picks)
			}
		}
		if len(points) == 0 {
			return nil, fmt.Errorf("no spout sends messages to %s, so there are none to trace", cmp.Or(filter.Component, in.Plan.Name))
		}
		return points, nil
	}
	if c == nil {
		var refs []string
		for _, n := range in.graph.Nodes {
			refs = append(refs, n.Ref)
		}
		return nil, fmt.Errorf("%s has no component %q; it has %q", in.Plan.Name, filter.Component, refs)
	}
	var names []string
	for i, stream := range c.Streams {
		names = append(names, stream.Name)
		if filter.Stream == "" || filter.Stream == stream.Name {
			points = append(points, &c.Taps[i])
		}
	}
	if len(points) == 0 {
		return nil, fmt.Errorf("%q has no stream %q; it has %q", c.Ref, filter.Stream, names)
	}
	if filter.Stream == "" && c.IsSink() {
		points = append(points, &c.Delivered)
	}
	return points, nil
}
