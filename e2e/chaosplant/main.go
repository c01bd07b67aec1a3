// Command chaosplant is a gale with a planted fault, which the chaos ledger must catch:
// its rabbitmq spout acknowledges each message as soon as it has read it.
package main

import (
	"context"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/spout/rabbitmq"
	"github.com/galestream/gale/topology"
)

func main() {
	builtins, planted := cmd.Builtins(), topology.NewRegistry()
	for _, c := range builtins.Integrations() {
		planted.AddIntegration(c)
	}
	for _, c := range builtins.Bolts() {
		planted.AddBolt(c)
	}
	for _, c := range builtins.Spouts() {
		if _, is := c.(rabbitmq.Config); is {
			c = config{}
		}
		planted.AddSpout(c)
	}
	cmd.Main(planted)
}

type config rabbitmq.Config

func (c config) SpoutInfo() topology.SpoutInfo { return rabbitmq.Config(c).SpoutInfo() }
func (c config) Streams() []topology.Stream    { return rabbitmq.Config(c).Streams() }

func (c config) Open(ctx context.Context, task *topology.Task) (topology.Spout, error) {
	spout, err := rabbitmq.Config(c).Open(ctx, task)
	return earlyAck{spout}, err
}

type earlyAck struct{ topology.Spout }

func (s earlyAck) Next(ctx context.Context, buf []topology.Message) (int, error) {
	n, err := s.Spout.Next(ctx, buf)
	if err != nil {
		return n, err
	}
	refs := make([]uint64, n)
	for i := range refs {
		refs[i] = buf[i].Ref
	}
	return n, s.Spout.Ack(ctx, refs)
}

func (earlyAck) Ack(context.Context, []uint64) error { return nil }
