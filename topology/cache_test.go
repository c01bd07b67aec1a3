package topology_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/galestream/gale/topology"
)

// countedCache is a cache that knows how many requests it has answered, and how many it has made.
type countedCache struct {
	*topology.Cache
	t            *testing.T
	clock        *clockwork.FakeClock
	hits, misses int
}

func newCountedCache(t *testing.T, setting topology.CacheSetting) *countedCache {
	c := &countedCache{t: t, clock: clockwork.NewFakeClock()}
	c.Cache = topology.NewCache(setting, c.clock, func(hits, misses int) { c.hits, c.misses = c.hits+hits, c.misses+misses })
	return c
}

// ask makes that many different requests, whose answers have that size, and returns how many were hits.
func (c *countedCache) ask(requests, size int) int {
	before := c.hits
	for i := range requests {
		answer, err := c.LookupOne(c.t.Context(), &topology.Task{}, fmt.Sprint(i), func() (topology.Answer, error) { return topology.Answer{Value: i, Size: size}, nil })
		if err != nil || answer.Value != i {
			c.t.Fatalf("request %d got %v, %v", i, answer, err)
		}
	}
	return c.hits - before
}

func TestACachedAnswerExpires(t *testing.T) {
	c := newCountedCache(t, topology.CacheSetting{TTL: time.Minute, Max: 100, MaxSize: 1 << 20})
	for range 3 {
		c.ask(1, 10)
		c.clock.Advance(40 * time.Second)
	}
	if c.hits != 1 || c.misses != 2 {
		t.Errorf("got %d hits and %d misses", c.hits, c.misses)
	}
}

func TestACacheIsBoundedInAnswersAndInBytes(t *testing.T) {
	for name, c := range map[string]struct{ max, size, least, most int }{
		"all fit": {2000, 10, 1000, 1000}, "by max": {100, 10, 0, 100}, "by max_size": {2000, 10 << 10, 0, 102}, "each too large": {2000, 100 << 10, 0, 0},
	} {
		cache := newCountedCache(t, topology.CacheSetting{TTL: time.Minute, Max: c.max, MaxSize: 1 << 20})
		cache.ask(1000, c.size)
		if hits := cache.ask(1000, c.size); hits < c.least || hits > c.most {
			t.Errorf("%s: %d of 1,000 answers were kept", name, hits)
		}
	}
}
