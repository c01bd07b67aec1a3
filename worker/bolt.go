package worker

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/topology"
)

// firstShare is what a shuffle gives a task whose speed is not yet known.
const firstShare = 16

// boltTask is one task of a bolt: a backlog, and executors that take turns at it.
//
// Lock order: emitting, then mu, of this task and then of those downstream.
// Nothing waits for another task while it holds mu.
type boltTask struct {
	c           *component
	index       int
	bolt        topology.Bolt
	keeper      *keeper // nil unless the bolt has state or a tick
	relay       *relay
	release     func() // set for a sink that a spout waits for, whose event is a tuple done
	concurrency int
	maxBatch    int
	maxShare    int

	wake  chan struct{} // there may be work for an executor, or for park
	idle  chan struct{} // closed when the last executor has retired
	spare atomic.Int64  // what room returns

	emitting sync.Mutex
	out      *outputs

	mu        sync.Mutex
	space     sync.Cond // the backlog may no longer be full
	backlog   *backlog.Backlog
	executors []*executor
	active    int // executors that have not retired
	running   int // tuples that they have
	share     int // tuples that the task can work off soon
	down      bool
	stuck     bool // an Execute call was abandoned
}

func newBoltTask(c *component, index int) *boltTask {
	policy := c.Bolt.Retry
	if c.unplaced() != "" {
		policy.MaxWait = 0
	}
	concurrency := c.Bolt.Concurrency
	if c.timed() || c.Bolt.State != nil && newKeyer(c).single() {
		concurrency = 1 // every turn may touch what any other does
	}
	t := &boltTask{
		concurrency: concurrency, c: c, index: index, maxBatch: cmp.Or(c.Bolt.Info.MaxBatch, batchTuples),
		wake: make(chan struct{}, 1), idle: make(chan struct{}),
		backlog: backlog.New(policy, concurrency > 1),
	}
	t.space.L = &t.mu
	// A task that stalls must not sit on more than its part of the spouts' messages.
	pending := 0
	for _, spout := range c.in.plan.Components {
		if spout.Spout != nil {
			pending += max(spout.Spout.MaxPending, spout.Spout.QuickPending) * spout.Parallelism
		}
	}
	t.maxShare = max(min(pending/c.Parallelism, backlog.MaxQueued), 2*c.Bolt.Concurrency)
	t.share = min(max(firstShare, 2*c.Bolt.Concurrency), t.maxShare)
	t.spare.Store(int64(t.share))
	return t
}

func (t *boltTask) open() (err error) {
	task := t.c.task(t.index)
	t.out = newOutputs(t.c, t.index)
	task.Concurrency = t.concurrency
	for _, s := range t.out.streams {
		if len(s.routes) == 0 {
			task.Unread = append(task.Unread, s.Name)
		}
	}
	if t.c.isSink() {
		t.release = t.c.in.releaser(topology.Port{Component: t.c.Ref})
	}
	if why := t.c.unplaced(); why != "" {
		t.bolt = absentBolt{topology.Unavailable(errors.New(why))}
		return nil
	}
	if t.bolt, err = t.c.openBolt(task); err != nil {
		return err
	}
	t.maxBatch = cmp.Or(int(t.c.maxBatch.Load()), t.maxBatch)
	if t.c.limiter != nil {
		t.maxBatch = min(t.maxBatch, t.c.limiter.Burst())
	}
	if len(t.c.triggers) > 0 && t.c.mayStore() {
		t.maxBatch = 1 // so that its rows can be stored
	}
	// While its script retries, a write's changes to the state are pending, and no tuple may pass it.
	if c := t.c; c.Bolt.State != nil && c.Bolt.Script != nil && c.writes() && newKeyer(c).single() {
		t.backlog.OneLane, t.maxBatch = true, 1
	}
	return nil
}

// absentBolt stands in for a bolt that no worker can run, as a destination that is down.
type absentBolt struct{ err error }

func (b absentBolt) Execute(context.Context, *topology.Batch) error { return b.err }

func (t *boltTask) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = t.concurrency
	t.c.in.pacer.add(t.active)
	for index := range t.active {
		x := &executor{task: t, index: index}
		if t.keeper != nil {
			x.keeping = newKeeping(t.keeper)
		}
		t.executors = append(t.executors, x)
		go x.run() // park waits for it, through idle
	}
	t.c.in.owned.Go(t.park)
}

// retire counts an executor out. The caller holds mu.
func (t *boltTask) retire() {
	if t.active--; t.active == 0 {
		close(t.idle)
	}
}

func (t *boltTask) close() error {
	if t.stuck {
		return nil // Close could wait for the call that never returned
	}
	return closeIfCloser(t.bolt)
}

func (t *boltTask) local() bool { return true }

func (t *boltTask) room() int {
	if t.c.in.pacer != nil {
		return backlog.MaxQueued
	}
	return int(t.spare.Load())
}

func (t *boltTask) put(entries []backlog.Entry) {
	t.mu.Lock()
	for t.backlog.Full() && !t.c.in.halted.Load() && t.c.in.pacer == nil {
		t.space.Wait()
	}
	t.backlog.Push(entries)
	t.updateRoom()
	t.mu.Unlock()
	t.nudge()
}

func (t *boltTask) nudge() { poke(t.wake) }

// updateRoom is called with mu held.
func (t *boltTask) updateRoom() {
	working := t.backlog.Queued() + t.running
	room := t.share - working - t.backlog.Held()
	if working == 0 {
		room = max(room, 1) // tuples that wait hold back no others
	}
	if t.spare.Swap(int64(room)) < int64(room) && t.c.tasks.shuffled {
		t.c.tasks.vacancy.Notify()
	}
}

// pace sets the task's share from a turn: a tenth of a second's work, or four
// such turns if that is more, so that batches with a fixed cost can grow.
func (t *boltTask) pace(tuples int, took time.Duration) {
	turns := max(4, min(int(100*time.Millisecond/max(took, 1)), t.maxShare))
	t.share = min(t.concurrency*max(tuples, 1)*turns, t.maxShare)
}

// updateHealth is called with mu held.
func (t *boltTask) updateHealth() {
	if outage := t.backlog.Outage(); outage != nil || t.down {
		t.down = outage != nil
		t.c.health.set(taskReporter+strconv.Itoa(t.index), t.c.in.secrets.scrub(outage))
	}
}
