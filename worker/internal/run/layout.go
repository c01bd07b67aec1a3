package run

import (
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/source"
	"github.com/galestream/gale/worker/internal/task"
)

// layOut makes the tasks whose home is here, and fills the routing table with them and with
// links to the others. Every member goes through the graph in the same order.
func (in *Instance) layOut() {
	for number, home := range in.graph.Sources {
		in.Routes.Sources[number] = in.peers.Source(home) // until a task here takes the number
	}
	for _, c := range in.Routes.Components {
		switch {
		case c.Bolt != nil:
			in.addBolt(c)
		case !in.Role.noSources:
			bounds := source.NewBounds(c, in.graph)
			if bounds != nil {
				in.bounds = append(in.bounds, bounds)
			}
			in.addSpout(c, bounds)
		}
	}
	in.Routes.OnEvent = func(port topology.Port) func() { return source.Releaser(in.bounds, port) }
	for _, domain := range in.graph.Stores {
		for index := range domain.Tasks {
			in.addStore(domain, index)
		}
	}
	if in.graph.Me == 0 {
		in.resumer = source.NewResumer(source.ResumerOptions{
			Routes: in.Routes, Tracker: in.tracker, Parking: in.Role.parking, AwaitDelivered: in.peers.AwaitDelivered, Env: in.host.Env,
		})
		in.Routes.Sources[in.graph.Resumer] = in.resumer.Pump()
	}
}

func (in *Instance) addSpout(c *component.Component, bounds *source.Bounds) {
	duty := source.Whole
	if c.Spout.Info.Listens {
		duty = in.Role.listening
	}
	for index, home := range c.Homes {
		if home == in.graph.Me {
			s := source.NewSpout(source.Options{Component: c, Index: index, Duty: duty, Routes: in.Routes, Tracker: in.tracker, Rewinds: &in.rewinds, Bounds: bounds})
			in.spouts = append(in.spouts, s)
			in.addSource(c.Domain, s.Pump(), s)
		}
	}
}

func (in *Instance) addBolt(c *component.Component) {
	in.operators[c.Node] = operator.New(c)
	for index, home := range c.Homes {
		var local route.Target
		if home == in.graph.Me {
			t := task.New(task.Options{Operator: in.operators[c.Node], Index: index, Routes: in.Routes, Tracker: in.tracker, Parking: in.Role.parking})
			in.bolts, in.parts[c.Node] = append(in.bolts, t), append(in.parts[c.Node], t)
			in.Routes.Sources[t.Relay.Source], local = t.Relay, t
		}
		in.peers.AddTask(in.Routes.Bolt(c.Node), home, local)
	}
}

func (in *Instance) addStore(domain *graph.Domain, index int) {
	home := domain.Node.Homes[index]
	var local route.Target
	if home == in.graph.Me {
		store := in.newStore(domain, index)
		in.Stores = append(in.Stores, store)
		in.tracker.AddFollower(domain, store)
		in.addSource(domain, store.Pump(), store)
		local, _ = store.(route.Target)
	}
	if domain.Kind != graph.State { // a state is reached through its bolt's task
		in.peers.AddTask(in.Routes.Store(domain), home, local)
	}
}

func (in *Instance) newStore(domain *graph.Domain, index int) Store {
	opts := keyed.Options{Domain: domain, Index: index, Routes: in.Routes, Tracker: in.tracker, Time: in.Role.time, Storage: in.host.Storage(in.Warm)}
	switch domain.Kind {
	case graph.Queue:
		return source.NewDurableInput(domain, in.Routes, in.tracker)
	case graph.Join:
		return keyed.NewJoin(opts)
	}
	t := in.Routes.Bolt(domain.Node).Targets[index].(*task.Task)
	t.State = keyed.NewState(opts, t.Wake)
	return t.State
}

// addSource registers a task of an ack domain.
func (in *Instance) addSource(domain *graph.Domain, p *pump.Pump, part statusPart) {
	in.Routes.Sources[p.Source] = p
	if !in.Limits.Lockstep {
		p.OnStragglers = func() { in.tracker.HeldUp(domain.Node) }
	}
	in.tracker.Parked.Charge(domain, p)
	in.parts[domain.Node] = append(in.parts[domain.Node], part)
}
