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
	c        *component
	index    int
	bolt     topology.Bolt
	follower topology.Follower // the bolt, if it is one
	relay    *relay
	release  func() // set for a sink that a spout waits for, whose event is a tuple done
	maxBatch int
	maxShare int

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
	progress  map[uint32]topology.Progress
}

func newBoltTask(c *component, index int) *boltTask {
	policy := c.Bolt.Retry
	if c.unplaced() != "" {
		policy.MaxWait = 0
	}
	t := &boltTask{
		c: c, index: index, maxBatch: cmp.Or(c.Bolt.Info.MaxBatch, batchTuples),
		wake: make(chan struct{}, 1), idle: make(chan struct{}),
		backlog: backlog.New(policy, c.Bolt.Concurrency > 1),
	}
	t.space.L = &t.mu
	// A task that stalls must not sit on more than its part of the spouts' messages.
	pending := 0
	for _, spout := range c.in.plan.Components {
		if spout.Spout != nil {
			pending += spout.Spout.MaxPending * spout.Parallelism
		}
	}
	t.maxShare = max(min(pending/c.Parallelism, backlog.MaxQueued), 2*c.Bolt.Concurrency)
	t.share = min(max(firstShare, 2*c.Bolt.Concurrency), t.maxShare)
	t.spare.Store(int64(t.share))
	return t
}

func (t *boltTask) open() (err error) {
	task := t.c.task(t.index)
	task.Concurrency = t.c.Bolt.Concurrency
	if t.out = newOutputs(t.c, t.index); len(t.c.Streams) == 1 {
		t.release = t.c.in.releaser(topology.Port{Component: t.c.Ref})
	}
	if why := t.c.unplaced(); why != "" {
		t.bolt = absentBolt{topology.Unavailable(errors.New(why))}
		return nil
	}
	if t.bolt, err = t.c.openBolt(task); err != nil {
		return err
	}
	t.follower, _ = t.bolt.(topology.Follower)
	t.maxBatch = cmp.Or(int(t.c.maxBatch.Load()), t.maxBatch)
	if t.c.limiter != nil {
		t.maxBatch = min(t.maxBatch, t.c.limiter.Burst())
	}
	if len(t.c.triggers) > 0 {
		t.maxBatch = 1 // so that its rows can be stored
	}
	return nil
}

// absentBolt stands in for a bolt that no worker can run, as a destination that is down.
type absentBolt struct{ err error }

func (b absentBolt) Execute(context.Context, *topology.Batch) error { return b.err }

func (t *boltTask) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = t.c.Bolt.Concurrency
	for index := range t.active {
		x := &executor{task: t, index: index}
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
	t.tellProgress()
	return closeIfCloser(t.bolt)
}

func (t *boltTask) local() bool { return true }
func (t *boltTask) room() int   { return int(t.spare.Load()) }

func (t *boltTask) put(entries []backlog.Entry) {
	t.mu.Lock()
	for t.backlog.Full() && !t.c.in.halted.Load() {
		t.space.Wait()
	}
	t.backlog.Push(entries)
	t.updateRoom()
	t.mu.Unlock()
	t.nudge()
}

func (t *boltTask) nudge() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// updateRoom is called with mu held.
func (t *boltTask) updateRoom() {
	working := t.backlog.Queued() + t.running
	room := t.share - working - t.backlog.Held()
	if working == 0 {
		room = max(room, 1) // tuples that wait hold back no others
	}
	if t.spare.Swap(int64(room)) < int64(room) && t.c.Parallelism > 1 {
		t.c.vacancy.Notify()
	}
}

// pace sets the task's share from a turn: a tenth of a second's work, or four
// such turns if that is more, so that batches with a fixed cost can grow.
func (t *boltTask) pace(tuples int, took time.Duration) {
	turns := max(4, min(int(100*time.Millisecond/max(took, 1)), t.maxShare))
	t.share = min(t.c.Bolt.Concurrency*max(tuples, 1)*turns, t.maxShare)
}

// updateHealth is called with mu held.
func (t *boltTask) updateHealth() {
	if outage := t.backlog.Outage(); outage != nil || t.down {
		t.down = outage != nil
		t.c.health.set("task "+strconv.Itoa(t.index), t.c.in.secrets.scrub(outage))
	}
}

func (t *boltTask) follow(p topology.Progress) {
	t.mu.Lock()
	if t.progress == nil {
		t.progress = map[uint32]topology.Progress{}
	}
	t.progress[p.Source] = p
	t.mu.Unlock()
	t.nudge()
}

// tellProgress gives the bolt what follow has gathered. Holding emitting keeps
// two executors from giving it in the wrong order.
func (t *boltTask) tellProgress() {
	if t.follower == nil {
		return
	}
	t.emitting.Lock()
	defer t.emitting.Unlock()
	t.mu.Lock()
	progress := t.progress
	t.progress = nil
	t.mu.Unlock()
	for _, p := range progress {
		if err := safely(func() error { t.follower.Follow(p); return nil }); err != nil {
			t.c.in.fail(t.c.blame(err))
		}
	}
}
