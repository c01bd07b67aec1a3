// Package runstate remembers whether a topology's last run finished, and each
// spout's place in a run that did not, with the requests that it has yet to fire.
package runstate

import (
	"context"
	"errors"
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
	// Running is set while a process runs all of the topology, and so is left set by a crash.
	Running bool `json:"running,omitempty"`
	// File is the absolute path of the topology file, if there was one.
	File string `json:"file,omitempty"`
	// Values are those that its vars were given.
	Values []topology.Assignment `json:"values,omitempty"`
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

// Stop records that the process which saved a run in that round has stopped in good order.
func Stop(ctx context.Context, s *store.Store, name string, round uint64, run Run) error {
	run.Running = false
	_, err := s.Swap(ctx, runPrefix+name, round, run)
	return err
}

// Begin returns the epoch of a topology's unfinished run, and starts one if there
// is none. Callers at the same moment get the same epoch.
func Begin(ctx context.Context, s *store.Store, name string) (topology.ID, error) {
	for {
		var run Run
		revision, err := s.Get(ctx, runPrefix+name, &run)
		if err != nil {
			return topology.ID{}, err
		}
		if revision == 0 || run.Finished {
			run.Epoch = topology.NewID()
		}
		if _, err = s.Swap(ctx, runPrefix+name, revision, Run{Epoch: run.Epoch}); !errors.Is(err, store.ErrConflict) {
			return run.Epoch, err
		}
	}
}

// Finish marks the run of that epoch as finished, unless a later one has begun.
func Finish(ctx context.Context, s *store.Store, name string, epoch topology.ID) error {
	var run Run
	revision, err := s.Get(ctx, runPrefix+name, &run)
	if err == nil && run.Epoch == epoch && !run.Finished {
		run.Finished = true
		_, err = s.Swap(ctx, runPrefix+name, revision, run)
	}
	return err
}

// Succeed replaces the run of the epoch before with a new one, unless a later one has begun.
func Succeed(ctx context.Context, s *store.Store, name string, before, next topology.ID) error {
	var run Run
	revision, err := s.Get(ctx, runPrefix+name, &run)
	if err == nil && run.Epoch == before {
		_, err = s.Swap(ctx, runPrefix+name, revision, Run{Epoch: next})
	}
	return err
}

// Checkpoint implements [topology.Checkpoint] for one task in one round of a run.
// A worker that wakes from a freeze cannot overwrite what a later round saved.
type Checkpoint struct {
	store    *store.Store
	key      string
	own      place
	revision uint64
}

type place struct {
	Epoch topology.ID `json:"epoch"`
	Round uint64      `json:"round"`
	Data  []byte      `json:"data"`
}

// NewCheckpoint returns a task's checkpoint. It is not safe for concurrent use.
func NewCheckpoint(s *store.Store, name, component string, task int, epoch topology.ID, round uint64) *Checkpoint {
	return &Checkpoint{store: s, key: fmt.Sprintf("checkpoint.%s.%s.%d", name, component, task), own: place{Epoch: epoch, Round: round}}
}

// Load implements [topology.Checkpoint].
func (c *Checkpoint) Load(ctx context.Context) ([]byte, error) {
	var stored place
	revision, err := c.store.Get(ctx, c.key, &stored)
	if err != nil {
		return nil, err
	}
	if stored.Round > c.own.Round {
		return nil, errors.New("another worker has taken this spout over")
	}
	c.revision = revision
	if stored.Epoch != c.own.Epoch {
		return nil, nil
	}
	return stored.Data, nil
}

// Save implements [topology.Checkpoint].
func (c *Checkpoint) Save(ctx context.Context, data []byte) error {
	for {
		revision, err := c.store.Swap(ctx, c.key, c.revision, place{c.own.Epoch, c.own.Round, data})
		if err == nil {
			c.revision = revision
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		if _, err := c.Load(ctx); err != nil {
			return err
		}
	}
}
