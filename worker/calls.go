package worker

import (
	"context"
	"slices"
	"sync"

	"github.com/galestream/gale/internal/call"
	"github.com/galestream/gale/topology"
)

// calls is an instance's part in calls: its server, and what its callees share.
type calls struct {
	server  *call.Server
	callees []*callee

	mu sync.Mutex
	// borrowed are the integrations that only calls have asked for.
	borrowed map[string]topology.Connection
	closed   bool // no further call from outside is begun
	outside  sync.WaitGroup
}

func (in *instance) serveCalls() (err error) {
	handlers := map[string]call.Handler{}
	for _, t := range in.bolts {
		if handlers[t.c.Ref] == nil && t.c.unplaced() == "" {
			callee := newCallee(t)
			handlers[t.c.Ref], in.calls.callees = callee.handle, append(in.calls.callees, callee)
		}
	}
	if len(handlers) > 0 {
		in.calls.server, err = call.Serve(in.work, in.nc, in.store, in.plan, handlers)
	}
	return err
}

// begin counts a call that no tree of this topology waits for, so that a drain does.
func (c *calls) begin() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.outside.Add(1)
	}
	return !c.closed
}

// finish waits for those calls, and lets no more begin.
func (c *calls) finish() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.outside.Wait()
}

func (c *calls) close() {
	if c.server != nil {
		c.server.Close()
	}
	for _, callee := range c.callees {
		callee.close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, connection := range c.borrowed {
		_ = safely(connection.Close) // nothing depends on it any more
	}
}

// withinCall is the key of the call.Context of a bolt that is being called.
type withinCall struct{}

// Call implements [topology.Caller].
func (c *component) Call(ctx context.Context, request topology.Call) *topology.Response {
	if c.in.observer != nil {
		if response := c.in.observer.Calling(c.Ref, request); response != nil {
			return response
		}
	}
	from, _ := ctx.Value(withinCall{}).(call.Context)
	client := call.Client{Conn: c.in.nc, Store: c.in.store, Plan: c.in.whole}
	if c.Bolt != nil {
		from.Chain, client.Timeout = append(slices.Clip(from.Chain), c.qualified()), c.Bolt.Timeout
	}
	return client.Call(ctx, request, from)
}

func (c *component) qualified() string { return c.in.plan.Name + "/" + c.Ref }
