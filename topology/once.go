package topology

import "slices"

// checkExactlyOnce refuses the setting where a tuple could come again under another id.
func (c *compiler) checkExactlyOnce(plan *Plan) {
	at := []string{"exactly_once"}
	for _, n := range c.linked {
		if bolt := n.component.Bolt; bolt != nil && bolt.ExactlyOnce {
			if ref := n.unstableSpout(plan); ref != "" {
				n.failf(at, "cannot have exactly_once, because the spout %q gives a message a new id when it comes again after a crash; "+
					"give that spout an id from the message itself, such as id: .body.order_id", ref)
			} else if ref := n.bundlerBefore(map[*node]bool{}); ref != "" {
				n.failf(at, "cannot have exactly_once, because the function process of %q makes rows of several tuples, "+
					"and after a crash those fall into other batches and get other ids; use processRow there", ref)
			}
		}
	}
}

// unstableSpout returns a spout at which the bolt's tuples begin, and whose ids are not stable, or "".
func (n *node) unstableSpout(plan *Plan) string {
	for _, in := range n.inputs {
		for _, origin := range plan.Origins(in.From) {
			if spout := plan.Component(origin.Component).Spout; spout != nil && origin.Stream == "" && !spout.Info.StableIDs && !spout.ID.IsSet() {
				return origin.Component
			}
		}
	}
	return ""
}

// bundlerBefore returns a bolt upstream whose rows get their ids from a whole batch, or "". What
// lies before a window does not count, since its rows have ids of their own.
func (n *node) bundlerBefore(seen map[*node]bool) string {
	for _, in := range n.inputs {
		parent := n.byRef[in.From.Component]
		if seen[parent] || parent.component.Bolt == nil {
			continue
		}
		if parent.bundles && parent.component.Bolt.Info.Scripted {
			return parent.Name
		}
		if slices.Equal(parent.component.origins[in.From.Stream], []Port{{Component: parent.Name}}) {
			continue
		}
		seen[parent] = true
		if ref := parent.bundlerBefore(seen); ref != "" {
			return ref
		}
	}
	return ""
}
