// Package rpc answers the calls to the bolts on this worker, and makes the calls of its components.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/task"
)

// Options describe a [Server].
type Options struct {
	Services component.Services
	Conn     *nats.Conn
	Plan     *topology.Plan
	// Connections are the integrations that tasks have opened, by name. Env has the variables for any other.
	Connections map[string]topology.Connection
	Env         setting.Env
}

// Server answers calls for one start of a topology. The zero Server answers none.
type Server struct {
	Options
	listener *call.Server
	callees  []*callee
	// direct has a function for each bolt, by reference, whose tasks are all on this worker. NATS could deliver
	// a call to such a bolt nowhere else, so callers on this worker skip NATS.
	direct atomic.Pointer[map[string]call.Direct]

	mu sync.Mutex
	// borrowed are the integrations that only calls have asked for.
	borrowed map[string]topology.Connection
	closed   bool // no further call from outside is begun
	outside  sync.WaitGroup
}

// Serve begins to answer for the bolts of those tasks, which are open.
func (s *Server) Serve(opts Options, tasks []*task.Task) (err error) {
	s.Options, s.borrowed = opts, map[string]topology.Connection{}
	handlers := map[string]call.Handler{}
	for _, t := range tasks {
		if bolt := t.Operator; handlers[bolt.Ref] == nil && bolt.Unplaced == "" {
			callee := newCallee(s, t)
			handlers[bolt.Ref], s.callees = callee.handle, append(s.callees, callee)
		}
	}
	if len(handlers) == 0 {
		return nil
	}
	run := opts.Services.Run
	if s.listener, err = call.Serve(run.Work, opts.Conn, run.Store, opts.Plan, handlers); err != nil {
		return err
	}
	direct := map[string]call.Direct{}
	for _, callee := range s.callees {
		if state := callee.state; state != nil {
			err = errors.Join(err, s.listener.ServeOwner(run.Store, state.owner(state.me), state.handleForwarded))
		}
		if bolt := callee.bolt; bolt.Here == bolt.Parallelism {
			direct[bolt.Ref] = s.listener.Direct(bolt.Qualified(), callee.handle)
		}
	}
	s.direct.Store(&direct)
	return err
}

// Direct is for [call.Client.Direct].
func (s *Server) Direct(ref string) call.Direct {
	if direct := s.direct.Load(); direct != nil {
		return (*direct)[ref]
	}
	return nil
}

// beginOutside counts a call that no tree of this topology waits for, so that a drain does.
// It returns false if the call comes too late.
func (s *Server) beginOutside() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.outside.Add(1)
	}
	return !s.closed
}

// releaser returns what counts out one call from outside. The end of ctx does that too.
func (s *Server) releaser(ctx context.Context) (release func()) {
	done := sync.OnceFunc(s.outside.Done)
	unwatch := context.AfterFunc(ctx, done)
	return func() {
		unwatch()
		done()
	}
}

// Finish waits for the calls from outside, and lets no more of them begin.
func (s *Server) Finish() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.outside.Wait()
}

// Close stops answering, and closes what was opened for calls.
func (s *Server) Close() {
	if s.listener != nil {
		s.listener.Close()
	}
	for _, callee := range s.callees {
		callee.instances.close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, connection := range s.borrowed {
		_ = component.Close(connection) // nothing depends on it any more
	}
}

// connection returns an integration of the plan, which it opens if no task has.
func (s *Server) connection(integration *topology.Integration) (topology.Connection, error) {
	if open := s.Connections[integration.Name]; open != nil {
		return open, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if open := s.borrowed[integration.Name]; open != nil {
		return open, nil
	}
	config, secrets, err := integration.Configure(s.Env)
	s.Services.Secrets.Add(secrets)
	if err != nil {
		return nil, err
	}
	open, err := config.Open(s.Services.Run.Life)
	if err != nil {
		return nil, fmt.Errorf("integration %q: %w", integration.Name, err)
	}
	s.borrowed[integration.Name] = open
	return open, nil
}

// withinCall is the key of the call.Context of a bolt that is being called.
type withinCall struct{}

// Caller makes one component's calls. It implements [topology.Caller].
type Caller struct {
	From   *component.Component
	Client call.Client
}

// Call implements [topology.Caller].
func (c Caller) Call(ctx context.Context, request topology.Call) *topology.Response {
	if observer := c.From.Observer; observer != nil {
		if response := observer.Calling(c.From.Ref, request); response != nil {
			return response
		}
	}
	within, _ := ctx.Value(withinCall{}).(call.Context)
	if bolt := c.From.Bolt; bolt != nil {
		within.Chain, c.Client.Timeout = append(slices.Clip(within.Chain), c.From.Qualified()), bolt.Timeout
		c.Client.Round = c.From.Run.Round
	}
	return c.Client.Call(ctx, request, within)
}
