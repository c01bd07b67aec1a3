package topology

import (
	"fmt"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/lang/jscode"
)

// checkExactlyOnce refuses the setting where a tuple could come again under another id.
func (c *compiler) checkExactlyOnce(plan *Plan) {
	for _, n := range c.linked {
		if bolt := n.component.Bolt; bolt != nil && bolt.ExactlyOnce {
			if why := c.unstableIDs(plan, n, map[*node]bool{}); why != "" {
				n.failf([]string{"exactly_once"}, "cannot have exactly_once, because %s", why)
			}
		}
	}
}

// unstableIDs says why a bolt's tuples could come again under other ids, or returns "". What lies
// before a window does not count, since its rows have ids of their own.
func (c *compiler) unstableIDs(plan *Plan, n *node, seen map[*node]bool) string {
	for _, in := range n.inputs {
		parent := n.byRef[in.From.Component]
		for _, origin := range plan.Origins(in.From) {
			if spout := plan.Component(origin.Component).Spout; spout != nil && origin.Stream == "" && !spout.Info.StableIDs && !spout.ID.IsSet() {
				return fmt.Sprintf("the spout %q gives a message a new id when it comes again after a crash; "+
					"give that spout an id from the message itself, such as id: .body.order_id", origin.Component)
			}
		}
		if parent.component.Bolt == nil {
			continue
		}
		if parent.bundles && parent.component.Bolt.Info.Scripted {
			return bundlingReason(parent)
		}
		if seen[parent] || len(parent.inputs) > 0 && slices.Equal(parent.component.origins[in.From.Stream], []Port{{Component: parent.Name}}) {
			continue
		}
		seen[parent] = true
		for _, feeder := range append(c.executorsOf(plan, parent), parent) {
			if feeder != parent && feeder.bundles {
				return bundlingReason(feeder)
			}
			if why := c.unstableIDs(plan, feeder, seen); why != "" {
				return why
			}
		}
	}
	return ""
}

func bundlingReason(n *node) string {
	return fmt.Sprintf("the function process of %q makes rows of several tuples, "+
		"and after a crash those fall into other batches and get other ids; use processRow there", n.Name)
}

// executorsOf returns the bolts whose scripts may execute a bolt. Its rows then derive from their tuples.
func (c *compiler) executorsOf(plan *Plan, callee *node) (all []*node) {
	for _, n := range c.linked {
		if bolt := n.component.Bolt; bolt != nil && bolt.Script != nil && strings.Contains(bolt.Script.Source, "execute") {
			names, computed := jscode.Callees(bolt.Script.Source)
			if computed || slices.ContainsFunc(names, func(name string) bool { return plan.Callee(name) == callee.component }) {
				all = append(all, n)
			}
		}
	}
	return all
}
