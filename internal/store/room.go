package store

import (
	"context"
	"sync"
	"time"
)

// The last eighth of an account's storage, up to this much, is kept for leases,
// checkpoints and parking, without which a full store could never empty.
const maxReserve = 256 << 20

// room is a recent measure of what logs may still take.
type room struct {
	mu       sync.Mutex
	left     int64
	limited  bool
	measured time.Time
}

// take returns [ErrFull] if size more bytes would reach into the reserve.
func (s *Store) take(ctx context.Context, size int) error {
	r := &s.room
	r.mu.Lock()
	stale := time.Since(r.measured) > time.Second
	if stale {
		r.measured = time.Now() // meanwhile other writers go by the last measure
	}
	r.mu.Unlock()
	if stale {
		s.measure(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	cost := int64(size) * int64(max(s.opts.Replicas, 1))
	if r.limited && cost > r.left {
		return ErrFull
	}
	r.left -= cost
	return nil
}

func (s *Store) measure(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	info, err := s.js.AccountInfo(ctx)
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	if s.room.limited = err == nil && info.Limits.MaxStore > 0; s.room.limited { // otherwise the write finds out
		limit := info.Limits.MaxStore
		s.room.left = limit - min(limit/8, maxReserve) - int64(info.Store)
	}
}
