package console

import (
	"cmp"
	"maps"
	"slices"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/topology"
)

type shape struct {
	Ref         string   `json:"ref"`
	Title       string   `json:"title"`
	Type        string   `json:"type"`
	Spout       bool     `json:"spout"`
	Single      bool     `json:"single"`
	Join        bool     `json:"join"`
	State       bool     `json:"state,omitempty"`
	Parallelism int      `json:"parallelism"`
	Streams     []string `json:"streams"`
}

type edge struct {
	From     string   `json:"from"`
	Stream   string   `json:"stream"`
	To       string   `json:"to"`
	Grouping string   `json:"grouping"`
	Fields   []string `json:"fields"`
	Durable  bool     `json:"durable"`
}

// draw returns the graph of a plan. Unless the plan has the components that the workers
// report, it draws those, without links.
func draw(plan *topology.Plan, t inspect.Topology) (shapes []shape, edges []edge) {
	shapes, edges = []shape{}, []edge{}
	if plan == nil || plan.Name != t.Name || len(plan.Components) != len(t.Components) ||
		slices.ContainsFunc(t.Components, func(c inspect.Component) bool { return plan.Component(c.Ref) == nil }) {
		for _, c := range t.Components {
			shapes = append(shapes, shape{Ref: c.Ref, Type: c.Type, Spout: c.Spout, State: c.Stateful, Parallelism: c.Tasks, Streams: list(slices.Sorted(maps.Keys(c.Emitted)))})
		}
		return shapes, edges
	}
	for _, c := range plan.Components {
		s := shape{Ref: c.Ref, Title: c.Title, Type: c.Type, Spout: c.Spout != nil, Parallelism: c.Parallelism, Streams: c.StreamNames()}
		if c.Spout != nil {
			s.Single = c.Spout.Info.Single
			if after := c.Spout.After; after.Component != "" {
				stream := cmp.Or(after.Stream, plan.Component(after.Component).Streams[0].Name)
				edges = append(edges, edge{after.Component, stream, c.Ref, "after", []string{}, false})
			}
		} else {
			s.Join, s.State = c.Bolt.Join != nil, c.Bolt.HasValues()
			for _, in := range c.Bolt.Inputs {
				kind := cmp.Or(in.Grouping.Kind, grouping.Shuffle)
				edges = append(edges, edge{in.From.Component, in.From.Stream, c.Ref, string(kind), list(in.Grouping.Fields), in.Durable})
			}
		}
		shapes = append(shapes, s)
	}
	return shapes, edges
}
