// Package filter is the bolt that routes each tuple, unchanged, to the stream of
// the first condition that it meets.
package filter

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
)

//go:embed doc.md
var doc string

// Config is the settings of a filter bolt.
type Config struct {
	Routes []Route `gale:"routes,required" doc:"The routes, in the order in which they are tried."`
}

// Route sends the tuples that meet a condition to a stream.
type Route struct {
	Stream string        `gale:"stream,required" doc:"The stream that gets the tuple. Several routes may name the same one."`
	When   expr.Selector `gale:"when" doc:"The condition. The last route may leave it out, to take all the rest."`
}

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "filter", Doc: doc, NeverWaits: true}
}

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	for i, route := range c.Routes {
		if !route.When.IsSet() && i < len(c.Routes)-1 {
			problems.Addf(fmt.Sprintf("routes.%d", i), `a route without "when" takes every tuple, so the routes after it get none; move it to the end, or give it a condition`)
		}
		if route.When.Assigns() {
			problems.Addf(fmt.Sprintf("routes.%d.when", i), "= assigns, so every tuple would take this route; compare with ==")
		}
	}
	return problems
}

// FieldUses implements [topology.FieldUser].
func (c Config) FieldUses() (uses []expr.FieldUse) {
	for i, route := range c.Routes {
		for _, use := range route.When.ResultUses(expr.AsCondition) {
			use.Path = []string{"routes", strconv.Itoa(i), "when"}
			uses = append(uses, use)
		}
	}
	return uses
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream {
	var streams []topology.Stream
	for _, route := range c.Routes {
		if !slices.ContainsFunc(streams, func(s topology.Stream) bool { return s.Name == route.Stream }) {
			streams = append(streams, topology.Stream{Name: route.Stream, Passes: true})
		}
	}
	return streams
}

// Open implements [topology.BoltConfig].
func (c Config) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return &bolt{c.Routes}, nil
}

type bolt struct{ routes []Route }

func (f *bolt) Execute(ctx context.Context, b *topology.Batch) error {
	for i, t := range b.All() {
		switch route, err := f.match(ctx, t); {
		case err != nil:
			b.Fail(i, err)
			if ctx.Err() != nil {
				return nil
			}
		case route == nil:
			b.Drop(i)
		default:
			b.Forward(i, route.Stream)
		}
	}
	return nil
}

func (f *bolt) match(ctx context.Context, t *topology.Tuple) (*Route, error) {
	for i := range f.routes {
		route := &f.routes[i]
		switch met, sure := route.When.TestFields(t.Fields); {
		case sure && met, !sure && !route.When.IsSet():
			return route, nil
		case sure:
			continue
		}
		if met, err := route.When.Test(ctx, t.Scope()); met || err != nil {
			return route, err
		}
	}
	return nil, nil
}
