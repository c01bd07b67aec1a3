package source

import (
	"strings"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/tracer"
)

// shownBytes is how much of a message its trace shows.
const shownBytes = 2000

// locate gives a root the place of its message in the source. The messages of one place share a
// lineage, so this costs each of them only a comparison.
func (r *roots) locate(root *backlog.Entry, m *topology.Message) {
	if m.Place != r.place || r.lineage.IsZero() {
		text := r.c.Ref
		if m.Place != nil {
			text += ": " + strings.TrimSuffix(m.Place.Name+", "+m.Place.Unit, ", ")
		}
		r.place, r.lineage = m.Place, turn.RareOf(turn.Lineage{Place: text})
	}
	root.Origin.Lineage, root.Origin.Number = r.lineage, 0
	if m.Place != nil && m.Place.Unit != "" {
		root.Origin.Number = m.Number + 1
	}
}

// trace begins a message's trace, if a watcher picks it or it is sampled. err says why it is not sent.
func (r *roots) trace(root *backlog.Entry, m *topology.Message, stream string, err error) {
	admitted := r.c.Tracer.Admit(m.Traceparent, r.c.Picks.Pick(r.c.Ref, m.Fields), root.Born)
	if admitted.Parent == "" {
		return
	}
	root.Origin.SetTrace(admitted)
	span := r.c.NewSpan(trace.Receive, &root.Tuple, r.task, time.Now())
	span.Source, span.Message = root.Origin.Place(), m.Fields.JSON()
	if len(span.Message) > shownBytes {
		span.Message = strings.ToValidUTF8(span.Message[:shownBytes], "") + "…"
	}
	if err != nil {
		r.c.FailSpan(span, trace.Failed, err)
		stream = topology.ErrorStream
	}
	span.Emitted, span.Sent = map[string]int{stream: 1}, r.graph.Receivers(topology.Port{Component: r.c.Ref, Stream: stream})
	r.c.Tracer.Record(tracer.Begin(&root.Origin), span)
}
