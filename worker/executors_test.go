package worker_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// handsBack finishes one tuple of each batch, as a slow bolt does. Its first small batches wait for each other.
type handsBack struct {
	waiting *atomic.Int64
	met     chan struct{}
}

const executors = 4

func (handsBack) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "slow", Concurrency: executors}
}
func (handsBack) Streams() []topology.Stream { return nil }

func (o handsBack) Open(context.Context, *topology.Task) (topology.Bolt, error) { return o, nil }

func (o handsBack) Execute(ctx context.Context, b *topology.Batch) error {
	if b.Len() <= 2 {
		if o.waiting.Add(1) == executors {
			close(o.met)
		}
		select {
		case <-o.met:
		case <-ctx.Done():
		case <-time.After(await.Patience):
			return context.DeadlineExceeded
		}
	}
	for range b.All() {
		break
	}
	return nil
}

func TestABurstForASlowBoltIsSpreadOverItsExecutors(t *testing.T) {
	slow := handsBack{new(atomic.Int64), make(chan struct{})}
	b, _ := newTopology(&broker{total: 100})
	b.SetBolt("slow", slow).ShuffleGrouping("in")
	r := newRig(t, worker.Options{})
	r.run(b)
	if dead := r.dead(); len(dead) > 0 {
		t.Errorf("its executors never worked at once: %+v", dead[0])
	}
}
