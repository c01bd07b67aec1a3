// Package component has what the tasks of one spout or bolt share on a worker: its counts,
// its health, its log, and its way to the dead letters.
package component

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/observe/meter"
	"github.com/galestream/gale/worker/internal/tracer"
)

// Services are what all components of one start of a topology use.
type Services struct {
	Run *control.Run
	// FullPlan is the topology that the components are part of.
	FullPlan *topology.Plan
	// Log and Sampled hide the Secrets. Sampled drops repeats, and is for what can happen to every tuple.
	Log, Sampled *zap.Logger
	Secrets      *observe.Secrets
	// Observer is nil outside a simulation.
	Observer observe.Observer
	// Tracer is nil in a simulation. Worker is this one's name in a fleet.
	Tracer *tracer.Tracer
	Worker string
	Stdin  io.Reader
	Stdout io.Writer
	// OnRunaway is told of each run of jq or JavaScript that cannot be stopped.
	OnRunaway func()
}

// Component is one spout or bolt on this worker. It is safe for concurrent use.
type Component struct {
	*graph.Node
	*observe.Counters
	Services
	Outages observe.Outages

	// Caller and Connection are set before a task is opened. Connection is nil without an integration.
	Caller     topology.Caller
	Connection topology.Connection
	// RecentLetters is set before a task starts, after a crash.
	RecentLetters *deadletter.Recent

	// Emitted and Taps have one for each stream. Delivered shows what a sink has done.
	Emitted   []*meter.Counter
	Taps      []tap.Point
	Delivered tap.Point
	// Picks is where watchers pick a spout's messages to trace.
	Picks tap.Point
	// Answering has the calls that the bolt is running.
	Answering observe.UnderWay
	// Parked counts the tuples that this start has parked.
	Parked atomic.Int64

	// These have the latest tuple that failed for good, try that is to be repeated, and call that failed.
	LastFailure, LastRetry, LastFailedCall observe.LastError

	dead  *deadletter.Box
	cache *topology.Cache // nil without the setting
}

// New returns a component whose counts go on from those in counters.
func New(node *graph.Node, counters *observe.Counters, services Services) *Component {
	c := &Component{
		Node: node, Counters: counters, Services: services,
		Taps: make([]tap.Point, len(node.Streams)), dead: deadletter.Open(services.Run.Store, services.Run.Topology),
	}
	if node.Bolt != nil && node.Bolt.Cache != nil {
		c.cache = topology.NewCache(*node.Bolt.Cache, services.Run.Clock, func(hits, misses int) {
			counters.CacheHits.Add(int64(hits))
			counters.CacheMisses.Add(int64(misses))
		})
	}
	c.Outages.Log = c.Sampled.With(c.Field())
	for _, stream := range node.Streams {
		c.Emitted = append(c.Emitted, counters.Stream(stream.Name))
	}
	return c
}

// Field names the component in a log.
func (c *Component) Field() zap.Field { return zap.String("component", c.Ref) }

// Qualified names the component across topologies.
func (c *Component) Qualified() string { return c.Run.Topology + "/" + c.Ref }

// always is closed from the start.
var always = func() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// NewTask returns the part of a task's services that spouts and bolts have alike.
func (c *Component) NewTask(index int) *topology.Task {
	task := &topology.Task{
		Topology: c.Run.Topology, Component: c.Ref, Index: index, Parallelism: c.Parallelism, ReadOnly: c.Bolt != nil && c.Bolt.ReadOnly,
		Log: c.Log.With(c.Field()), Caller: c.Caller, Connection: c.Connection, Clock: c.Run.Clock, Stdin: c.Stdin, Stdout: c.Stdout,
		Plan: c.FullPlan, Hurry: always, Cache: c.cache,
	}
	for i := range c.Parents {
		task.Inputs = append(task.Inputs, c.Bolt.Inputs[i].From)
	}
	if c.Parallelism > 1 {
		task.Log = task.Log.With(zap.Int("task", index))
	}
	return task
}

// Persist repeats try until it works, with the component unhealthy meanwhile. It returns
// false if the run's life ended first.
func (c *Component) Persist(what string, try func() error) bool {
	defer c.Run.Scheduler.Moved()
	return c.PersistWithin(c.Run.Life, what, try)
}

// PersistWithin is [Component.Persist] that gives up when ctx ends. It waits in real time, as the store does.
func (c *Component) PersistWithin(ctx context.Context, what string, try func() error) bool {
	var backoff control.Backoff
	for cramped := false; ; {
		halted := c.Run.Halted()
		err := try()
		if err == nil || ctx.Err() != nil {
			c.Outages.Set(what, nil)
			return err == nil
		}
		c.Outages.Set(what, c.Secrets.Scrub(fmt.Errorf("%s: %w", what, err)))
		if halted && !cramped && errors.Is(err, store.ErrFull) {
			cramped = true
			c.Run.Cramped.Add(1)
			defer c.Run.Cramped.Add(-1)
		}
		var halt <-chan struct{} // which opens the store's reserve
		if !halted {
			halt = c.Run.Dispatch.Done()
		}
		select {
		case <-time.After(backoff.Next()):
		case <-halt:
		case <-ctx.Done():
			return false
		}
	}
}

// ReadStored repeats a read of stored tuples until it works. Its error is io.EOF if read
// gives that, or else that of ctx once that has ended.
func (c *Component) ReadStored(ctx context.Context, what string, read func() ([]queue.Item, error)) (items []queue.Item, end error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	c.PersistWithin(ctx, what, func() (err error) {
		if items, err = read(); errors.Is(err, io.EOF) {
			end, err = err, nil
		}
		return err
	})
	return items, end
}
