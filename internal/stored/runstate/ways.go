package runstate

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// Way lists the links by which tuples reach a bolt that has state or a join. A tuple's id is computed from the
// links that it has passed. So if an update renames one, the bolt no longer recognizes the repeat of an earlier tuple.
type Way struct {
	Bolt  string   `json:"bolt"`
	Links []string `json:"links"`
	// Once is empty unless the bolt has exactly_once. It stands for the bolt's name and grouping, since
	// its receipts are stored under the name, and the grouping decides which task remembers an id.
	Once string `json:"once,omitempty"`
}

const waysPrefix = "ways."

// WaysOf returns the way to each bolt of a plan that has state or a join.
func WaysOf(plan *topology.Plan) (all []Way) {
	for _, c := range plan.Components {
		b := c.Bolt
		if b == nil || b.Join == nil && b.State == nil {
			continue
		}
		way := Way{Bolt: c.Ref, Links: linksTo(plan, c, nil)}
		if b.ExactlyOnce {
			way.Once = c.Ref + " " + b.State.Signature
		}
		all = append(all, way)
	}
	return all
}

func linksTo(plan *topology.Plan, c *topology.Component, links []string) []string {
	if c.Bolt == nil {
		return links
	}
	for _, input := range c.Bolt.Inputs {
		if link := fmt.Sprintf("%s to %s", input.From, c.Ref); !slices.Contains(links, link) {
			links = linksTo(plan, plan.Component(input.From.Component), append(links, link))
		}
	}
	return links
}

// LastWays returns what [SaveWays] last stored.
func LastWays(ctx context.Context, s *store.Store, name string) (all []Way, err error) {
	_, err = s.Get(ctx, waysPrefix+name, &all)
	return all, err
}

// SaveWays stores the ways of a plan that starts, for the next update to be compared with.
func SaveWays(ctx context.Context, s *store.Store, plan *topology.Plan) error {
	now := WaysOf(plan)
	last, err := LastWays(ctx, s, plan.Name)
	if err == nil && !reflect.DeepEqual(now, last) {
		_, err = s.Put(ctx, waysPrefix+plan.Name, now)
	}
	return err
}
