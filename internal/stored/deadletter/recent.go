package deadletter

import (
	"context"

	"github.com/galestream/gale/topology"
)

// Recent is a component's latest letters. A crash may have come between storing one and acknowledging
// its message, which then comes again. If the tuple succeeds that time, its letter must go, or a replay
// would deliver it twice. A Recent does not change, and nil has no letters.
type Recent struct {
	box     *Box
	pattern string
	after   uint64
	ids     map[topology.ID]bool
}

// Recent returns the letters of a run that are in the box's last so many records, by their components.
func (b *Box) Recent(ctx context.Context, epoch topology.ID, records uint64) (map[string]*Recent, error) {
	last, err := b.log.Last(ctx)
	if err != nil || last == 0 {
		return nil, err
	}
	all, after := map[string]*Recent{}, last-min(last, records)
	return all, each(ctx, b.log, "*."+epoch.String(), after, func(l Letter) error {
		if all[l.Component] == nil {
			all[l.Component] = &Recent{b, l.Component + "." + epoch.String(), after, map[topology.ID]bool{}}
		}
		all[l.Component].ids[l.ID] = true
		return nil
	})
}

// Has reports whether a tuple had a letter.
func (r *Recent) Has(id topology.ID) bool { return r != nil && r.ids[id] }

// Withdraw deletes the letters of some tuples.
func (r *Recent) Withdraw(ctx context.Context, ids map[topology.ID]bool) error {
	_, err := r.box.remove(ctx, r.pattern, r.after, func(l Letter) bool { return ids[l.ID] }, discard)
	return err
}
