// Package graph lays a plan out on the members of a generation: where each task runs, where
// trees start, and the numbers by which members name those places to each other. Every
// member works out the same graph.
//
// The package has no clock, no lock and no goroutine.
package graph

import (
	"slices"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
)

// Nowhere is the home of a task that no member runs.
const Nowhere = -1

// Assignment says which member runs each task. The zero Assignment puts all in one process.
type Assignment struct {
	// Homes has, by reference, the member that runs each task of a component.
	Homes map[string][]int
	// Me is this worker's place among the Members.
	Me, Members int
	// Unplaced says why a component has no worker. The first member holds such a bolt's tuples.
	Unplaced map[string]string
	// NoSources leaves out all that reads a source or a backlog: spouts and durable inputs.
	NoSources bool
}

func (a Assignment) home(c *topology.Component, task int) int {
	switch homes, placed := a.Homes[c.Ref]; {
	case c.Spout != nil && a.NoSources:
		return Nowhere
	case placed:
		return homes[task]
	case a.Homes == nil || c.Bolt != nil:
		return 0
	}
	return Nowhere
}

// Graph is a plan as one member runs it.
type Graph struct {
	Plan        *topology.Plan
	Me, Members int
	// Nodes are the plan's components, each after its parents.
	Nodes []*Node
	// Stores are the ack domains that are not spouts, each after those upstream.
	Stores []*Domain

	// Each task at which trees start has a source number, by which its shares find their way
	// back. Sources has the home of each. The spouts' tasks come first, and Resumer, which
	// sends parked and replayed tuples, is the number after theirs.
	Sources []int
	Resumer uint32
}

// Node is a spout or a bolt.
type Node struct {
	*topology.Component
	// Place is its index in the graph's Nodes.
	Place int
	// Homes has the member that runs each task, and Here counts those of this member.
	Homes []int
	Here  int
	// Unplaced says why no worker can run it, or is empty.
	Unplaced string
	// FirstRelay is the source number of a bolt's first task, and the others follow.
	FirstRelay uint32

	// Domain is a spout's, or that of a bolt's state. A tuple comes to a bolt's tasks by way
	// of its Queues and its Join, and Feeders are the nearest domains that send to the tasks.
	Domain, Join    *Domain
	Queues, Feeders []*Domain
	// Parents has the component behind each of a bolt's inputs.
	Parents []*Node
	// Ancestors has the places of all components upstream.
	Ancestors []int
	// children counts the bolts that read any of its streams.
	children int
}

// New lays out a plan. window, unless zero, replaces the window of every store.
func New(plan *topology.Plan, a Assignment, window int) *Graph {
	g := &Graph{Plan: plan, Me: a.Me, Members: a.Members}
	for place, c := range plan.Components {
		g.Nodes = append(g.Nodes, g.newNode(c, place, a))
	}
	for _, n := range g.Nodes {
		if n.Spout != nil {
			n.Domain = &Domain{Node: n, First: g.number(n.Homes), Tasks: n.Parallelism, Window: n.Spout.MaxPending}
		}
	}
	g.Resumer = g.number([]int{0})
	for _, n := range g.Nodes {
		if n.Bolt != nil {
			n.FirstRelay = g.number(n.Homes)
		}
	}
	for _, n := range g.Nodes {
		if n.Bolt != nil {
			g.addStores(n, !a.NoSources, window)
		}
	}
	if !a.NoSources {
		g.addWaits()
	}
	return g
}

func (g *Graph) newNode(c *topology.Component, place int, a Assignment) *Node {
	n := &Node{Component: c, Place: place, Unplaced: a.Unplaced[c.Ref]}
	for task := range c.Parallelism {
		home := a.home(c, task)
		n.Homes = append(n.Homes, home)
		if home == a.Me {
			n.Here++
		}
	}
	if c.Bolt != nil {
		for _, input := range c.Bolt.Inputs {
			parent := g.Node(input.From.Component)
			if !slices.Contains(n.Parents, parent) {
				parent.children++
			}
			n.Parents, n.Ancestors = append(n.Parents, parent), append(append(n.Ancestors, parent.Ancestors...), parent.Place)
		}
	}
	slices.Sort(n.Ancestors)
	n.Ancestors = slices.Compact(n.Ancestors)
	return n
}

// number gives source numbers to tasks with these homes, and returns the first.
func (g *Graph) number(homes []int) uint32 {
	g.Sources = append(g.Sources, homes...)
	return uint32(len(g.Sources) - len(homes))
}

// Node returns the component with that reference, or nil.
func (g *Graph) Node(ref string) *Node {
	if i := slices.IndexFunc(g.Nodes, func(n *Node) bool { return n.Ref == ref }); i >= 0 {
		return g.Nodes[i]
	}
	return nil
}

