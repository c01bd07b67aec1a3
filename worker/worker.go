// Package worker runs topologies. It opens a plan's spouts and bolts as tasks,
// moves tuples between them in batches, and acknowledges a source message once
// all that derives from it is delivered or stored.
//
// It knows no type of component. docs/architecture.md follows a tuple through it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology/setting"
)

// Defaults of [Options].
const (
	DefaultData  = ".gale"
	DefaultDrain = 10 * time.Second
)

// Options configure a worker. Every field may be left zero.
type Options struct {
	// Data is the folder of the embedded NATS server.
	Data string
	// Drain is the longest that a stop may take.
	Drain time.Duration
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
	o.Log = cmp.Or(o.Log, zap.NewNop())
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
	opts   Options
	folder *folder.Folder
	store  *store.Store

	mu        sync.Mutex
	instances map[string]*instance
}

// Open connects to the data folder's server, and starts it if nobody has.
func Open(ctx context.Context, opts Options) (*Worker, error) {
	opts = opts.withDefaults()
	f, err := folder.Open(opts.Data, opts.Log)
	if err != nil {
		return nil, err
	}
	w := &Worker{opts: opts, folder: f, instances: map[string]*instance{}}
	nc, err := f.Connect(ctx)
	if err == nil {
		w.store, err = store.New(nc)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return w, nil
}

// Close disconnects. Call it after every Run has returned.
func (w *Worker) Close() error { return w.folder.Close() }

// show puts an instance in the worker's status until hide is called.
func (w *Worker) show(in *instance) (hide func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.instances[in.plan.Name] = in
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.instances, in.plan.Name)
	}
}
