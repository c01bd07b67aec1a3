package start_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/spout/start"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func open(t *testing.T, task *topology.Task) topology.Spout {
	t.Helper()
	spout, err := start.Config{}.Open(t.Context(), task)
	if err != nil {
		t.Fatal(err)
	}
	return spout
}

// next wants a message if want is nil, and otherwise that error.
func next(ctx context.Context, t *testing.T, spout topology.Spout, want error) (topology.Message, error) {
	t.Helper()
	buf := make([]topology.Message, 2)
	n, err := spout.Next(ctx, buf)
	if !errors.Is(err, want) || (n == 1) != (want == nil) {
		t.Fatalf("got %d messages and %v, want the error %v", n, err, want)
	}
	return buf[0], err
}

func TestOneTupleARun(t *testing.T) {
	task, ctx := topologytest.NewTask(t, nil), t.Context()
	clock := clockwork.NewFakeClockAt(time.Date(2026, 3, 1, 10, 30, 0, 5, time.FixedZone("", 3600)))
	task.Clock = clock
	spout := open(t, task)
	first, _ := next(ctx, t, spout, nil)
	if first.Fields.JSON() != `{"time":"2026-03-01T09:30:00Z"}` || first.ID.IsZero() || first.Ref == 0 {
		t.Errorf("got %+v", first)
	}
	_, _ = next(ctx, t, spout, io.EOF)

	clock.Advance(time.Hour)
	spout = open(t, task)
	if again, _ := next(ctx, t, spout, nil); again != first {
		t.Errorf("after a crash got %+v, want %+v", again, first)
	}
	if err := spout.Ack(ctx, []uint64{first.Ref}); err != nil {
		t.Fatal(err)
	}
	_, _ = next(ctx, t, open(t, task), io.EOF)
}

var errDown = errors.New("down")

type unwritable struct{ topology.Checkpoint }

func (unwritable) Save(context.Context, []byte) error { return errDown }

func TestNothingIsEmittedUnsavedOrInADrain(t *testing.T) {
	task := topologytest.NewTask(t, nil)
	spout, working := open(t, task), task.Checkpoint
	task.Checkpoint = unwritable{working}
	if _, err := next(t.Context(), t, spout, errDown); topology.Classify(err).Kind != topology.KindUnavailable {
		t.Errorf("%v would stop the topology", err)
	}
	task.Checkpoint = working
	drained, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = next(drained, t, spout, context.Canceled)
	_, _ = next(t.Context(), t, spout, nil)
}

func TestOtherCheckpoints(t *testing.T) {
	for data, refused := range map[string]bool{`{"cron":1,"done":true}`: false, "\x01\xff": false, `{"start":2,"done":[]}`: true} {
		task := topologytest.NewTask(t, nil)
		if err := task.Checkpoint.Save(t.Context(), []byte(data)); err != nil {
			t.Fatal(err)
		}
		n, err := open(t, task).Next(t.Context(), make([]topology.Message, 1))
		if refused != (n == 0) || refused && !strings.Contains(err.Error(), "version 2") {
			t.Errorf("%q: got %d messages and %v", data, n, err)
		}
	}
}