// Receivers returns how many tasks, joins and queues at least get a tuple that is emitted on a port.
func (g *Graph) Receivers(port topology.Port) (count int) {
	for _, n := range g.Nodes {
		for i := range n.Parents {
			switch in := n.Bolt.Inputs[i]; {
			case in.From != port || in.Grouping.Kind == grouping.Direct || in.Grouping.Kind == grouping.Custom:
			case in.Grouping.Kind == grouping.All && !in.Durable && n.Join == nil:
				count += n.Parallelism
			default:
				count++
			}
		}
	}
	return count
}

// MaxPending returns the most messages that all spouts together can have in flight.
func (g *Graph) MaxPending() (pending int) {
	for _, n := range g.Nodes {
		if n.Spout != nil {
			pending += max(n.Spout.MaxPending, n.Spout.QuickPending) * n.Parallelism
		}
	}
	return pending
}

// IsSpout reports whether a source number is that of a spout's task.
func (g *Graph) IsSpout(source uint32) bool { return source < g.Resumer }

// DescendsFrom reports whether the other component is upstream of n, or is n.
func (n *Node) DescendsFrom(other *Node) bool {
	return n == other || slices.Contains(n.Ancestors, other.Place)
}

// RunsHere reports whether this member opens a task of the component.
func (n *Node) RunsHere() bool { return n.Here > 0 && n.Unplaced == "" }

// Timed reports whether the component is a bolt that goes by event time.
func (n *Node) Timed() bool { return n.Bolt != nil && n.Bolt.State != nil && n.Bolt.State.Time != nil }

// StoresOutputs reports whether a bolt's outputs are stored before they are sent. Those of a
// tick are, since they have no input whose tree they could join.
func (n *Node) StoresOutputs() bool { return n.Bolt != nil && (n.Bolt.State != nil || n.Bolt.Tick > 0) }

// Keyed reports whether a bolt's tuples have a key: its own, or that of its first input's grouping.
func (n *Node) Keyed() bool {
	if state := n.Bolt.State; state != nil && state.OwnKey {
		return true
	}
	inputs := n.Bolt.Inputs
	return len(inputs) > 0 && (inputs[0].Grouping.Kind == grouping.Fields || inputs[0].Grouping.Kind == grouping.Global)
}

// SingleKey reports whether all tuples of a keyed bolt have the same key.
func (n *Node) SingleKey() bool {
	if state := n.Bolt.State; state != nil && state.OwnKey {
		return !state.Key.IsSet() && !state.Spread
	}
	return len(n.Bolt.Inputs[0].Grouping.Fields) == 0
}

// IsSink reports whether the component is a bolt whose type emits nothing.
func (n *Node) IsSink() bool {
	return n.Bolt != nil && !slices.ContainsFunc(n.Streams, func(s topology.Stream) bool {
		return s.Name != topology.ErrorStream && (n.Bolt.Join == nil || s.Name != topology.UnmatchedStream)
	})
}

// Trigger returns the parent with that reference if it is a spout that starts runs, such as cron.
func (n *Node) Trigger(parent string) *Node {
	if i := slices.IndexFunc(n.Parents, func(p *Node) bool { return p.Ref == parent && p.triggers() }); i >= 0 {
		return n.Parents[i]
	}
	return nil
}

// Triggered reports whether a parent is a spout that starts runs.
func (n *Node) Triggered() bool { return slices.ContainsFunc(n.Parents, (*Node).triggers) }

func (n *Node) triggers() bool { return n.Spout != nil && n.Spout.Info.Triggers }

// Spools reports whether the rows that a bolt gives for one tuple may be stored before they are sent.
func (n *Node) Spools() bool {
	return n.Bolt != nil && (n.Bolt.Info.Rows || n.Triggered()) && !n.StoresOutputs()
}

// Chainable reports whether a bolt may run on the goroutine of the task that sends to it.
// That takes a type that never waits, no setting that makes it wait, and parents that have
// as many tasks as it has. A spout or a state keeps its goroutine for reading.
//
// Even such a bolt waits for room at the bolts that it sends to. So at a fork it keeps its
// queue, or a slow branch would hold up the others.
func (n *Node) Chainable() bool {
	b := n.Bolt
	return b.Info.NeverWaits && b.Script == nil && b.Timeout == 0 && !n.StoresOutputs() && !n.Spools() && n.Unplaced == "" &&
		!slices.ContainsFunc(n.Parents, func(p *Node) bool {
			return p.Domain != nil || p.Parallelism < n.Parallelism || p.children > 1 && n.children > 0
		})
}
