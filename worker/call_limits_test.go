package worker_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
	"github.com/galestream/gale/worker"
)

func TestLimitsOfACall(t *testing.T) {
	b := topology.NewBuilder("test")
	for i := range 16 {
		b.SetBolt(fmt.Sprint("b", i), calling(fmt.Sprint("b", i+1), topology.CallList))
	}
	b.SetBolt("b16", relay())
	// Its rows share their memory.
	b.SetBolt("vast", repeating(`{"pad":"`+strings.Repeat("x", 1<<20)+`"}`, 300))
	c := newRig(t, worker.Options{}).serve(b)
	padded := func(n int) string { return `{"pad":"` + strings.Repeat("x", n) + `"}` }
	for _, test := range []struct{ bolt, parameters, status, reason string }{
		{"b1", "", "200 rows=1", ""},
		{"b0", "", "508 CYCLE", "nested more than 16 deep"},
		{"b15", padded(1000 << 10), "200 rows=1", ""},
		{"b15", padded(1 << 20), "400 BAD", "the parameters are larger than NATS carries"},
		{"vast", "", "400 BAD", "its rows take more than 256 MiB"},
	} {
		got := summary(c.call(topology.Call{Bolt: test.bolt, Mode: topology.CallList}, test.parameters))
		if !strings.HasPrefix(got, test.status) || !strings.Contains(got, test.reason) {
			t.Errorf("%s: got %.1000s, want %s %s", test.bolt, got, test.status, test.reason)
		}
	}
}

func repeating(row string, times int) topology.BoltConfig {
	return topology.Func(func(_ context.Context, _ *topology.Tuple, out topology.Emitter) error {
		for range times {
			out.Emit("default", value.Trusted(row))
		}
		return nil
	}, anyFields)
}
