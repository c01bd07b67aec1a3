// Package run puts one start of a topology together on one worker, and takes it through its
// life: it lays out the tasks, opens them, starts them, drains them and closes them.
package run

import (
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/tap"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/rpc"
	"github.com/galestream/gale/worker/internal/source"
	"github.com/galestream/gale/worker/internal/task"
	"github.com/galestream/gale/worker/internal/tracking"
	"github.com/galestream/gale/worker/internal/transport"
)

// Role is what an instance is for. Each role is a set of choices for the parts of the
// engine, so that none of those needs to know the roles.
type Role struct {
	// stays says that the instance goes on after its input has ended, until it is drained.
	stays bool
	// noSources leaves the spouts and the durable inputs alone.
	noSources bool
	// listening is the duty of the spouts that listen.
	listening source.Duty
	parking   resume.Parking
	time      keyed.Time
}

var (
	// Alone runs all of a topology.
	Alone = Role{parking: resume.OfRun}
	// Member runs one worker's part of a generation.
	Member = Role{stays: true, listening: source.Reader, parking: resume.OfRun}
	// Listener only has a spout open, which fills its stored queue. It is never started.
	Listener = Role{listening: source.Listener}
	// Replay delivers dead letters beside a run that will be resumed.
	Replay = Role{noSources: true, parking: resume.OfReplay, time: keyed.Interrupted}
	// LastReplay delivers dead letters after a run has finished.
	LastReplay = Role{noSources: true, parking: resume.OfReplay, time: keyed.Over}
)

// Options describe an instance.
type Options struct {
	Plan *topology.Plan
	Role Role
	// Epoch is the same until the topology's run finishes, and Round is higher at each start.
	Epoch topology.ID
	Round uint64

	// These are for a fleet. Worker is this one's name, and Tally has the counts to go on from.
	Assignment graph.Assignment
	Worker     string
	Paused     bool
	Lease      *control.LeaseGate
	Tally      *observe.Tally
	// Warm has the key groups that need not be read again, and gets those of the instance if its run continues.
	Warm *state.Warm
	// Callable, if set, replaces Plan as the topology whose bolts the components can call.
	Callable *topology.Plan

	// These are for a simulation.
	Scheduler control.Scheduler
	Limits    control.Limits
	Observer  observe.Observer
}

// Store is a task of an ack domain that is no spout: a durable input, a join or a state.
type Store interface {
	tracking.Follower
	// Keep stores what the task is given, until the run's life ends.
	Keep()
	// Send starts trees from what is stored, and returns when the last is done.
	Send()
	Pump() *pump.Pump
	statusPart
}

// Instance is one start of a topology on this worker. Its routes never change.
type Instance struct {
	Options
	component.Services
	Routes *route.Table
	// Stores are the tasks here of the graph's stores.
	Stores []Store
	// Lookout gives the stores their views. It does so by itself unless the run is in lockstep.
	Lookout *tracking.Lookout
	// Conn is its own once it is open, so that no topology delays another, or a lease.
	Conn *nats.Conn

	host     *Host
	graph    *graph.Graph
	peers    *transport.Peers
	tracker  *tracking.Tracker
	calls    rpc.Server
	taps     *tap.Server
	evidence *crash.Evidence // nil unless a worker has lately died

	operators   map[*graph.Node]*operator.Operator
	connections map[string]topology.Connection
	bolts       []*task.Task
	spouts      []*source.Spout
	bounds      []*source.Bounds
	rewinds     source.Rewinds
	resumer     *source.Resumer // on the first member
	parts       map[*graph.Node][]statusPart

	started  bool
	finished chan struct{}
	drained  chan struct{}
}

// New lays out the tasks of an instance. The caller opens it, and closes it.
func (h *Host) New(opts Options) *Instance {
	if opts.Tally == nil {
		opts.Tally = observe.NewTally()
	}
	opts.Assignment.NoSources = opts.Role.noSources
	in := &Instance{
		Options: opts, Services: h.services(opts), host: h, graph: graph.New(opts.Plan, opts.Assignment, opts.Limits.Window),
		operators: map[*graph.Node]*operator.Operator{}, connections: map[string]topology.Connection{}, parts: map[*graph.Node][]statusPart{},
		finished: make(chan struct{}), drained: make(chan struct{}),
	}
	var components []*component.Component
	for _, n := range in.graph.Nodes {
		components = append(components, component.New(n, opts.Tally.Of(n.Ref), in.Services))
	}
	in.Routes = route.NewTable(in.graph, components)
	in.peers = transport.New(transport.Options{Run: in.Run, Me: in.graph.Me, Members: in.graph.Members, Tally: opts.Tally, OnControl: in.onControl})
	in.tracker = tracking.New(tracking.Options{
		Run: in.Run, Graph: in.graph, Components: components, Broadcast: in.peers.Broadcast,
		AwaitHeard: in.peers.AwaitHeard, ParkStragglers: in.parkStragglers,
		Paused: opts.Paused || opts.Role.noSources, Partial: opts.Role.noSources,
	})
	in.Lookout = in.tracker.NewLookout()
	in.layOut()
	return in
}

func (h *Host) services(opts Options) component.Services {
	s := component.Services{FullPlan: opts.Plan, Secrets: new(observe.Secrets), Observer: opts.Observer, Stdin: h.Stdin, Stdout: h.Stdout, OnRunaway: h.onRunaway}
	s.Tracer, s.Worker = h.Tracer, opts.Worker
	s.Run = control.NewRun(control.Options{
		Topology: opts.Plan.Name, Epoch: opts.Epoch, Round: opts.Round, Store: h.Session.Store, Clock: h.Clock,
		Scheduler: opts.Scheduler, Limits: opts.Limits, Lease: opts.Lease,
	})
	s.Log = h.Log.WithOptions(zap.WrapCore(s.Secrets.Guard)).With(zap.String("topology", opts.Plan.Name))
	s.Sampled = s.Log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Second, 5, 0)
	}))
	return s
}

// onControl acts on another member's acknowledgements, which are all for one source, or on its news.
func (in *Instance) onControl(member int, c wire.Control) error {
	if len(c.Acks) > 0 {
		in.Routes.Sources[c.Acks[0].Source].Acknowledge(c.Acks)
		return nil
	}
	return in.tracker.Receive(member, c)
}

func (in *Instance) parkStragglers(below *graph.Node) {
	for _, t := range in.bolts {
		if t.Operator.DescendsFrom(below) {
			t.ParkStragglers()
		}
	}
}

// Started reports whether [Instance.Start] was called.
func (in *Instance) Started() bool { return in.started }

// Finished returns a channel that is closed, unless the instance is a member's, when all
// input is over and processed.
func (in *Instance) Finished() <-chan struct{} { return in.finished }

// Drained returns a channel that is closed when every source here is acknowledged and closed.
func (in *Instance) Drained() <-chan struct{} { return in.drained }

// AllEnded reports whether the input of every spout here is over and processed.
func (in *Instance) AllEnded() bool {
	return !slices.ContainsFunc(in.spouts, func(s *source.Spout) bool { return !s.Ended() })
}

// Shares returns the key groups of the tasks here.
func (in *Instance) Shares() []state.Share { return keyed.Shares(in.graph, in.host.Storage(in.Warm)) }

// RefsHere returns the components that run here.
func (in *Instance) RefsHere() (refs []string) {
	for _, n := range in.graph.Nodes {
		if n.RunsHere() {
			refs = append(refs, n.Ref)
		}
	}
	return refs
}
