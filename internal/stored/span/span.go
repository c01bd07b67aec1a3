// Package span keeps what the tasks of one spout must agree on about its start and
// its end, in one record that they change by compare-and-set.
package span

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// State is a spout's span in one run.
type State struct {
	Epoch topology.ID `json:"epoch"`
	// Rewind is the id of the spout's latest rewind, after which all but Released begins again.
	Rewind topology.ID `json:"rewind,omitzero"`
	// Released says that the event which it waits for has come.
	Released bool      `json:"released,omitempty"`
	Began    time.Time `json:"began,omitzero"`
	// Reached says that its source has answered.
	Reached bool `json:"reached,omitempty"`
	// Done counts the messages that are done, and that their source will not give again.
	Done int64 `json:"done,omitempty"`
	// Reason is the condition that has ended its reading for good.
	Reason string `json:"reason,omitempty"`
	// Fired says that its end tuple is done.
	Fired bool `json:"fired,omitempty"`

	// The rest begins again in each round, since what was in flight comes again.
	Round   uint64       `json:"round"`
	Claimed int64        `json:"claimed,omitempty"`
	Idle    map[int]bool `json:"idle,omitempty"`
	Ended   map[int]bool `json:"ended,omitempty"`
}

// Span is one worker's handle on the record. It is safe for concurrent use.
type Span struct {
	// Bell rings when a task may have to start or stop.
	Bell store.Bell
	// Rewind is as in [State]. It is set before the first read, if at all.
	Rewind topology.ID

	store *store.Store
	key   string
	epoch topology.ID
	round uint64

	mu       sync.Mutex
	state    State
	revision uint64
	loaded   bool
}

// New returns a spout's span in one round of a run.
func New(s *store.Store, name, spout string, epoch topology.ID, round uint64) *Span {
	return &Span{Bell: s.Bell("span", name, spout), store: s, key: "span." + name + "." + spout, epoch: epoch, round: round}
}

// Read returns the state as it is stored now.
func (s *Span) Read(ctx context.Context) (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.load(ctx)
	return s.state, err
}

func (s *Span) load(ctx context.Context) error {
	var stored State
	revision, err := s.store.Get(ctx, s.key, &stored)
	switch {
	case err != nil:
		return err
	case stored.Round > s.round:
		return errors.New("another worker has taken this spout over")
	case stored.Epoch != s.epoch:
		stored = State{Epoch: s.epoch, Rewind: s.Rewind}
	case stored.Rewind != s.Rewind:
		stored = State{Epoch: s.epoch, Rewind: s.Rewind, Released: stored.Released}
	}
	if stored.Round < s.round {
		stored.Round, stored.Claimed, stored.Idle, stored.Ended = s.round, stored.Done, nil, nil
	}
	s.state, s.revision, s.loaded = stored, revision, true
	return nil
}

// Update applies change, which may be called again with a newer state, and returns
// the result.
func (s *Span) Update(ctx context.Context, change func(*State)) (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; ; s.loaded = false {
		if !s.loaded {
			if err := s.load(ctx); err != nil {
				return State{}, err
			}
		}
		next := s.state
		next.Idle, next.Ended = map[int]bool{}, map[int]bool{}
		maps.Copy(next.Idle, s.state.Idle)
		maps.Copy(next.Ended, s.state.Ended)
		change(&next)
		revision, err := s.store.Swap(ctx, s.key, s.revision, next)
		if err == nil {
			s.state, s.revision = next, revision
		}
		if !errors.Is(err, store.ErrConflict) {
			return next, err
		}
	}
}
