package topologytest_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// counter counts each key's tuples until the last one's time, and lists its keys at a tick.
var counter = topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
	switch {
	case t.IsTick():
		for key := range out.StateKeys() {
			out.Emit(topology.DefaultStream, value.Object(value.Field("key", key), value.Field("n", out.StateOf(key).Get())))
		}
	case t.Expired():
		out.Forward(topology.DefaultStream)
	default:
		n, _ := out.State().Get().Int()
		if out.State().SetUntil(value.Int(n+1), t.Origin.Time); t.Get("bad").Truthy() {
			return errors.New("bad")
		}
	}
	return nil
})

func TestKeeperKeepsWhatSucceedsUntilItIsDue(t *testing.T) {
	ctx, k := t.Context(), topologytest.NewKeeper(counter)
	k.Execute(ctx, topologytest.Input{Key: "1", Fields: "{}"}, topologytest.Input{Key: "1", Fields: `{"bad":true}`}, topologytest.Input{Fields: "{}"})
	k.Execute(ctx, topologytest.Input{Key: "1.0", Fields: "{}", Time: 50})
	if got := k.Get("1", 0); got != value.Int(2) {
		t.Errorf("the count is %v", got)
	}
	if got := k.Tick(ctx, time.Now(), false).Emitted; len(got) != 2 || got[0].Fields.JSON() != `{"key":null,"n":1}` {
		t.Errorf("the tick gave %v", got)
	}
	if got := k.Expire(ctx, 49); len(got) != 0 {
		t.Errorf("expired early: %v", got)
	}
	if got := k.Expire(ctx, 50); len(got) != 1 || got[0].Emitted[0].Fields.JSON() != `{"key":1.0,"part":0,"value":2}` || k.Len() != 1 {
		t.Errorf("expired %v, leaving %d values", got, k.Len())
	}
}

func TestKeeperGivesAKeysPartsInOrder(t *testing.T) {
	var seen []uint64
	k := topologytest.NewKeeper(topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		n, _ := t.Get("n").Int()
		out.State().Part(uint64(n)).Set(value.Int(n))
		seen = nil
		for part := range out.State().Parts() {
			seen = append(seen, part)
		}
		return nil
	}))
	for _, input := range []topologytest.Input{{Key: "1", Fields: `{"n":9}`}, {Key: "2", Fields: `{"n":4}`}, {Key: "1", Fields: `{"n":3}`}, {Key: "1", Fields: `{"n":5}`}} {
		k.Execute(t.Context(), input)
	}
	if !slices.Equal(seen, []uint64{3, 5, 9}) {
		t.Errorf("the parts are %v", seen)
	}
}
