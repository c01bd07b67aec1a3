package runstate

import (
	"context"
	"reflect"
	"slices"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// Reading says what a spout that can be rewound was reading at the last start, and into which bolts.
// An update is compared with it.
type Reading struct {
	Spout string `json:"spout"`
	Type  string `json:"type"`
	topology.Bookmark
	// Earlier has the names of the bookmarks that the spout had before.
	Earlier []string `json:"earlier,omitempty"`
	// Counters are the bolts whose state counts its messages.
	Counters []string `json:"counters,omitempty"`
}

const readingsPrefix = "readings."

// ReadingsOf returns those of a plan.
func ReadingsOf(plan *topology.Plan) (all []Reading) {
	for _, c := range plan.Components {
		if c.Spout != nil && c.Spout.Info.Rewinds {
			all = append(all, Reading{Spout: c.Ref, Type: c.Type, Bookmark: c.Spout.Bookmark, Counters: Counters(plan, c.Ref)})
		}
	}
	return all
}

// Counters returns the bolts whose state or join would change if a spout's messages came again. A
// table is none by itself: the same rows leave it as it was, and other tuples only read it.
func Counters(plan *topology.Plan, spout string) (refs []string) {
	fed := plan.FedBy(spout)
	for _, c := range plan.Components {
		if b := c.Bolt; b != nil && fed[c.Ref] && (b.Join != nil || b.State != nil && !b.State.Preloads.IsSet()) {
			refs = append(refs, c.Ref)
		}
	}
	return refs
}

// LastReadings returns what [SaveReadings] last stored.
func LastReadings(ctx context.Context, s *store.Store, name string) (all []Reading, err error) {
	_, err = s.Get(ctx, readingsPrefix+name, &all)
	return all, err
}

// SaveReadings stores those of a plan that starts.
func SaveReadings(ctx context.Context, s *store.Store, plan *topology.Plan) error {
	now := ReadingsOf(plan)
	if len(now) == 0 {
		return nil
	}
	last, err := LastReadings(ctx, s, plan.Name)
	for i, r := range now {
		for _, before := range last {
			if before.Spout == r.Spout {
				now[i].Earlier = before.Earlier
			}
			if before.Spout == r.Spout && before.Name != r.Name && !slices.Contains(before.Earlier, before.Name) {
				now[i].Earlier = append(slices.Clip(before.Earlier), before.Name)
			}
		}
	}
	if err == nil && !reflect.DeepEqual(now, last) {
		_, err = s.Put(ctx, readingsPrefix+plan.Name, now)
	}
	return err
}
