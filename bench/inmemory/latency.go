//go:build linux

package main

import (
	"context"
	"log"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const interval = 100 * time.Microsecond

// declareLatency sends message n at n intervals from the start, whatever became of the
// others, through a bolt that passes it on to one that notes how long ago that was.
func declareLatency(b *topology.Builder, warmUp, messages int) {
	start := sync.OnceValue(time.Now)
	late := func(n int) time.Duration { return time.Since(start()) - time.Duration(n)*interval }
	latencies := make([]time.Duration, warmUp+messages)
	b.SetSpout("clock", numbered{
		warmUp: warmUp, total: len(latencies),
		due: func(n int) int {
			// An idle Go program's timers are a millisecond coarse. This is what Java's parkNanos does.
			for wait := -late(n); wait > 0; wait = -late(n) {
				_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(wait))), nil) // the loop sleeps the rest
			}
			return int(late(n)/interval) + 1
		},
		fields: func(n int) value.Value { return value.Object(value.Field("n", value.Int(int64(n)))) },
		finish: func() (p50, p99 int64) {
			sorted := slices.Sorted(slices.Values(latencies[warmUp:]))
			if sorted[0] <= 0 {
				log.Fatal("a message never arrived")
			}
			return sorted[messages/2].Microseconds(), sorted[messages*99/100].Microseconds()
		},
	})
	b.SetBolt("pass", topology.Func(func(_ context.Context, _ *topology.Tuple, out topology.Emitter) error {
		out.Forward(topology.DefaultStream)
		return nil
	}, topology.Stream{Name: topology.DefaultStream, Passes: true})).ShuffleGrouping("clock")
	b.SetBolt("note", topology.Func(func(_ context.Context, t *topology.Tuple, _ topology.Emitter) error {
		n, _ := t.Get("n").Int()
		if latencies[n] != 0 {
			log.Fatalf("message %d arrived twice", n)
		}
		latencies[n] = late(int(n))
		return nil
	})).ShuffleGrouping("pass")
}
