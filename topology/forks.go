package topology

import (
	"cmp"
	"slices"
)

// ancestor is a port in the tree of those that every tuple on another must have passed.
type ancestor struct {
	port  Port
	up    *ancestor // nil where the tuples begin
	depth int
	// way is what happens to a tuple between up and here.
	way way
}

// way is what the bolts on some paths may do to the tuples.
type way struct {
	// selects says that one may pass some tuples on and not others. bundler is one whose
	// rows come of several tuples, so that they cannot be traced to any.
	selects bool
	bundler string
}

func (w way) and(other way) way {
	return way{w.selects || other.selects, cmp.Or(w.bundler, other.bundler)}
}

// wayFrom returns what happens between an ancestor, or with nil the beginning, and a.
func (a *ancestor) wayFrom(top *ancestor) (w way) {
	for ; a != top; a = a.up {
		w = w.and(a.way)
	}
	return w
}

// meet returns the nearest ancestor of all, or nil, and what happens on the ways from it.
func meet(all []*ancestor) (common *ancestor, w way) {
	for i, a := range all {
		if i == 0 {
			common = a
		}
		for common != a && common != nil && a != nil {
			if a.depth > common.depth {
				a = a.up
			} else {
				common = common.up
			}
		}
		if a == nil {
			common = nil
		}
	}
	for _, a := range all {
		w = w.and(a.wayFrom(common))
	}
	return common, w
}

// inputsFrom returns the ancestors at the inputs from these parents, or with none from all.
func (n *node) inputsFrom(parents ...string) (all []*ancestor) {
	for _, in := range n.inputs {
		if parent := n.byRef[in.From.Component]; parent != nil && (parents == nil || slices.Contains(parents, parent.Name)) {
			if a := parent.descent.ancestors[in.From.Stream]; a != nil {
				all = append(all, a)
			}
		}
	}
	return all
}

// descend puts a component's streams in the tree. It follows trace.
func (n *node) descend() {
	c := n.component
	inputs := n.inputsFrom()
	if join := c.join(); join != nil && len(join.Parents) > 0 {
		n.findForks(join)
		if join.Key.IsSet() || len(join.Families) > 1 {
			inputs = n.inputsFrom(join.Parents[0])
		}
	}
	up, w := meet(inputs)
	if b := c.Bolt; b != nil {
		// A request gives its answer or fails. Any other code may decide.
		w.selects = w.selects || b.Info.Concurrency == 0 || b.Script != nil
		if b.Info.Scripted && n.bundles {
			w.bundler = c.Ref
		}
	}
	n.descent.ancestors = map[string]*ancestor{}
	for _, stream := range c.Streams {
		a := &ancestor{port: Port{c.Ref, stream.Name}, up: up, way: w}
		if roots := n.descent.roots[stream.Name]; len(roots) == 1 && roots[0].Component == c.Ref {
			a.up, a.way = nil, way{}
		} else if up != nil {
			a.depth = up.depth + 1
		}
		n.descent.ancestors[stream.Name] = a
	}
}

// findForks decides by which row each family is paired, and refuses parents that can
// be paired only by a key.
//
// If one branch from a fork carries all of its rows, then pairing a row with what came of
// another can never be meant. If each branch selects, it may be: a header with its total.
func (n *node) findForks(join *JoinPlan) {
	join.Forks = make([]Port, len(join.Families))
	if join.Key.IsSet() {
		return
	}
	for f, family := range join.Families {
		var parents []string
		for _, i := range family {
			parents = append(parents, join.Parents[i])
		}
		fork, w := meet(n.inputsFrom(parents...))
		if len(family) > 1 && w.bundler != "" {
			n.failf([]string{"join"}, "cannot pair by message, because the function process of %q makes its rows of several messages; use processRow there, or give the join a key", w.bundler)
		}
		if fork == nil || fork.up == nil && fork.way == (way{}) { // its tuples are messages
			continue
		}
		whole := func(parent string) bool {
			inputs := n.inputsFrom(parent)
			return len(inputs) == 1 && !inputs[0].wayFrom(fork).selects
		}
		if len(family) > 1 && (fork.wayFrom(nil).bundler != "" || slices.ContainsFunc(parents, whole)) {
			join.Forks[f] = fork.port
		}
	}
	n.checkStrangers(join)
}

// checkStrangers refuses to pair in order what a window has made with anything else
// from the same spout. They look related, and their order is chance.
func (n *node) checkStrangers(join *JoinPlan) {
	spouts := map[Port]int{} // the first family that has each
	for f, family := range join.Families {
		for _, i := range family {
			parent := n.byRef[join.Parents[i]]
			if parent == nil || parent.component.Spout != nil && !slices.ContainsFunc(n.inputsFrom(parent.Name), func(a *ancestor) bool { return a.port.Stream != EndStream }) {
				continue
			}
			for _, spout := range parent.descent.messages {
				if other, met := spouts[spout]; !met {
					spouts[spout] = f
				} else if first := n.byRef[join.Parents[join.Families[other][0]]]; other != f && (parent.descent.windowed || first.descent.windowed) {
					n.failf([]string{"join"}, `cannot pair %q with %q by message, because the rows of a window, a match or a delay are messages of their own; give the join a key, such as "[.key, .start]" for two windows`, first.Name, parent.Name)
					return
				}
			}
		}
	}
}
