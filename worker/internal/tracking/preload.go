package tracking

import (
	"fmt"
	"slices"

	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
)

// AwaitTurn waits until a domain may start trees: all parked tuples are sent, and the tables
// that it feeds have their rows. It returns false if the drain came first.
func (t *Tracker) AwaitTurn(d *graph.Domain) bool {
	if !t.Parked.AwaitSent() {
		return false
	}
	for waited := false; ; waited = true {
		news := t.levels.Changed()
		if t.Lacking(d.Awaits) == "" {
			if waited {
				t.Run.Scheduler.Moved()
			}
			return true
		}
		if !t.Run.Intake.Going() {
			return false
		}
		// The end of a parked tuple sends no news.
		t.Run.Scheduler.Wait(control.Wait{News: news, Stop: t.Run.Intake.Done(), Poll: LookEvery})
	}
}

// Lacking names the first of some rows that their table does not have yet, or returns "".
func (t *Tracker) Lacking(awaited []graph.Rows) string {
	if len(awaited) == 0 {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, rows := range awaited {
		if t.loaded[rows] = t.loaded[rows] || t.hasRows(rows); !t.loaded[rows] {
			return fmt.Sprintf("the table %q has yet to get all that %q held at the start", rows.Table.Ref, rows.Spout.Ref)
		}
	}
	return ""
}

// hasRows reports whether every task of the spout has said that it is caught up, by all ways to the
// table, and no parked tuple is on one of those. The caller holds mu, for the reason given in viewOf.
func (t *Tracker) hasRows(rows graph.Rows) bool {
	tasks := rows.Spout.Domain.Numbers()
	return t.Parked.noneBetween(rows.Spout, rows.Table) && !slices.ContainsFunc(rows.Table.Domain.Paths, func(p graph.Path) bool {
		r := t.board.Least(p.Source, p.By)
		return slices.Contains(tasks, p.Source) && (r == nil || !r.CaughtUp)
	})
}
