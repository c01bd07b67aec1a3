package simulation

import (
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
)

// adapt returns a copy of a plan with feeds for its spouts, and with the world's stand-ins.
// Nothing in it is left to chance: a task runs one batch at a time, and a bolt that would get
// its tuples at random has one task.
func (s *Simulation) adapt(plan *topology.Plan, world World) *topology.Plan {
	adapted := new(*plan)
	adapted.Components, adapted.Integrations = nil, maps.Clone(plan.Integrations)
	for name := range world.Integrations {
		adapted.Integrations[name] = world.disconnected(plan.Integrations[name], name)
	}
	for _, c := range plan.Components {
		c = new(*c)
		adapted.Components = append(adapted.Components, c)
		if c.Spout != nil {
			info := c.Spout.Info
			f := &feed{scheduler: s.scheduler, streams: c.Streams, info: topology.SpoutInfo{Type: info.Type, Triggers: info.Triggers, Timed: info.Timed, TellsCaughtUp: true}}
			c.Spout, s.feeds[c.Ref] = new(*c.Spout), f
			c.Spout.Info, c.Spout.MaxPending, c.Parallelism, c.Integration = f.info, c.Spout.MaxPending*c.Parallelism, 1, nil
			c.Spout.Configure = fixed[topology.SpoutConfig](f, nil)
			continue
		}
		c.Bolt = new(*c.Bolt)
		if c.Integration != nil {
			c.Integration = adapted.Integrations[c.Integration.Name]
		}
		world.replace(c, plan.Spec)
		c.Bolt.Concurrency, c.Bolt.Inputs = 1, slices.Clone(c.Bolt.Inputs)
		shuffled := true
		for i, input := range c.Bolt.Inputs {
			c.Bolt.Inputs[i].MaxBacklog = math.MaxInt64 / 2
			shuffled = shuffled && input.Grouping.Kind.Shuffles()
		}
		if shuffled {
			c.Parallelism = 1
		}
	}
	return adapted
}

// feed stands in for a spout, and is its own config.
type feed struct {
	scheduler *scheduler
	info      topology.SpoutInfo
	streams   []topology.Stream

	mu       sync.Mutex
	messages []topology.Message
	count    uint64
	ended    bool
	// begun says that the messages so far are all that the source held at the start, and toTell that a table waits to hear that.
	begun, toTell bool
}

func (f *feed) SpoutInfo() topology.SpoutInfo       { return f.info }
func (f *feed) Streams() []topology.Stream          { return f.streams }
func (f *feed) Ack(context.Context, []uint64) error { return nil }
func (f *feed) Close() error                        { return nil }

func (f *feed) Open(_ context.Context, task *topology.Task) (topology.Spout, error) {
	f.toTell = task.TellCaughtUp || task.UntilCaughtUp
	return f, nil
}

func (f *feed) begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.begun = true
}

func (f *feed) add(messages []topology.Message, last bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range messages {
		f.count++
		m.ID, m.Ref = topology.ID{Lo: f.count}, f.count
		f.messages = append(f.messages, m)
	}
	f.ended = f.ended || last
}

func (f *feed) Next(ctx context.Context, buf []topology.Message) (int, error) {
	for ctx.Err() == nil {
		f.mu.Lock()
		n, ended := copy(buf, f.messages), f.ended
		tells := n == 0 && f.begun && f.toTell
		f.messages, f.toTell = f.messages[n:], f.toTell && !tells
		f.mu.Unlock()
		switch {
		case n > 0:
			return n, nil
		case ended:
			return 0, io.EOF
		case tells:
			return 0, topology.ErrCaughtUp
		}
		f.scheduler.Wait(control.Wait{Stop: ctx.Done()})
	}
	return 0, ctx.Err()
}
