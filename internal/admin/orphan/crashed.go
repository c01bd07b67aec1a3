package orphan

import (
	"context"
	"fmt"
	"slices"

	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/stored/runstate"
)

// unknownRepeats is for an update just after a crash, when some messages are about to come again. If the
// plan would give them other ids, a bolt would take them twice. It returns a line for each such bolt.
func (u *Update) unknownRepeats(ctx context.Context, run runstate.Run) (lines []string, err error) {
	if run.Finished {
		return nil, nil
	}
	// A crash of gale run leaves Running set until the next start, which leaves evidence, as a fleet does.
	if !run.Running {
		if evidence, err := crash.Read(ctx, u.store, u.plan.Name, 0); evidence == nil || err != nil {
			return nil, err
		}
	}
	last, err := runstate.LastWays(ctx, u.store, u.plan.Name)
	ways := runstate.WaysOf(u.plan)
	for _, now := range ways {
		for _, before := range last {
			var why string
			switch gone := firstNotIn(before.Links, now.Links); {
			case writesOnlyHere(before, ways) && writesOnlyHere(now, last):
				why = fmt.Sprintf("%q has exactly_once under another name or grouping than before", now.Bolt)
			case before.Bolt == now.Bolt && gone != "" && firstNotIn(now.Links, before.Links) != "":
				why = fmt.Sprintf("%q knows them by their way, which no longer leads from %s", now.Bolt, gone)
			default:
				continue
			}
			lines = append(lines, "a crash repeats the messages that were in flight, and "+why+"; first let the last version run for a minute; --force takes them twice")
			break
		}
	}
	return lines, err
}

// writesOnlyHere reports whether a bolt has exactly_once, and is not among the others with its name and grouping.
func writesOnlyHere(w runstate.Way, others []runstate.Way) bool {
	return w.Once != "" && !slices.ContainsFunc(others, func(other runstate.Way) bool { return other.Once == w.Once })
}

func firstNotIn(links, others []string) string {
	for _, link := range links {
		if !slices.Contains(others, link) {
			return link
		}
	}
	return ""
}
