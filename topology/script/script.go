// Package script runs a bolt's JavaScript on the rows that the bolt produces, and
// lets it keep state and call other bolts.
package script

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/internal/js"
	"github.com/galestream/gale/topology/value"
)

const (
	// After this long the rest of a batch is handed back, so that what is
	// finished moves on and is acknowledged.
	turn = 20 * time.Millisecond
	// Rows this large make a batch for process, however few they are.
	maxBatchBytes = 256 << 20
)

type bolt struct {
	inner   topology.Bolt
	plan    *topology.BoltPlan
	task    *topology.Task
	ref     string
	streams []topology.Stream // without those of failures and unmatched events
	about   value.Value       // context.task
	script  *js.Script
	// perRow, batches and ticks say that the script has processRow, process, and tick.
	perRow, batches, ticks bool
	// kept is nil unless inner writes.
	kept *keeper
	// taken numbers the tuples of a script bolt.
	taken atomic.Int64

	mu   sync.Mutex
	idle []*engine
}

// Wrap returns inner with the script of c applied to its rows. writes says that
// inner must not be run twice for one tuple. The script's top level is run here,
// so an error in it is Wrap's; inner is then still the caller's to close.
//
// The bolt is safe for concurrent use if inner is. Each concurrent Execute has
// its own copy of the script's variables.
func Wrap(inner topology.Bolt, c *topology.Component, writes bool, task *topology.Task) (topology.Bolt, error) {
	script, err := js.Compile(c.Bolt.Script.File, c.Bolt.Script.Line, c.Bolt.Script.Source)
	if err != nil {
		return nil, err
	}
	w := &bolt{inner: inner, plan: c.Bolt, task: task, ref: c.Ref, script: script, about: value.Object(
		value.Field("topology", value.String(task.Topology)), value.Field("component", value.String(task.Component)),
		value.Field("index", value.Int(int64(task.Index))), value.Field("parallelism", value.Int(int64(task.Parallelism))),
	)}
	for _, stream := range c.Streams {
		if stream.Name != topology.ErrorStream && (c.Bolt.Join == nil || stream.Name != topology.UnmatchedStream) {
			w.streams = append(w.streams, stream)
		}
	}
	if writes {
		w.kept = &keeper{clock: task.Clock, room: maxKeptBytes, byID: map[topology.ID]*kept{}}
	}
	first, err := newEngine(context.Background(), w)
	if err != nil {
		return nil, err
	}
	w.perRow, w.batches, w.ticks = first.processRow != nil, first.process != nil, first.tick != nil
	w.idle = []*engine{first}
	return w, nil
}

func (w *bolt) Close() error {
	if closer, ok := w.inner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (w *bolt) Execute(ctx context.Context, b *topology.Batch) error {
	s := &session{bolt: w, ctx: ctx, outer: b, host: b.Host()}
	s.size = cmp.Or(s.host.BatchSize, w.plan.BatchSize, topology.DefaultBatchSize)
	w.mu.Lock()
	if last := len(w.idle) - 1; last >= 0 {
		s.engine, w.idle[last], w.idle = w.idle[last], nil, w.idle[:last]
	}
	w.mu.Unlock()
	defer func() {
		if s.engine != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.idle = append(w.idle, s.engine)
		}
	}()
	switch {
	case w.ticks && b.Len() == 1 && b.Tuple(0).IsTick():
		for i := range b.All() {
			s.runTick(i)
		}
	case w.plan.Info.Scripted:
		s.runTuples()
	default:
		s.runInner()
	}
	return nil
}
