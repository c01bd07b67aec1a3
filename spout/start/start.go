// Package start is the spout that emits one tuple a run. It owns the record of
// whether that tuple was made, and whether it is done.
package start

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

const (
	timeField    = "time"
	stateVersion = 1
)

// Config is the settings of a start spout, which has none of its own.
type Config struct{}

// SpoutInfo implements [topology.SpoutConfig].
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "start", Doc: doc, Single: true, Positional: true, Triggers: true, CatchesUp: true, TellsCaughtUp: true, Rewinds: true, StableIDs: true}
}

// Streams implements [topology.SpoutConfig].
func (Config) Streams() []topology.Stream {
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{timeField}}}
}

// Open implements [topology.SpoutConfig].
func (Config) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	return &spout{task: task}, nil
}

// state is what the checkpoint holds.
type state struct {
	// Version has the type's name, which tells it from what a spout of another
	// type left under the same reference.
	Version int    `json:"start"`
	Time    string `json:"time"`
	Done    bool   `json:"done"`
}

// spout needs no lock: once Next has emitted, which is before any Ack, it only
// reads emitted.
type spout struct {
	task    *topology.Task
	state   state
	emitted bool
}

func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	if s.emitted {
		return 0, io.EOF
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := s.load(ctx); err != nil {
		return 0, err
	}
	if s.state.Done {
		return 0, io.EOF
	}
	s.emitted = true
	buf[0] = topology.Message{
		ID: topology.ID{}.Named(s.state.Time), Ref: 1,
		Fields: value.Object(value.Field(timeField, value.String(s.state.Time))),
	}
	return 1, nil
}

// load finds the run's tuple, or else makes and stores it.
func (s *spout) load(ctx context.Context) error {
	data, err := s.task.Checkpoint.Load(ctx)
	if err != nil {
		return topology.Unavailable(fmt.Errorf("reading the checkpoint: %w", err))
	}
	s.state = state{}
	switch err := json.Unmarshal(data, &s.state); {
	case s.state.Version == 0:
		s.state = state{Version: stateVersion, Time: s.task.Clock.Now().UTC().Format(time.RFC3339)}
		return s.save(ctx)
	case err != nil || s.state.Version != stateVersion:
		return fmt.Errorf("this release cannot read the checkpoint, which has version %d; run the release that wrote it, or rename the spout to start again", s.state.Version)
	}
	return nil
}

func (s *spout) Ack(ctx context.Context, _ []uint64) error {
	s.state.Done = true
	return s.save(ctx)
}

func (s *spout) save(ctx context.Context) error {
	data, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	if err := s.task.Checkpoint.Save(ctx, data); err != nil {
		return topology.Unavailable(fmt.Errorf("saving the checkpoint: %w", err))
	}
	return nil
}

func (*spout) Close() error { return nil }
