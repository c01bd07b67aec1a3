package topology

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/maypok86/otter/v2"

	"github.com/galestream/gale/topology/setting"
)

// CacheSetting is the setting cache of a bolt that looks things up.
type CacheSetting struct {
	TTL     time.Duration `gale:"ttl,required" min:"1ms" doc:"How long an answer is used again."`
	Max     int           `gale:"max" default:"100000" min:"1" doc:"The most answers that a worker keeps."`
	MaxSize setting.Size  `gale:"max_size" default:"64MiB" min:"1KiB" max:"4GiB" doc:"The most bytes that they may take together. An answer of more than a sixteenth of that is not kept."`
}

// Cache keeps a bolt's answers, by a key that stands for the request. All of the bolt's tasks and calls on one
// worker share it. A nil Cache keeps nothing. It is safe for concurrent use.
type Cache struct {
	answers *otter.Cache[cacheKey, cached]
	setting CacheSetting
	clock   clockwork.Clock
	count   func(hits, misses int)
}

// cacheKey keeps apart the answers of two integrations, since a call can choose another than the bolt's own.
type cacheKey struct {
	connection Connection
	request    string
}

type cached struct {
	Answer
	until time.Time
}

// Answer is what a bolt has looked up. Nothing may change its Value afterwards.
type Answer struct {
	Value any
	// Size is about the bytes that it takes.
	Size int
}

// NewCache is for the engine. count is told how many requests were answered from the cache, and how many were made.
func NewCache(s CacheSetting, clock clockwork.Clock, count func(hits, misses int)) *Cache {
	const overhead = 200
	least := max(int(s.MaxSize)/s.Max, 1) // so that one limit on the weight bounds both the number and the bytes
	return &Cache{setting: s, clock: clock, count: count, answers: otter.Must(&otter.Options[cacheKey, cached]{
		MaximumWeight: uint64(s.MaxSize), Logger: &otter.NoopLogger{}, Executor: func(work func()) { work() },
		Weigher: func(key cacheKey, c cached) uint32 { return uint32(max(least, len(key.request)+c.Size+overhead)) },
	})}
}

// Largest returns the size of the largest answer that is kept.
func (c *Cache) Largest() int { return int(c.setting.MaxSize / 16) }

// Lookup returns the answer to each request, which went through a task's connection. It calls load for those
// that it lacks, unless another goroutine is loading them already. Nothing is kept of a load that fails.
func (c *Cache) Lookup(ctx context.Context, task *Task, requests []string, load func(requests []string) ([]Answer, error)) ([]Answer, error) {
	if c == nil {
		return load(requests)
	}
	keys, now := make([]cacheKey, len(requests)), c.clock.Now()
	for i, request := range requests {
		keys[i] = cacheKey{task.Connection, request}
		if old, found := c.answers.GetEntryQuietly(keys[i]); found && !now.Before(old.Value.until) {
			c.answers.Invalidate(keys[i])
		}
	}
	made := 0
	found, err := c.answers.BulkGet(ctx, keys, otter.BulkLoaderFunc[cacheKey, cached](func(_ context.Context, missing []cacheKey) (map[cacheKey]cached, error) {
		texts, loaded := make([]string, len(missing)), make(map[cacheKey]cached, len(missing))
		for i, key := range missing {
			texts[i] = key.request
		}
		made += len(missing)
		answers, err := load(texts)
		for i, answer := range answers {
			loaded[missing[i]] = cached{answer, now.Add(c.setting.TTL)}
		}
		return loaded, err
	}))
	if err != nil {
		c.count(0, made)
		return nil, err
	}
	c.count(len(requests)-made, made)
	answers := make([]Answer, len(keys))
	for i, key := range keys {
		if answers[i] = found[key].Answer; answers[i].Size > c.Largest() {
			c.answers.Invalidate(key)
		}
	}
	return answers, nil
}

// LookupOne is [Cache.Lookup] for one request.
func (c *Cache) LookupOne(ctx context.Context, task *Task, request string, load func() (Answer, error)) (Answer, error) {
	answers, err := c.Lookup(ctx, task, []string{request}, func([]string) ([]Answer, error) {
		answer, err := load()
		return []Answer{answer}, err
	})
	if err != nil {
		return Answer{}, err
	}
	return answers[0], nil
}
