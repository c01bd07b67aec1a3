// Package worker runs topologies, alone or as a member of a fleet. It opens a plan's spouts
// and bolts as tasks, moves tuples between them in batches, and acknowledges a source's
// message once all that derives from it is delivered or stored.
//
// The engine is in the packages below this one, and knows no type of component.
// docs/architecture.md follows a tuple through it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/worker/internal/member"
	"github.com/galestream/gale/worker/internal/run"
	"github.com/galestream/gale/worker/internal/tracer"
)

// Defaults of [Options].
const (
	DefaultData  = ".gale"
	DefaultDrain = 10 * time.Second
	DefaultLease = 4 * time.Second
	// DefaultStateMemory is 256 MiB.
	DefaultStateMemory = cache.DefaultMemory
)

// NATS names a server or cluster, and a fleet's part of it.
type NATS = natsconn.Options

// Options configure a worker. Every field may be left zero.
type Options struct {
	// Data is the folder of the embedded NATS server.
	Data string
	// NATS, with a URL, is used in its place.
	NATS NATS
	// Drain is the longest that a stop may take.
	Drain time.Duration
	// Lease is how long the process may be silent before others take its work.
	Lease time.Duration
	// StateMemory is how many bytes the state of all tasks may take in memory. The rest goes to
	// the folder Cache, which defaults to gale in the user's cache folder, and may be deleted at any time.
	StateMemory int64
	Cache       string
	// Log defaults to no logging.
	Log *zap.Logger
	// Clock times retries, rate limits and components. It defaults to real time.
	Clock clockwork.Clock
	// Env finds each ${VAR}. It, Stdin and Stdout default to the process's.
	Env    setting.Env
	Stdin  io.Reader
	Stdout io.Writer
	// OnOverrun is called when a run of jq or JavaScript that could not be stopped is still using
	// CPU and memory, well after its tuple has failed. Only a new process gets those back, so a
	// program should then stop the worker and start itself again, as the gale command does.
	OnOverrun func()
}

func (o Options) withDefaults() Options {
	o.Data, o.Drain = cmp.Or(o.Data, DefaultData), cmp.Or(o.Drain, DefaultDrain)
	o.Lease, o.Log = cmp.Or(o.Lease, DefaultLease), cmp.Or(o.Log, zap.NewNop())
	if o.Clock == nil {
		o.Clock = clockwork.NewRealClock()
	}
	if o.Env == nil {
		o.Env = os.LookupEnv
	}
	o.Env = o.Env.WithFiles()
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	if o.Stdout == nil {
		o.Stdout = os.Stdout
	}
	return o
}

// Worker is one process's connection to the store, and the topologies that it runs.
type Worker struct {
	host  *run.Host
	agent *member.Agent
	store *store.Store
}

// Open connects to NATS. Without a URL that is the data folder's server, which it
// starts if nobody has. The worker exports traces if the process's OTEL_* variables say so.
func Open(ctx context.Context, opts Options) (*Worker, error) {
	opts = opts.withDefaults()
	if opts.StateMemory < 0 {
		return nil, errors.New("the memory for state cannot be below zero")
	}
	session, err := natsconn.Open(ctx, opts.Data, opts.NATS, opts.Log)
	if err != nil {
		return nil, err
	}
	host := &run.Host{Session: session, Log: opts.Log, Clock: opts.Clock, Env: opts.Env, Stdin: opts.Stdin, Stdout: opts.Stdout, Drain: opts.Drain, OnOverrun: opts.OnOverrun}
	if host.Tracer, err = tracer.New(session.Store, opts.Log); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	host.Cache = cache.New(cache.Options{Memory: opts.StateMemory, Folder: opts.Cache, Log: opts.Log})
	return &Worker{host: host, agent: &member.Agent{Host: host, Lease: opts.Lease}, store: session.Store}, nil
}

// Close disconnects. Call it after Serve and every Run have returned.
func (w *Worker) Close() error {
	w.host.Cache.Close()
	w.host.Tracer.Close()
	return w.host.Session.Close()
}

// MinLease is the shortest lease that a fleet's workers watch often enough for.
const MinLease = member.MinLease

// Member is a worker as its fleet sees it.
type Member = member.Member

// Serve joins the fleet and runs the tasks that it is given. When ctx ends it hands
// them over, and leaves. If it loses its lease it drops them, and joins again.
func (w *Worker) Serve(ctx context.Context, m Member) error { return w.agent.Serve(ctx, m) }
