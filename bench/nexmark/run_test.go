package nexmark

import (
	"context"
	"testing"
	"time"

	"github.com/galestream/gale/bolt/file"
	"github.com/galestream/gale/bolt/filter"
	"github.com/galestream/gale/bolt/jq"
	"github.com/galestream/gale/bolt/match"
	"github.com/galestream/gale/bolt/table"
	"github.com/galestream/gale/bolt/window"
	filespout "github.com/galestream/gale/spout/file"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// registry has the types that the queries may use.
func registry() *topology.Registry {
	r := topology.NewRegistry()
	r.AddSpout(filespout.Config{})
	for _, bolt := range []topology.BoltConfig{file.Config{}, filter.Config{}, jq.Config{}, match.Config{}, table.Config{}, window.Config{}} {
		r.AddBolt(bolt)
	}
	return r
}

// run runs a query to its end, on a worker and a store of its own.
func run(t testing.TB, name string, from Files, output string) {
	t.Helper()
	spec, err := topology.Load(name + ".yaml")
	check(t, err)
	plan, err := topology.Compile(spec, registry())
	check(t, err)
	variables := map[string]string{"EVENTS": from.Events, "SIDE": from.Side, "OUTPUT": output}
	env := func(name string) (string, bool) {
		path, ok := variables[name]
		return path, ok
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	defer cancel()
	w, err := worker.Open(ctx, worker.Options{Data: t.TempDir(), Cache: t.TempDir(), Env: env})
	check(t, err)
	defer func() { check(t, w.Close()) }()
	result, err := w.Run(ctx, plan)
	check(t, err)
	for _, c := range result.Status.Components {
		if c.LastFailure != nil {
			t.Errorf("%d tuples failed in %q, the last with %+v", c.Failed, c.Ref, *c.LastFailure)
		}
	}
	if !result.Finished {
		t.Fatal("the run did not finish")
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
