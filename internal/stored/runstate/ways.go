package runstate

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// Way says how tuples reach a bolt that remembers their ids. Each link on the way goes into those
// ids, so the bolt would not know a repeat that came by another.
type Way struct {
	Bolt  string   `json:"bolt"`
	Links []string `json:"links"`
	// Once is set for a bolt with exactly_once. It changes with the grouping, which decides the task that knows an id.
	Once string `json:"once,omitempty"`
}

const waysPrefix = "ways."

// WaysOf returns those of a plan.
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

// SaveWays stores those of a plan that starts.
func SaveWays(ctx context.Context, s *store.Store, plan *topology.Plan) error {
	now := WaysOf(plan)
	last, err := LastWays(ctx, s, plan.Name)
	if err == nil && !reflect.DeepEqual(now, last) {
		_, err = s.Put(ctx, waysPrefix+plan.Name, now)
	}
	return err
}
