package runstate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// Rewind is the stored form of a spout's [topology.Rewind]. It outlasts runs, and a purge.
type Rewind struct {
	ID topology.ID `json:"id"`
	To time.Time   `json:"to,omitzero"`
	// Done says that the source has all of its places at To, or past it.
	Done bool `json:"done,omitempty"`
	// Resetting says that state is being deleted for it, so that the topology must not start.
	Resetting bool `json:"resetting,omitempty"`
}

func rewindKey(name, spout string) string { return "rewind." + name + "." + spout }

// Rewinds returns the latest rewind of each spout that has had one.
func Rewinds(ctx context.Context, s *store.Store, name string) (map[string]Rewind, error) {
	all := map[string]Rewind{}
	return all, s.Scan(ctx, rewindKey(name, "*"), new(uint64), func(row store.Row) error {
		var r Rewind
		err := row.Decode(&r)
		all[strings.TrimPrefix(row.Key, rewindKey(name, ""))] = r
		return err
	})
}

// Save makes r a spout's latest rewind. The round that it returns is above that of every start so far.
func (r Rewind) Save(ctx context.Context, s *store.Store, name, spout string) (round uint64, err error) {
	return s.Put(ctx, rewindKey(name, spout), r)
}

// Replace is Save for a worker, which must not undo a later request. It does nothing unless the
// stored rewind has one of these ids.
func (r Rewind) Replace(ctx context.Context, s *store.Store, name, spout string, ids ...topology.ID) error {
	for {
		var stored Rewind
		revision, err := s.Get(ctx, rewindKey(name, spout), &stored)
		if err != nil || !slices.Contains(ids, stored.ID) {
			return err
		}
		if _, err = s.Swap(ctx, rewindKey(name, spout), revision, r); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// Mix returns an id that differs after each rewind. Without one, it is the id itself.
func (r Rewind) Mix(id topology.ID) topology.ID {
	if r.ID.IsZero() {
		return id
	}
	return id.Child(r.ID, 0)
}
