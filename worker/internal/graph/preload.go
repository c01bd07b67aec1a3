package graph

import (
	"slices"

	"github.com/galestream/gale/topology"
)

// Rows is what a domain waits for before it starts a tree: that a table has all that a spout held at the start.
type Rows struct{ Table, Spout *Node }

// addWaits makes the domains that feed a table's other inputs wait for its rows.
func (g *Graph) addWaits() {
	preloads := g.Plan.Preloads()
	givesRows := func(d *Domain) bool {
		return slices.ContainsFunc(preloads, func(p topology.Preload) bool { return slices.Contains(p.Rows, d.Node.Component) })
	}
	for _, p := range preloads {
		table := g.Node(p.Table.Ref)
		feeders := table.feedersOf(func(in topology.Input) bool { return !table.TakesRows(in) })
		for i := 0; i < len(feeders); i++ {
			d := feeders[i]
			// A store that waits soon holds up its spouts, so it must not if any table needs their rows.
			mayWait := d.Kind != Spout && !slices.ContainsFunc(d.upstream, givesRows)
			for _, rows := range p.Rows {
				if mayWait || d.Kind == Spout && p.Holds(d.Node.Component, rows) {
					d.Awaits = append(d.Awaits, Rows{table, g.Node(rows.Ref)})
				}
			}
			if d.Kind != Queue || !mayWait { // only a durable input has room for all that comes meanwhile
				feeders = union(feeders, d.feeders...)
			}
		}
	}
}

// feedersOf returns the nearest domains that send to some of a bolt's inputs.
func (n *Node) feedersOf(chosen func(topology.Input) bool) (feeders []*Domain) {
	for i, input := range n.Bolt.Inputs {
		queue := slices.IndexFunc(n.Queues, func(q *Domain) bool { return q.Input.From == input.From })
		switch {
		case !chosen(input):
		case queue >= 0:
			feeders = union(feeders, n.Queues[queue])
		default:
			feeders = union(feeders, n.Parents[i].domainsOf(input.From.Stream)...)
		}
	}
	return feeders
}

// Awaited reports whether any domain waits for the rows of a spout.
func (g *Graph) Awaited(spout *Node) bool {
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool {
		return slices.ContainsFunc(n.Awaits(), func(r Rows) bool { return r.Spout == spout })
	})
}

// Awaits returns what the component's domains wait for.
func (n *Node) Awaits() (all []Rows) {
	for _, d := range append(slices.Clip(n.Queues), n.Join, n.Domain) {
		if d != nil {
			all = append(all, d.Awaits...)
		}
	}
	return all
}
