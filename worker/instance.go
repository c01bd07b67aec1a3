package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/deadletter"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/resume"
	"github.com/galestream/gale/internal/spool"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/tap"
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

// part says which part of a plan an instance runs. The zero part is all of it.
type part struct {
	epoch topology.ID
	round uint64 // higher at each start
	// homes has, by reference, the member that runs each task, and me is this
	// worker. A component that is not in it has no worker. Nil puts all here.
	homes              map[string][]int
	me, members        int
	worker             string // its name in the fleet
	unplaced           map[string]string
	paused, replayOnly bool
	// finishedRun says that a replay follows a run that finished, so nothing else will come.
	finishedRun bool
	permit      *permit
	pacer       *pacer // nil unless it is a [Trial]
	observer    Observer
}

const nowhere = -1

// home returns the member that runs a task. The first holds the tuples of a bolt
// that has no worker.
func (p *part) home(c *component, task int) int {
	switch homes, placed := p.homes[c.Ref]; {
	case c.Spout != nil && p.replayOnly:
		return nowhere
	case placed:
		return homes[task]
	case p.homes == nil || c.Bolt != nil:
		return 0
	}
	return nowhere
}

// instance is one start of a topology on this worker. Its routes never change.
type instance struct {
	part
	opts      Options
	session   *natsconn.Session
	store     *store.Store
	plan      *topology.Plan
	whole     *topology.Plan // the same, unless plan is only a listener
	nc        *nats.Conn     // its own, for links and calls, so that no topology delays another, or a lease
	log       *zap.Logger
	sparing   *zap.Logger // drops repeats; for what can happen to every tuple
	dead      *deadletter.Box
	resumeLog *store.Log
	secrets   secrets
	tally     *tally
	taps      *tap.Server // nil for a listener

	components  []*component
	connections map[string]topology.Connection
	peers       *peers       // nil if there is no other member
	ackers      []acker      // by source number: the spouts' tasks, the resumer, the bolts' tasks, the stations'
	sources     []*component // by source number, for the spouts' tasks
	stations    []*station   // but for the spouts', each after those upstream
	watch       watch
	spouts      []*spoutTask
	bolts       []*boltTask
	resumer     *resumer // on the first member
	spool       *spool.Spool
	calls       calls
	started     bool

	// A drain ends these in turn; see drain.
	intake, dispatch, work, patience, life phase
	sending                                phase       // the stations send until it ends, with dispatch or when all is finished
	halted                                 atomic.Bool // dispatch has ended
	aborted                                atomic.Bool // nothing is parked

	parkedSent phase                 // ends when the spouts may start without overtaking anything
	parkedLeft atomic.Pointer[[]int] // by component, once they are sent
	parkedNews beacon.Beacon
	failed     context.Context // ends with the error that stops the topology
	fail       context.CancelCauseFunc
	finished   chan struct{} // closed, if it runs alone, when all input is over and processed
	drained    chan struct{} // closed when every source here is acknowledged and closed
	owned      sync.WaitGroup
}

func topologyField(plan *topology.Plan) zap.Field { return zap.String("topology", plan.Name) }

// newInstance lays out the tasks. Their counts go on from those in tally.
func newInstance(w *Worker, plan *topology.Plan, p part, tally *tally) *instance {
	in := &instance{
		part: p, tally: tally, opts: w.opts, session: w.session, plan: plan, whole: plan,
		connections: map[string]topology.Connection{},
		finished:    make(chan struct{}), drained: make(chan struct{}),
	}
	in.store = w.store.Stopping(&in.halted)
	in.dead, in.resumeLog = deadletter.Open(in.store, plan.Name), resume.Log(in.store, plan.Name)
	in.log = w.opts.Log.WithOptions(zap.WrapCore(in.secrets.guard)).With(topologyField(plan))
	in.sparing = in.log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Second, 5, 0)
	}))
	in.life = newPhase(context.Background())
	in.patience = newPhase(in.life)
	in.work = newPhase(in.patience)
	in.dispatch = newPhase(in.work)
	in.intake, in.sending = newPhase(in.dispatch), newPhase(in.dispatch)
	in.watch.urgent, in.watch.unhealthy = make(chan struct{}, 1), map[int][]int{}
	in.parkedSent = newPhase(in.intake)
	in.failed, in.fail = context.WithCancelCause(context.Background())
	if p.members > 1 {
		in.peers = newPeers(in)
	}

	for _, c := range plan.Components {
		in.components = append(in.components, newComponent(in, c))
	}
	for _, c := range in.components {
		if c.Spout != nil {
			c.station = &station{c: c, first: uint32(len(in.ackers)), tasks: c.Parallelism, window: c.Spout.MaxPending}
		}
		for index := range c.Parallelism {
			if c.Bolt != nil {
				in.addBoltTask(c, index)
			} else {
				in.addSpoutTask(c, index)
			}
		}
		c.limitRate()
	}
	if in.me == 0 {
		in.resumer = newResumer(in, uint32(len(in.ackers)))
		in.ackers = append(in.ackers, in.resumer.source)
	} else {
		in.ackers = append(in.ackers, remoteSource{in.peers, 0})
	}
	for _, c := range in.components {
		for index := 0; c.Bolt != nil && index < c.Parallelism; index++ {
			if t, here := c.tasks.targets[index].(*boltTask); here {
				t.relay = newRelay(uint32(len(in.ackers)))
				in.ackers = append(in.ackers, t.relay)
			} else {
				in.ackers = append(in.ackers, remoteSource{in.peers, in.home(c, index)})
			}
		}
	}
	for _, c := range in.components {
		if c.Bolt != nil {
			in.layStations(c)
		}
	}
	for _, s := range in.stations {
		in.staff(s)
	}
	for _, t := range in.spouts {
		t.source.followed = len(t.c.station.readers) > 0
	}
	return in
}

func (in *instance) addBoltTask(c *component, index int) {
	home := in.home(c, index)
	if home != in.me {
		c.tasks.add(home, nil)
		return
	}
	t := newBoltTask(c, index)
	in.bolts = append(in.bolts, t)
	c.tasks.add(home, t)
	c.here++
}

func (in *instance) addSpoutTask(c *component, index int) {
	in.sources = append(in.sources, c)
	if home := in.home(c, index); home != in.me {
		in.ackers = append(in.ackers, remoteSource{in.peers, home})
		return
	}
	t := newSpoutTask(c, index, uint32(len(in.ackers)))
	in.spouts, in.ackers = append(in.spouts, t), append(in.ackers, t.source)
	c.here++
}

func (in *instance) component(ref string) *component {
	if i := slices.IndexFunc(in.components, func(c *component) bool { return c.Ref == ref }); i >= 0 {
		return in.components[i]
	}
	return nil
}
