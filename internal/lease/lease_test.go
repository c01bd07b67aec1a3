package lease_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/galestream/gale/internal/lease"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/store/storetest"
)

const key = "lease"

func want(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func acquire(t *testing.T, s *store.Store, ttl time.Duration, dead func(string) bool) *lease.Lease[string] {
	t.Helper()
	l, err := lease.Acquire(t.Context(), s, key, ttl, "value", dead)
	want(t, "acquiring", err, nil)
	return l
}

func read(t *testing.T, s *store.Store) (record lease.Record[string], revision uint64) {
	t.Helper()
	revision, err := s.Get(t.Context(), key, &record)
	want(t, "reading", err, nil)
	return record, revision
}

func TestWatch(t *testing.T) {
	type look struct{ second, revision int }
	for name, test := range map[string]struct {
		looks   []look
		expired int // the first look at which it is
	}{
		"standing still":        {[]look{{0, 1}, {5, 1}, {10, 1}, {11, 1}}, 3},
		"renewed":               {[]look{{0, 1}, {5, 1}, {10, 2}, {15, 2}, {20, 2}, {21, 2}}, 5},
		"a gap begins it again": {[]look{{0, 1}, {5, 1}, {11, 1}, {16, 1}, {21, 1}, {22, 1}}, 5},
		"an outage":             {[]look{{0, 1}, {600, 1}, {601, 1}}, 3},
		"the first look":        {[]look{{600, 0}}, 1},
	} {
		var w lease.Watch
		for i, l := range test.looks {
			if got := w.Expired(time.Unix(int64(l.second), 0), uint64(l.revision), 10*time.Second); got != (i >= test.expired) {
				t.Errorf("%s: at %+v, expired is %v", name, l, got)
			}
		}
	}
}

func TestSilentHolderIsReplacedAfterItsTTL(t *testing.T) {
	s, start := storetest.New(t), time.Now()
	const ttl = 600 * time.Millisecond
	first := acquire(t, s, ttl, nil)
	second := acquire(t, s, time.Millisecond, nil)
	if waited := time.Since(start); waited < ttl {
		t.Errorf("it was taken after %v", waited)
	}
	want(t, "a late renewal", first.Renew(t.Context(), "late"), lease.ErrLost)
	want(t, "a late release", first.Release(t.Context()), lease.ErrLost)
	if record, _ := read(t, s); record.Holder != second.Holder {
		t.Errorf("the record is %+v", record)
	}
}

func TestReleasedOrDeadHolderIsNotWaitedFor(t *testing.T) {
	s := storetest.New(t)
	want(t, "releasing", acquire(t, s, time.Hour, nil).Release(t.Context()), nil)
	acquire(t, s, time.Hour, nil)
	acquire(t, s, time.Hour, func(value string) bool { return value == "value" })
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
	defer cancel()
	_, err := lease.Acquire(ctx, s, key, time.Hour, "", func(string) bool { return false })
	want(t, "with a live holder", err, context.DeadlineExceeded)
}

func TestOnlyOneOfRenewalAndRevocationSucceeds(t *testing.T) {
	s, ctx := storetest.New(t), t.Context()
	l := acquire(t, s, time.Hour, nil)
	_, seen := read(t, s)
	want(t, "renewing", l.Renew(ctx, "new"), nil)
	want(t, "a late revocation", lease.Revoke(ctx, s, key, seen), store.ErrConflict)

	record, seen := read(t, s)
	_, err := s.Swap(ctx, key, seen, record)
	want(t, "a renewal whose answer is lost", err, nil)
	want(t, "the next renewal", l.Renew(ctx, "newer"), nil)

	_, seen = read(t, s)
	want(t, "revoking", lease.Revoke(ctx, s, key, seen), nil)
	want(t, "a late renewal", l.Renew(ctx, "late"), lease.ErrLost)
	_, seen = read(t, s)
	want(t, "clearing away", s.Forget(ctx, key, seen), nil)
	want(t, "a still later one", l.Renew(ctx, "late"), lease.ErrLost)
}

func TestOneOfManyHoldsUntilItIsRevoked(t *testing.T) {
	s := storetest.New(t)
	losses, errs := make(chan (<-chan struct{}), 5), make(chan error)
	for range cap(losses) {
		go func() {
			lost, release, err := lease.Hold(t.Context(), s, key, 2*time.Second, "value", nil)
			if err == nil {
				t.Cleanup(release)
				losses <- lost
			}
			errs <- err
		}()
	}
	for range cap(losses) {
		if err := <-errs; err != nil && !errors.Is(err, lease.ErrHeld) {
			t.Error(err)
		}
	}
	if len(losses) != 1 {
		t.Fatalf("%d hold it", len(losses))
	}
	for err := store.ErrConflict; errors.Is(err, store.ErrConflict); {
		_, seen := read(t, s)
		err = lease.Revoke(t.Context(), s, key, seen)
	}
	select {
	case <-<-losses:
	case <-time.After(30 * time.Second):
		t.Error("the holder was not told")
	}
}
