package graph

import (
	"cmp"
	"slices"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
)

// Domain is an ack domain: a place where trees start. It is a spout, or a store that has
// acknowledged its inputs. On its way through a bolt, a tuple passes the queue of a durable
// input, the join and the state, where the bolt has them, and each is a domain.
type Domain struct {
	Node *Node
	Kind Kind
	// Input is the one that a queue is on.
	Input topology.Input
	// First is the source number of its first task, and the others follow.
	First uint32
	Tasks int
	// Window is the most trees that one task has unfinished.
	Window int

	// Readers are the source numbers of the tasks of all domains downstream.
	Readers []uint32
	// Paths has one for each task upstream that reports its progress.
	Paths []Path
	// Awaits has the rows that must be in their tables before it starts a tree.
	Awaits []Rows

	feeders  []*Domain // the nearest upstream
	upstream []*Domain // all of them
}

// Kind says what a [Domain] is.
type Kind int

// The kinds of domain.
const (
	Spout Kind = iota
	Queue
	Join
	State
)

// Path is the ways by which the progress of one source comes to a domain.
type Path struct {
	Source uint32
	// By has the source numbers of the tasks that pass its reports on.
	By []uint32
	// Over is the level at which the source has nothing more for the domain.
	Over progress.Level
}

// Numbers returns the source numbers of the domain's tasks.
func (d *Domain) Numbers() (numbers []uint32) {
	for task := range uint32(d.Tasks) {
		numbers = append(numbers, d.First+task)
	}
	return numbers
}

// Followed reports whether a store downstream goes by the domain's progress.
func (d *Domain) Followed() bool { return len(d.Readers) > 0 }

// addStores adds a bolt's domains, in the order in which a tuple passes them. Those of its
// parents are there already.
func (g *Graph) addStores(n *Node, withQueues bool, window int) {
	for i, input := range n.Bolt.Inputs {
		feeders := n.Parents[i].domainsOf(input.From.Stream)
		if input.Durable && withQueues {
			queue := g.addStore(n, Queue, 1, feeders, window)
			queue.Input, n.Queues, feeders = input, append(n.Queues, queue), []*Domain{queue}
		}
		n.Feeders = union(n.Feeders, feeders...)
	}
	if n.Bolt.Join != nil {
		tasks := n.Parallelism
		if !n.Bolt.Join.Key.IsSet() && n.Keyed() {
			tasks = 1 // pairing by message would spread a key over the tasks, and lose its order
		}
		n.Join = g.addStore(n, Join, tasks, n.Feeders, window)
		n.Feeders = []*Domain{n.Join}
	}
	if n.StoresOutputs() {
		n.Domain = g.addStore(n, State, n.Parallelism, n.Feeders, window)
	}
}

// domainsOf returns the domains in whose trees the tuples of one of the component's streams are.
func (n *Node) domainsOf(stream string) []*Domain {
	switch {
	case n.Join != nil && stream == topology.UnmatchedStream:
		return []*Domain{n.Join}
	case n.Domain == nil:
		return n.Feeders
	case n.Join != nil && stream == topology.ErrorStream:
		return []*Domain{n.Join, n.Domain}
	}
	return []*Domain{n.Domain}
}

func union(set []*Domain, more ...*Domain) []*Domain {
	for _, d := range more {
		if !slices.Contains(set, d) {
			set = append(slices.Clip(set), d)
		}
	}
	return set
}

func (g *Graph) addStore(n *Node, kind Kind, tasks int, feeders []*Domain, window int) *Domain {
	d := &Domain{Node: n, Kind: kind, First: g.number(n.Homes[:tasks]), Tasks: tasks, feeders: feeders}
	for _, feeder := range feeders {
		d.upstream, d.Window = union(union(d.upstream, feeder.upstream...), feeder), max(d.Window, feeder.Window)
	}
	d.Window = cmp.Or(window, d.Window, topology.DefaultMaxPending)
	for _, origin := range d.upstream {
		origin.Readers = append(origin.Readers, d.Numbers()...)
		if origin.Kind != Queue { // a queue only passes reports on
			g.addPaths(d, origin)
		}
	}
	g.Stores = append(g.Stores, d)
	return d
}

func (g *Graph) addPaths(d, origin *Domain) {
	var by []uint32
	for _, feeder := range d.feeders {
		if slices.Contains(feeder.upstream, origin) {
			by = append(by, feeder.Numbers()...)
		}
	}
	over := progress.Ended
	switch {
	case !g.Plan.FedBy(origin.Node.Ref)[d.Node.Ref]: // it only gives rows to a table, which do not pass
		over = progress.Reading
	case origin.Kind == Spout && !g.hearsEnd(d.Node, origin.Node):
		over = progress.Drained
	}
	for _, source := range origin.Numbers() {
		p := Path{source, by, over}
		if slices.Contains(d.feeders, origin) {
			p.By = append(slices.Clip(by), source)
		}
		d.Paths = append(d.Paths, p)
	}
}

// hearsEnd reports whether something that derives from a spout's end tuple may come to a bolt.
func (g *Graph) hearsEnd(bolt, spout *Node) bool {
	end := topology.Port{Component: spout.Ref, Stream: topology.EndStream}
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool { return bolt.DescendsFrom(n) && n.Reads(end) })
}

// Reads reports whether the component is a bolt that subscribes to a stream.
func (n *Node) Reads(port topology.Port) bool {
	return n.Bolt != nil && slices.ContainsFunc(n.Bolt.Inputs, func(input topology.Input) bool { return input.From == port })
}
