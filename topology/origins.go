package topology

import (
	"cmp"
	"slices"
)

// Origins returns, in order, the ports at which the tuples on a port began:
//
//   - {spout, ""} for a spout's messages and its failures, and {spout, "end"} for its end;
//   - {bolt, ""} for what a bolt makes by event time, defers, or makes in a tick or without inputs;
//   - {bolt, "unmatched"} for what its join gives up on.
//
// Any other stream has the origins of its bolt's inputs, but for a table's rows, which do not
// pass. A port that is not in the plan has none.
func (p *Plan) Origins(port Port) []Port {
	if c := p.Component(port.Component); c != nil {
		return slices.Clone(c.origins[port.Stream])
	}
	return nil
}

// descent is what a component's children learn of its ancestors.
type descent struct {
	// roots has, by stream, the origins from which its tuples take their Origin.ID.
	roots map[string][]Port
	// rereads says that it is, or descends from, a spout that reads its input again in a
	// fresh run, and continues one that does not.
	rereads, continues bool
	// messages has the spouts whose messages it gets anything of, and windowed says that
	// some of that comes by way of a bolt that makes messages of its own, as a window does.
	messages []Port
	windowed bool
	// ancestors is by stream.
	ancestors map[string]*ancestor
}

// trace works out where the tuples of a component come from, once its parents are done.
func (n *node) trace() {
	c := n.component
	if c.Spout != nil {
		n.descent.rereads = c.Spout.Info.Positional || c.Spout.Info.Triggers
		n.descent.continues = !n.descent.rereads
		n.descent.messages = []Port{{Component: c.Ref}}
	}
	n.descent.windowed = c.makesMessages()
	var origins, roots []Port
	byParent := map[string][]Port{}
	for _, in := range n.inputs {
		if parent := n.byRef[in.From.Component]; parent != nil {
			if c.Bolt == nil || !c.TakesRows(in.Input) {
				origins = append(origins, parent.component.origins[in.From.Stream]...)
			}
			roots = append(roots, parent.descent.roots[in.From.Stream]...)
			byParent[parent.Name] = append(byParent[parent.Name], parent.descent.roots[in.From.Stream]...)
			n.descent.windowed = n.descent.windowed || parent.descent.windowed
			if parent.component.Spout == nil || in.From.Stream != EndStream {
				n.descent.messages = portSet(append(n.descent.messages, parent.descent.messages...))
			}
			n.descent.rereads = n.descent.rereads || parent.descent.rereads
			n.descent.continues = n.descent.continues || parent.descent.continues
		}
	}
	c.origins, n.descent.roots = n.byStream(origins), n.byStream(roots)
	if join := c.join(); join != nil && len(join.Parents) > 0 {
		// A joined tuple takes the Origin.ID of its first parent's event, and an
		// unmatched event keeps its own.
		join.relate(byParent)
		if join.Key.IsSet() || len(join.Families) > 1 {
			n.descent.roots = n.byStream(byParent[join.Parents[0]])
		}
		n.descent.roots[UnmatchedStream] = portSet(roots)
	}
	if c.Bolt != nil && c.Bolt.State != nil {
		c.Bolt.State.Afresh = n.descent.rereads && !n.descent.continues
	}
	n.descend()
}

// portSet returns the ports in order, each once.
func portSet(ports []Port) []Port {
	return slices.Compact(slices.SortedFunc(slices.Values(ports), func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Stream, b.Stream))
	}))
}

// byStream gives each stream its origins, where those of the inputs are inherited.
func (n *node) byStream(inherited []Port) map[string][]Port {
	c := n.component
	self := Port{Component: c.Ref}
	if len(n.inputs) == 0 || c.Bolt != nil && c.Bolt.Tick > 0 {
		inherited = append(inherited, self)
	}
	inherited = portSet(inherited)
	all := map[string][]Port{}
	for _, stream := range c.Streams {
		all[stream.Name] = inherited
		if c.Spout != nil && stream.Name == EndStream || c.join() != nil && stream.Name == UnmatchedStream {
			all[stream.Name] = []Port{{c.Ref, stream.Name}}
		}
	}
	// A script changes the fields of a stream that passes, but not where its tuples began.
	for _, stream := range c.own {
		if c.makesMessages() && (!stream.Passes || c.Bolt.State.Defers) {
			all[stream.Name] = []Port{self}
		}
	}
	return all
}
