package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/deadletter"
	"github.com/galestream/gale/internal/resume"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/topology"
)

// phase is a context that the instance ends.
type phase struct {
	context.Context
	end context.CancelFunc
}

func newPhase(parent context.Context) phase {
	ctx, end := context.WithCancel(parent)
	return phase{ctx, end}
}

// acker takes back the shares of one source's trees, wherever it runs. It never blocks.
type acker interface{ acknowledge([]ack.Edge) }

// instance is one start of a topology on this worker. Its routes never change.
type instance struct {
	opts       Options
	store      *store.Store
	plan       *topology.Plan
	epoch      topology.ID
	round      uint64
	replayOnly bool
	log        *zap.Logger
	sparing    *zap.Logger // drops repeats; for what can happen to every tuple
	dead       *deadletter.Box
	resumeLog  *store.Log
	secrets    secrets

	components  []*component
	connections map[string]topology.Connection
	ackers      []acker // by source number: the spouts' tasks, and last the resumer
	spouts      []*spoutTask
	bolts       []*boltTask
	resumer     *resumer
	started     bool

	// A drain ends these in turn; see drain.
	intake, dispatch, work, patience, life phase
	halted                                 atomic.Bool // dispatch has ended

	failed   context.Context // ends with the error that stops the topology
	fail     context.CancelCauseFunc
	finished chan struct{} // closed when all input has ended and is processed
	drained  chan struct{} // closed when every source has been acknowledged and closed
	owned    sync.WaitGroup
}

func topologyField(plan *topology.Plan) zap.Field { return zap.String("topology", plan.Name) }

func newInstance(w *Worker, plan *topology.Plan, epoch topology.ID, round uint64, replayOnly bool) *instance {
	in := &instance{
		opts: w.opts, store: w.store, plan: plan, epoch: epoch, round: round, replayOnly: replayOnly,
		dead: deadletter.Open(w.store, plan.Name), resumeLog: resume.Log(w.store, plan.Name),
		connections: map[string]topology.Connection{},
		finished:    make(chan struct{}), drained: make(chan struct{}),
	}
	in.log = w.opts.Log.WithOptions(zap.WrapCore(in.secrets.guard)).With(topologyField(plan))
	in.sparing = in.log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Second, 5, 0)
	}))
	in.life = newPhase(context.Background())
	in.patience = newPhase(in.life)
	in.work = newPhase(in.patience)
	in.dispatch = newPhase(in.work)
	in.intake = newPhase(in.dispatch)
	in.failed, in.fail = context.WithCancelCause(context.Background())

	for _, c := range plan.Components {
		in.components = append(in.components, newComponent(in, c))
	}
	for _, c := range in.components {
		for index := range c.Parallelism {
			if c.Bolt != nil {
				t := newBoltTask(c, index)
				in.bolts, c.targets = append(in.bolts, t), append(c.targets, t)
				continue
			}
			t := newSpoutTask(c, index, uint32(len(in.ackers)))
			in.ackers = append(in.ackers, t.source)
			if !replayOnly {
				in.spouts = append(in.spouts, t)
			}
		}
	}
	in.resumer = newResumer(in, uint32(len(in.ackers)))
	in.ackers = append(in.ackers, in.resumer.source)
	return in
}

func (in *instance) component(ref string) *component {
	if i := slices.IndexFunc(in.components, func(c *component) bool { return c.Ref == ref }); i >= 0 {
		return in.components[i]
	}
	return nil
}

// open reads every config before it opens anything, so that all unset variables
// are named at once and a topology that cannot start touches nothing.
func (in *instance) open() error {
	var used []*component
	for _, c := range in.components {
		if c.Bolt != nil || !in.replayOnly {
			used = append(used, c)
		}
	}
	integrations, err := in.configure(used)
	if err != nil {
		return err
	}
	for name, config := range integrations {
		connection, err := config.Open(in.life)
		if err != nil {
			return in.secrets.scrub(fmt.Errorf("integration %q: %w", name, err))
		}
		in.connections[name] = connection
	}
	for _, t := range in.bolts {
		if err := t.open(); err != nil {
			return t.c.blame(err)
		}
	}
	for _, t := range in.spouts {
		if err := t.open(); err != nil {
			return t.c.blame(err)
		}
	}
	return in.resumer.open()
}

func (in *instance) configure(components []*component) (map[string]topology.IntegrationConfig, error) {
	integrations := map[string]topology.IntegrationConfig{}
	var errs []error
	for _, c := range components {
		if c.Integration != nil {
			if _, done := integrations[c.Integration.Name]; !done {
				config, err := configure(in, c.Integration.Configure)
				integrations[c.Integration.Name], errs = config, append(errs, err)
			}
		}
		var err error
		if c.Bolt != nil {
			c.boltConfig, err = configure(in, c.Bolt.Configure)
		} else {
			c.spoutConfig, err = configure(in, c.Spout.Configure)
		}
		errs = append(errs, err)
	}
	return integrations, errors.Join(errs...)
}

func configure[C any](in *instance, read topology.Configure[C]) (C, error) {
	config, secrets, err := read(in.opts.Env)
	in.secrets.add(secrets)
	return config, err
}

func (in *instance) start() {
	in.started = true
	for _, t := range in.bolts {
		t.start()
	}
	// A source that is stuck in a user's code cannot be waited for, so these two
	// goroutines are known by the channels that they close.
	var spouts sync.WaitGroup
	var ended atomic.Int64
	for _, t := range in.spouts {
		spouts.Go(func() {
			if t.run() {
				ended.Add(1)
			}
		})
	}
	resumed := make(chan struct{})
	go func() {
		defer close(resumed)
		in.resumer.run()
	}()
	go func() {
		defer close(in.drained)
		spouts.Wait()
		in.resumer.finish()
		<-resumed
		if int(ended.Load()) == len(in.spouts) && in.intake.Err() == nil && in.failed.Err() == nil {
			close(in.finished)
		}
	}()
}

// close releases what open took. It follows a drain, or an open that failed.
func (in *instance) close() error {
	in.halt()
	in.life.end()
	in.owned.Wait()
	var errs []error
	if !in.started { // a spout that runs closes itself
		for _, t := range in.spouts {
			errs = append(errs, t.close())
		}
	}
	for _, t := range in.bolts {
		errs = append(errs, t.c.blame(t.close()))
	}
	in.resumer.close()
	for name, connection := range in.connections {
		if err := safely(connection.Close); err != nil {
			in.log.Warn("closing an integration", zap.String("integration", name), zap.Error(err))
		}
	}
	return errors.Join(errs...)
}

// announce tells the bolts downstream of a spout how far one of its tasks has come.
func (in *instance) announce(spout *component, p topology.Progress) {
	for _, t := range in.bolts {
		if t.follower != nil && t.c.descendsFrom(spout) {
			t.follow(p)
		}
	}
}

// safely calls a component's code, and turns a panic into an error.
func safely(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = topology.Panicked(r)
		}
	}()
	return f()
}

func closeIfCloser(v any) error {
	if closer, ok := v.(io.Closer); ok {
		return safely(closer.Close)
	}
	return nil
}
