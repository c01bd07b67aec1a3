// Package lease lets a process hold a key of the table for as long as it keeps
// rewriting it.
//
// No clocks are compared. The holder counts from before each write, and whoever
// ends a lease has watched its record stand still for as long. Both write by
// compare-and-set, so only one of a late renewal and a revocation succeeds.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nuid"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology/beat"
)

var (
	// ErrHeld says that a live process has the lease.
	ErrHeld = errors.New("the lease is held")
	// ErrLost says that the lease was revoked.
	ErrLost = errors.New("the lease was lost")
)

// Record is a lease as it is stored.
type Record[V any] struct {
	// Holder is unique to one holding. It is empty once the lease has ended.
	Holder string        `json:"holder,omitempty"`
	TTL    time.Duration `json:"ttl,omitempty"`
	Value  V             `json:"value,omitzero"`
}

// Lease is a lease that this process holds. It is not safe for concurrent use.
type Lease[V any] struct {
	// Holder is as in [Record].
	Holder string

	store    *store.Store
	key      string
	ttl      time.Duration
	revision uint64
}

// Acquire takes a lease. If it has a holder, Acquire watches until that renews or
// runs out, unless dead, which may be nil, says that the holder is known to be gone.
func Acquire[V any](ctx context.Context, s *store.Store, key string, ttl time.Duration, value V, dead func(V) bool) (*Lease[V], error) {
	l := &Lease[V]{Holder: nuid.Next(), store: s, key: key, ttl: ttl}
	for {
		revision, err := AwaitFree(ctx, s, key, dead)
		if err != nil {
			return nil, err
		}
		if l.revision, err = s.Swap(ctx, key, revision, Record[V]{l.Holder, ttl, value}); !errors.Is(err, store.ErrConflict) {
			return l, err
		}
	}
}

// AwaitFree is the watching of [Acquire]. It returns the revision at which the
// lease is free, or [ErrHeld].
func AwaitFree[V any](ctx context.Context, s *store.Store, key string, dead func(V) bool) (uint64, error) {
	var watch Watch
	for first := uint64(0); ; {
		var current Record[V]
		revision, err := s.Get(ctx, key, &current)
		switch {
		case err != nil:
			return 0, err
		case current.Holder == "" || dead != nil && dead(current.Value):
			return revision, nil
		case first == 0:
			first = revision
		case revision != first:
			return 0, ErrHeld
		}
		if watch.Expired(time.Now(), revision, current.TTL) {
			return revision, nil
		}
		if !beat.Sleep(ctx, 100*time.Millisecond) {
			return 0, ctx.Err()
		}
	}
}

// Renew rewrites the lease with a value. It then lasts for its TTL from the call.
func (l *Lease[V]) Renew(ctx context.Context, value V) error {
	return l.write(ctx, Record[V]{l.Holder, l.ttl, value})
}

// Release ends the lease.
func (l *Lease[V]) Release(ctx context.Context) error { return l.write(ctx, Record[V]{}) }

func (l *Lease[V]) write(ctx context.Context, record Record[V]) error {
	for {
		revision, err := l.store.Swap(ctx, l.key, l.revision, record)
		if !errors.Is(err, store.ErrConflict) {
			if err == nil {
				l.revision = revision
			}
			return err
		}
		// A renewal that was given up on may have landed after all.
		var current Record[V]
		if revision, err = l.store.Get(ctx, l.key, &current); err != nil {
			return err
		}
		if current.Holder != l.Holder {
			return ErrLost
		}
		l.revision = revision
	}
}

// Revoke ends a lease that a [Watch] has found expired at that revision. It
// returns [store.ErrConflict] if the holder was quicker.
func Revoke(ctx context.Context, s *store.Store, key string, revision uint64) error {
	_, err := s.Swap(ctx, key, revision, Record[struct{}]{})
	return err
}

// Watch times how long a lease has stood still. The zero Watch has seen nothing.
type Watch struct {
	revision    uint64
	since, last time.Time
}

// Expired takes the revision that a read has just given. Time in which the
// watcher could not read does not count, since the holder could not write either:
// after such a gap, the whole TTL begins again.
func (w *Watch) Expired(now time.Time, revision uint64, ttl time.Duration) bool {
	if revision != w.revision || now.Sub(w.last) > ttl/2 {
		w.revision, w.since = revision, now
	}
	w.last = now
	return now.Sub(w.since) > ttl
}

// Hold acquires a lease and renews it until release is called. lost is closed if
// it is revoked meanwhile.
func Hold[V any](ctx context.Context, s *store.Store, key string, ttl time.Duration, value V, dead func(V) bool) (lost <-chan struct{}, release func(), err error) {
	l, err := Acquire(ctx, s, key, ttl, value, dead)
	if err != nil {
		return nil, nil, err
	}
	gone := make(chan struct{})
	renewing, stop := context.WithCancel(context.Background())
	var owned sync.WaitGroup
	owned.Go(func() {
		for beat.Await(renewing, ttl/4) {
			if errors.Is(l.Renew(renewing, value), ErrLost) {
				close(gone)
				return
			}
		}
	})
	return gone, func() {
		stop()
		owned.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = l.Release(ctx) // otherwise it runs out
	}, nil
}
