package worker

import "github.com/galestream/gale/internal/ack"

// ackBuffer gathers returned shares, to hand each source its own in one call.
type ackBuffer struct {
	in       *instance
	bySource [][]ack.Edge
}

func (b *ackBuffer) add(e ack.Edge) {
	if b.bySource == nil {
		b.bySource = make([][]ack.Edge, len(b.in.ackers))
	}
	b.bySource[e.Source] = append(b.bySource[e.Source], e)
}

func (b *ackBuffer) flush() {
	for source, edges := range b.bySource {
		if len(edges) > 0 {
			b.in.ackers[source].acknowledge(edges)
			b.bySource[source] = edges[:0]
		}
	}
}
