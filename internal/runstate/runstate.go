// Package runstate remembers whether a topology's last run finished, and each
// spout's place in a run that did not.
package runstate

import (
	"context"
	"fmt"
	"strings"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// Run is a topology's current or last run.
type Run struct {
	// Epoch is part of every tuple id. It lasts until the run finishes.
	Epoch    topology.ID `json:"epoch"`
	Finished bool        `json:"finished"`
	// File is the absolute path of the topology file, if there was one.
	File string `json:"file,omitempty"`
}

const runPrefix = "run."

// Last returns a topology's last run, if it ever had one.
func Last(ctx context.Context, s *store.Store, name string) (run Run, found bool, err error) {
	revision, err := s.Get(ctx, runPrefix+name, &run)
	return run, revision != 0, err
}

// Names returns the topologies that have had a run.
func Names(ctx context.Context, s *store.Store) ([]string, error) {
	names, err := s.Keys(ctx, runPrefix+"*")
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], runPrefix)
	}
	return names, err
}

// Save stores a run. The number that it returns is higher each time.
func Save(ctx context.Context, s *store.Store, name string, run Run) (uint64, error) {
	return s.Put(ctx, runPrefix+name, run)
}

// Checkpoint implements [topology.Checkpoint] for one task in one run.
type Checkpoint struct {
	store *store.Store
	key   string
	epoch topology.ID
}

type place struct {
	Epoch topology.ID `json:"epoch"`
	Data  []byte      `json:"data"`
}

// NewCheckpoint returns a task's checkpoint in the run of that epoch.
func NewCheckpoint(s *store.Store, name, component string, task int, epoch topology.ID) *Checkpoint {
	return &Checkpoint{s, fmt.Sprintf("checkpoint.%s.%s.%d", name, component, task), epoch}
}

// Load implements [topology.Checkpoint].
func (c *Checkpoint) Load(ctx context.Context) ([]byte, error) {
	var p place
	if _, err := c.store.Get(ctx, c.key, &p); err != nil || p.Epoch != c.epoch {
		return nil, err
	}
	return p.Data, nil
}

// Save implements [topology.Checkpoint].
func (c *Checkpoint) Save(ctx context.Context, data []byte) error {
	_, err := c.store.Put(ctx, c.key, place{c.epoch, data})
	return err
}
