package codec

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/galestream/gale/topology"
)

const (
	maxCached = 1000
	// latestFor is how long a subject's schema is used before the registry is asked again.
	latestFor = time.Minute
)

// cache keeps at most maxCached answers of the registry, and no failures.
type cache[K comparable, V any] struct {
	lifetime time.Duration // 0 is for ever
	now      func() time.Time
	loading  chan struct{} // held during a load, so that callers who miss together ask once

	mu      sync.RWMutex
	entries map[K]entry[V]
}

type entry[V any] struct {
	value  V
	loaded time.Time
}

func newCache[K comparable, V any](lifetime time.Duration) *cache[K, V] {
	return &cache[K, V]{lifetime: lifetime, now: time.Now, loading: make(chan struct{}, 1), entries: map[K]entry[V]{}}
}

// get returns the value of key, from load if need be. While the registry is
// unavailable, a value past its lifetime serves for another one.
func (c *cache[K, V]) get(ctx context.Context, key K, load func() (V, error)) (V, error) {
	old, _, fresh := c.peek(key)
	if fresh {
		return old, nil
	}
	select {
	case c.loading <- struct{}{}:
		defer func() { <-c.loading }()
	case <-ctx.Done():
		return old, topology.Unavailable(fmt.Errorf("waiting for the schema registry: %w", ctx.Err()))
	}
	old, known, fresh := c.peek(key)
	if fresh {
		return old, nil
	}
	v, err := load()
	if err != nil {
		if !known || topology.Classify(err).Kind != topology.KindUnavailable {
			return v, err
		}
		v = old
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !known && len(c.entries) >= maxCached {
		for victim := range c.entries { // a random one, so that a hit has nothing to record
			delete(c.entries, victim)
			break
		}
	}
	c.entries[key] = entry[V]{v, c.now()}
	return v, nil
}

func (c *cache[K, V]) peek(key K) (v V, known, fresh bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	e, known := c.entries[key]
	return e.value, known, known && (c.lifetime == 0 || c.now().Sub(e.loaded) < c.lifetime)
}
