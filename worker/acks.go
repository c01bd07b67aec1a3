package worker

import "github.com/galestream/gale/internal/ack"

// ackBuffer gathers returned shares, to hand each source its own in one call.
type ackBuffer struct {
	in *instance
	// groups has one for each source that was met; there are seldom more than two.
	groups []ackGroup
}

type ackGroup struct {
	source uint32
	edges  []ack.Edge
}

func (b *ackBuffer) add(e ack.Edge) {
	for i := range b.groups {
		if g := &b.groups[i]; g.source == e.Source {
			// Siblings mostly end one after another, and their shares can go back as one.
			if last := len(g.edges) - 1; last >= 0 && g.edges[last].Root == e.Root {
				g.edges[last].Share ^= e.Share
			} else {
				g.edges = append(g.edges, e)
			}
			return
		}
	}
	b.groups = append(b.groups, ackGroup{e.Source, []ack.Edge{e}})
}

func (b *ackBuffer) flush() {
	for i := range b.groups {
		if g := &b.groups[i]; len(g.edges) > 0 {
			b.in.ackers[g.source].acknowledge(g.edges)
			g.edges = g.edges[:0]
		}
	}
}
