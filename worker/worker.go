// Package worker runs topologies. It opens a plan's spouts and bolts as tasks,
// moves tuples between them in batches, and acknowledges a source message once
// all that derives from it is delivered or stored.
//
// It knows no type of component. docs/architecture.md follows a tuple through it.
package worker

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology/setting"
)

// Defaults of [Options].
const (
	DefaultData  = ".gale"
	DefaultDrain = 10 * time.Second
	DefaultLease = 4 * time.Second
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
	// Log defaults to no logging.
	Log *zap.Logger
	// Clock times retries, rate limits and components. It defaults to real time.
	Clock clockwork.Clock
	// Env finds each ${VAR}. It, Stdin and Stdout default to the process's.
	Env    setting.Env
	Stdin  io.Reader
	Stdout io.Writer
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
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	if o.Stdout == nil {
		o.Stdout = os.Stdout
	}
	return o
}

// Worker is one process's connection to the store, and the topologies it runs.
type Worker struct {
	opts    Options
	session *natsconn.Session
	store   *store.Store

	mu         sync.Mutex
	instances  map[*instance]struct{}
	membership *membership // set while it is in a fleet
}

// Open connects to NATS. Without a URL that is the data folder's server, which it
// starts if nobody has.
func Open(ctx context.Context, opts Options) (*Worker, error) {
	opts = opts.withDefaults()
	session, err := natsconn.Open(ctx, opts.Data, opts.NATS, opts.Log)
	if err != nil {
		return nil, err
	}
	return &Worker{opts: opts, session: session, store: session.Store, instances: map[*instance]struct{}{}}, nil
}

// Close disconnects. Call it after Serve and every Run have returned.
func (w *Worker) Close() error { return w.session.Close() }

// show puts an instance in the worker's status, or takes it out.
func (w *Worker) show(in *instance, shown bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if shown {
		w.instances[in] = struct{}{}
	} else {
		delete(w.instances, in)
	}
}
