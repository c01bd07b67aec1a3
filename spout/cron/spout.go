package cron

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// A timer notices neither a clock that is set nor a machine that sleeps, so the
// time is read this often.
const lookEvery = 15 * time.Second

type spout struct {
	task     *topology.Task
	schedule schedule
	opened   int64

	// turn holds a token while no tuple is out. Next takes it, and Ack puts it
	// back; whoever has it may use what follows, and the checkpoint.
	turn   chan struct{}
	loaded bool
	state  state // as it was last saved
	// granted says that the last tuple was for a request. A tick that is due then goes
	// first, so that neither requests nor ticks can keep the other waiting.
	granted bool
	// toTell says that it has yet to return [topology.ErrCaughtUp]. Its only backlog is a tuple that an earlier start left unfinished.
	toTell bool
}

func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	select {
	case <-s.turn:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if err := s.awaitPending(ctx); err != nil {
		s.turn <- struct{}{}
		return 0, err
	}
	buf[0] = topology.Message{
		ID: topology.ID{}.Named(s.state.Pending).Child(topology.ID{}, s.state.Runs), Ref: s.state.Runs,
		Fields: value.Object(value.Field(timeField, value.String(s.state.Pending))),
	}
	return 1, nil
}

// awaitPending returns once the checkpoint holds a tuple to emit.
func (s *spout) awaitPending(ctx context.Context) error {
	if err := s.load(ctx); err != nil {
		return err
	}
	if s.toTell && s.state.Pending == "" {
		s.toTell = false
		return topology.ErrCaughtUp
	}
	for ctx.Err() == nil && s.state.Pending == "" {
		request, added, err := s.request(ctx)
		if err != nil {
			return err
		}
		now := s.task.Clock.Now()
		next := s.state.advance(s.schedule, now.Unix())
		if s.granted = request.Number != 0 && (!s.granted || next == s.state); s.granted {
			next = s.state.grant(s.schedule, request)
		}
		if next != s.state {
			if next.Since < s.state.Since {
				s.task.Log.Warn("the clock was set back by hours; the schedule goes on from the new time", zap.Time("was", time.Unix(s.state.Since, 0)))
			}
			if err := s.save(ctx, next); err != nil {
				return err
			}
			continue
		}
		timer := s.task.Clock.NewTimer(min(time.Unix(s.state.Due, 0).Sub(now), lookEvery))
		select {
		case <-timer.Chan():
		case <-added:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	return ctx.Err()
}

// request returns the next request to fire, whose number is zero if there is none.
func (s *spout) request(ctx context.Context) (next topology.Firing, added <-chan struct{}, err error) {
	if s.task.Requests == nil {
		return next, nil, nil
	}
	if next, added, err = s.task.Requests.Next(ctx, s.state.Request); err != nil {
		return next, nil, topology.Unavailable(fmt.Errorf("reading the requests to fire: %w", err))
	}
	s.task.Report.Healthy()
	return next, added, nil
}

func (s *spout) load(ctx context.Context) error {
	if s.loaded {
		return nil
	}
	data, err := s.task.Checkpoint.Load(ctx)
	if err != nil {
		return topology.Unavailable(fmt.Errorf("reading the checkpoint: %w", err))
	}
	if s.state, err = decodeState(data); err != nil {
		return err
	}
	if err := s.save(ctx, s.state.adopt(s.schedule, s.opened)); err != nil {
		return err
	}
	s.loaded = true
	s.task.Report.Healthy()
	s.task.Log.Info("scheduled", zap.String("next", time.Unix(s.state.Due, 0).In(s.schedule.zone).Format(time.RFC3339)))
	return nil
}

func (s *spout) Ack(ctx context.Context, _ []uint64) error {
	done := s.state
	done.Pending = ""
	if err := s.save(ctx, done); err != nil {
		return err
	}
	s.turn <- struct{}{}
	return nil
}

func (s *spout) save(ctx context.Context, next state) error {
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := s.task.Checkpoint.Save(ctx, data); err != nil {
		return topology.Unavailable(fmt.Errorf("saving the checkpoint: %w", err))
	}
	s.state = next
	return nil
}

func (*spout) Close() error { return nil }
