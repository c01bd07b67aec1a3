package topology_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

var errBoom = errors.New("boom")

// testBatch is a batch with its ledger.
type testBatch struct {
	*topology.Batch
	ledger *turn.Ledger
}

// batchOf has a tuple for each key, whose field n is its index.
func batchOf(halt *atomic.Bool, keys ...uint64) testBatch {
	tuples := make([]topology.Tuple, len(keys))
	for i, key := range keys {
		tuples[i] = topology.Tuple{Key: key, Fields: value.Object(value.Field("n", value.Int(int64(i))))}
	}
	ledger := new(turn.Ledger).Reset(len(tuples), turn.Host{Halt: halt})
	return testBatch{topology.NewBatch(tuples, nil, ledger), ledger}
}

// outcomes has a letter a tuple: ok, failed, dropped, or a dash if not reached.
func outcomes(b testBatch, err error) string {
	results, _ := b.ledger.Finish(err)
	var letters []byte
	for _, r := range results {
		switch {
		case !r.Reached:
			letters = append(letters, '-')
		case r.Err != nil:
			letters = append(letters, 'f')
		case r.Dropped:
			letters = append(letters, 'd')
		default:
			letters = append(letters, 'o')
		}
	}
	return string(letters)
}

func TestAFailureThatMayPassHoldsBackItsKeyAlone(t *testing.T) {
	for _, c := range []struct {
		err  error
		key  uint64
		want string
	}{
		{topology.Retry(errBoom), 1, "fo-o"},
		{topology.Unavailable(errBoom), 1, "fo-o"},
		{errBoom, 1, "fooo"},
		{topology.Retry(errBoom), 0, "fooo"},
	} {
		b := batchOf(nil, c.key, 2, c.key, 0)
		for i := range b.All() {
			if i == 0 {
				b.Fail(i, c.err)
			}
		}
		if got := outcomes(b, nil); got != c.want {
			t.Errorf("kind %d with key %d: got %s, want %s", topology.Classify(c.err).Kind, c.key, got, c.want)
		}
	}
}

func TestAReturnedErrorFailsWhatWasReached(t *testing.T) {
	own := errors.New("its own")
	b := batchOf(nil, 0, 0, 0)
	for i := range b.All() {
		if i == 1 {
			break
		}
		b.Fail(i, own)
		b.Fail(i, errors.New("a second failure"))
	}
	results, _ := b.ledger.Finish(errBoom)
	if want := []turn.Result{{Reached: true, Err: own}, {Reached: true, Err: errBoom}, {}}; !slices.Equal(results, want) {
		t.Errorf("got %v, want %v", results, want)
	}
	if got := outcomes(batchOf(nil, 0, 0), errBoom); got != "ff" {
		t.Errorf("an error before the loop gave %s", got)
	}
}

func TestHaltStopsTheLoop(t *testing.T) {
	var halt atomic.Bool
	b := batchOf(&halt, 0, 0, 0)
	for range b.All() {
		halt.Store(true)
	}
	if got := outcomes(b, nil); got != "o--" {
		t.Errorf("got %s", got)
	}
}

func TestResetForgetsTheLastBatch(t *testing.T) {
	b := batchOf(nil, 1)
	for i := range b.All() {
		b.Forward(i, "s")
		b.Fail(i, topology.Retry(errBoom))
	}
	b.Batch = topology.NewBatch([]topology.Tuple{{Key: 1}}, nil, b.ledger.Reset(1, turn.Host{}))
	for i := range b.All() {
		b.Drop(i)
	}
	if _, emitted := b.ledger.Finish(nil); outcomes(b, nil) != "d" || len(emitted) > 0 {
		t.Errorf("got %s and %v", outcomes(b, nil), emitted)
	}
}

// In fake time, since a slow loop would hand the rest of its batch back.
func TestBoltFuncKeepsTuplesApart(t *testing.T) { synctest.Test(t, boltFuncKeepsTuplesApart) }

func boltFuncKeepsTuplesApart(t *testing.T) {
	b := batchOf(nil, 0, 0, 0, 0)
	err := topology.BoltFunc(func(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
		switch n, _ := t.Get("n").Int(); n {
		case 0:
			panic("oops")
		case 1:
			return errBoom
		case 2:
			out.Drop()
		default:
			out.Emit("a", value.Object())
			out.EmitDirect(2, "b", value.Object())
			out.Forward("c")
		}
		return nil
	}).Execute(t.Context(), b.Batch)
	results, emitted := b.ledger.Finish(err)
	if got := outcomes(b, err); got != "ffdo" || !strings.HasPrefix(results[0].Err.Error(), "panic: oops") {
		t.Errorf("got %s: %v", got, results)
	}
	want := []turn.Emission{
		{Input: 3, Stream: "a", Fields: value.Object(), Task: -1},
		{Input: 3, Stream: "b", Fields: value.Object(), Task: 2},
		{Input: 3, Stream: "c", Fields: b.Tuple(3).Fields, Task: -1, Forwarded: true},
	}
	if !slices.Equal(emitted, want) {
		t.Errorf("got %v, want %v", emitted, want)
	}
}

func TestASlowBoltFuncHandsTheRestBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := batchOf(nil, 0, 0, 0)
		err := topology.BoltFunc(func(context.Context, *topology.Tuple, topology.Emitter) error {
			time.Sleep(time.Second)
			return nil
		}).Execute(t.Context(), b.Batch)
		if got := outcomes(b, err); got != "o--" {
			t.Errorf("got %s", got)
		}
	})
}

func TestSlowTuplesAfterAQuickOneDoNotShareATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		b := batchOf(nil, 0, 0, 0, 0)
		err := topology.BoltFunc(func(ctx context.Context, t *topology.Tuple, _ topology.Emitter) error {
			if n, _ := t.Get("n").Int(); n > 0 {
				time.Sleep(time.Second)
			}
			return ctx.Err()
		}).Execute(ctx, b.Batch)
		if got := outcomes(b, err); got != "oo--" {
			t.Errorf("got %s", got)
		}
	})
}
