package observe

import (
	"maps"
	"sync/atomic"

	"github.com/galestream/gale/worker/internal/observe/meter"
)

// Tally is a topology's counts on one worker. It outlasts a start of the topology, so that
// metrics do not begin again at a handover.
type Tally struct {
	Starts         atomic.Int64
	Sent, Received LinkCounters

	components map[string]*Counters
}

// LinkCounters count what goes one way on the links between workers.
type LinkCounters struct{ Tuples, Bytes atomic.Int64 }

// Read returns the counts so far.
func (l *LinkCounters) Read() Traffic { return Traffic{l.Tuples.Load(), l.Bytes.Load()} }

// Counters are one component's. Each is updated once a batch.
type Counters struct {
	Acked, Failed, Calls, FailedCalls                meter.Counter
	Retried, Dropped, DeadLetters, Replayed, Repeats atomic.Int64
	// Contained counts the tuples that were failed to protect the worker.
	Contained              atomic.Int64
	CacheHits, CacheMisses atomic.Int64
	// Latency is that of a bolt's tries, or of a spout's trees.
	Latency, CallLatency meter.Timer
	Busy                 Busy

	streams map[string]*meter.Counter
}

// NewTally returns a tally at zero.
func NewTally() *Tally { return &Tally{components: map[string]*Counters{}} }

// Of returns a component's counters. It is not for a topology that is running.
func (t *Tally) Of(ref string) *Counters {
	if t.components[ref] == nil {
		t.components[ref] = &Counters{streams: map[string]*meter.Counter{}}
	}
	return t.components[ref]
}

// KeepOnly forgets the counters of all other components. It is not for a topology that is running.
func (t *Tally) KeepOnly(keep func(ref string) bool) {
	maps.DeleteFunc(t.components, func(ref string, _ *Counters) bool { return !keep(ref) })
}

// Stream returns the count of the tuples on one stream. It is not for a topology that is running.
func (c *Counters) Stream(name string) *meter.Counter {
	if c.streams[name] == nil {
		c.streams[name] = new(meter.Counter)
	}
	return c.streams[name]
}

func (c *Counters) successes() int64 { return c.Acked.Load() + c.Calls.Load() }
