package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/cache"
)

// readMemory is how much of a log Read holds in memory.
const readMemory = 64 << 20

// Description is what a log holds.
type Description struct {
	Stats
	// Lasting says that some of it was stored to outlast its run.
	Lasting bool
}

// Describe is [Read] for a log's sizes.
func Describe(ctx context.Context, s *store.Store, topologyName, logName string) (d Description, err error) {
	err = readAll(ctx, s, topologyName, logName, func(p *replay) error {
		d = Description{p.table.Stats(), slices.ContainsFunc(p.pasts, func(past past) bool { return past.written && past.line.IsZero() })}
		return nil
	})
	return d, err
}

// Read reads a whole log, without fencing or writing, and lends use a table of all key groups. A
// log that does not exist is empty. What does not fit in memory goes to the default cache meanwhile.
func Read(ctx context.Context, s *store.Store, topologyName, logName string, use func(*Table) error) error {
	return readAll(ctx, s, topologyName, logName, func(p *replay) error { return use(p.table) })
}

func readAll(ctx context.Context, s *store.Store, topologyName, logName string, use func(*replay) error) error {
	c := cache.New(cache.Options{Memory: readMemory})
	defer c.Close()
	for {
		p := newReplay(Options{Tasks: 1, Cache: c})
		err := p.readAll(ctx, s.Log(topologyName, logName))
		if err == nil {
			defer p.table.Release()
			return use(p)
		}
		p.table.Release()
		if !errors.Is(err, cache.ErrLost) {
			return fmt.Errorf("reading %s: %w", logName, err)
		}
	}
}

func (p *replay) readAll(ctx context.Context, log *store.Log) error {
	topics, err := log.Topics(ctx, "*")
	if err != nil {
		return err
	}
	if err := p.read(ctx, log, slices.Sorted(maps.Keys(topics)), math.MaxUint64); err != nil {
		return err
	}
	return p.finish(Run{}).err
}
