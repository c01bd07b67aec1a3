// Package task has a bolt's tasks. Each has a backlog of tuples, and executors that take turns
// at it. In a turn, an executor runs a batch through the bolt, stores the dead letters, routes
// what was emitted, and only then lets the later tuples of the batch's keys run.
//
// A bolt that never waits can also be run by the goroutine that sends to it; see chain.go.
package task

import (
	"cmp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/stored/spool"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/tracking"
)

// Options describe one task of a bolt.
type Options struct {
	Operator *operator.Operator
	Index    int
	Routes   *route.Table
	Tracker  *tracking.Tracker
	// Parking is where a drain stores the task's tuples.
	Parking resume.Parking
}

// Task is one task of a bolt.
//
// Lock order: emitting, then mu, of this task and then of those downstream.
// Nothing waits for another task while it holds mu.
type Task struct {
	Options
	// Relay starts the trees of the task's own.
	Relay *pump.Relay
	// State is set, before the task is opened, if the bolt has state or a tick.
	State *keyed.State

	c           *component.Component
	run         *control.Run
	peers       *route.Destination // all tasks of the bolt
	spool       *spool.Spool
	instance    atomic.Pointer[operator.Instance]
	services    *topology.Task // what the bolt was opened with
	onDone      func()         // set for a sink that a spout waits for, whose event is a tuple done
	concurrency int
	maxBatch    int
	maxCapacity int
	inbox       *turn.Inbox // nil unless the bolt may finish tuples after their turn

	wake  chan struct{} // there may be work for an executor, or for park
	idle  chan struct{} // closed when the last executor has retired
	spare atomic.Int64  // what Room returns
	// turns is shared by the turns that are running, and a tick has it alone.
	turns sync.RWMutex

	emitting sync.Mutex
	router   *route.Router

	mu         sync.Mutex
	space      sync.Cond // the backlog may no longer be full
	backlog    *backlog.Backlog
	executors  []*executor
	active     int                  // executors that have not retired
	running    int                  // tuples that they have
	capacity   int                  // tuples that the task can work off soon
	turnLimit  int                  // the most tuples for a turn, or zero for maxBatch
	down       bool                 // tuples wait for the bolt's destination
	stuck      bool                 // an Execute call was abandoned
	replaced   []*operator.Instance // by reopen
	chain      chain
	stragglers stragglers
	news       []turn.News // room for takeNews
}

// New returns a task that takes tuples, but runs none before it is opened and started.
func New(opts Options) *Task {
	c := opts.Operator.Component
	t := &Task{
		Options: opts, Relay: pump.NewRelay(c.FirstRelay + uint32(opts.Index)), c: c, run: c.Run, peers: opts.Routes.Bolt(c.Node),
		concurrency: c.Bolt.Concurrency, wake: make(chan struct{}, 1), idle: make(chan struct{}),
	}
	if c.Timed() || c.Bolt.State != nil && c.SingleKey() {
		t.concurrency = 1 // every turn may touch what any other does
	}
	policy := c.Bolt.Retry
	if c.Unplaced != "" {
		policy.MaxWait = 0
	}
	t.backlog, t.space.L = backlog.New(policy, t.concurrency > 1), &t.mu
	// A task that stalls must not sit on more than its part of the spouts' messages.
	t.maxCapacity = max(min(opts.Routes.Graph.MaxPending()/c.Parallelism, backlog.MaxQueued), 2*c.Bolt.Concurrency)
	t.capacity = min(max(route.FirstRoom, 2*c.Bolt.Concurrency), t.maxCapacity)
	t.spare.Store(int64(t.capacity))
	return t
}

// Open opens the task's bolt. rows is where large results are stored, if the bolt may have any.
func (t *Task) Open(rows *spool.Spool) error {
	c := t.c
	t.spool, t.router, t.maxBatch = rows, t.Routes.NewRouter(c, t.Index), t.Operator.MaxBatch()
	t.router.Chains = true
	if c.IsSink() {
		t.onDone = t.Routes.OnEvent(topology.Port{Component: c.Ref})
	}
	if c.Unplaced != "" {
		t.instance.Store(operator.Absent(c.Unplaced))
		return nil
	}
	services := c.NewTask(t.Index)
	services.Concurrency = t.concurrency
	if t.State != nil {
		services.Receipts = t.State.Receipts
	}
	if c.Bolt.Info.Async && !t.run.Limits.Lockstep { // a simulation's clock stands still only within a turn
		t.inbox = turn.NewInbox(t.Wake)
		services.Inbox, services.Hurry = t.inbox, t.run.Intake.Done()
	}
	for _, stream := range c.Streams {
		if !t.router.Stream(stream.Name).Subscribed() {
			services.Unread = append(services.Unread, stream.Name)
		}
	}
	instance, err := t.Operator.Open(services)
	if err != nil {
		return c.Blame(err)
	}
	t.instance.Store(instance)
	t.services = services
	t.maxBatch = t.Operator.MaxBatch()
	t.mu.Lock()
	t.backlog.Batch = t.maxBatch
	t.mu.Unlock()
	if c.Triggered() && c.Spools() {
		t.maxBatch = 1 // so that its rows can be stored
	}
	// While its script retries, a write's changes to the state are pending, and no tuple may pass it.
	if c.Bolt.State != nil && c.Bolt.Script != nil && t.Operator.Writes() && c.SingleKey() {
		t.backlog.OneLane, t.maxBatch = true, 1
	}
	return nil
}

// reopen gives the task a new instance of its bolt, after an Execute was given up. A bolt that does
// I/O may have held a lock or a connection then, for which its next Execute would wait. Any other
// bolt keeps its instance, and with it what it has in memory.
func (t *Task) reopen() {
	if info := &t.c.Bolt.Info; info.Concurrency == 0 || info.Scripted {
		return
	}
	t.c.PersistWithin(t.run.Dispatch, "opening the bolt again", func() error {
		instance, err := t.Operator.Open(t.services)
		if err == nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.replaced = append(t.replaced, t.instance.Swap(instance)) // other executors may still be using it
		}
		return err
	})
}

// Start starts the executors. At the halt they retire, and the task parks what it holds.
func (t *Task) Start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = t.concurrency
	t.run.Scheduler.AddActors(t.active)
	for range t.concurrency {
		go t.newExecutor().loop() // park waits for it, through idle
	}
	if t.c.Chainable() {
		t.chain.executor = t.newExecutor()
		t.chain.executor.watch.OnRunaway = nil
	}
	t.run.Go(t.park)
}

// retire counts an executor out. The caller holds mu.
func (t *Task) retire() {
	t.active--
	if t.active == 0 {
		close(t.idle)
	}
}

// Idle returns a channel that is closed, after the halt, when no tuple is running any more.
func (t *Task) Idle() <-chan struct{} { return t.idle }

// Halt lets the senders go on that wait for room. Call it once the run has halted.
func (t *Task) Halt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.space.Broadcast()
}

// Close closes the bolt.
func (t *Task) Close() error {
	if t.inbox != nil {
		t.inbox.SetUnlimited(true)
	}
	for _, instance := range t.replaced {
		instance.Discard()
	}
	if t.stuck {
		return nil // closing could wait for the call that never returned
	}
	return t.c.Blame(t.instance.Load().Close())
}

// StateReader is [operator.Instance.StateReader] for the task's bolt, once that is open.
func (t *Task) StateReader() topology.StateReader { return t.instance.Load().StateReader() }

// Room implements [route.Target].
func (t *Task) Room() int {
	if t.run.Limits.Lockstep {
		return backlog.MaxQueued
	}
	return int(t.spare.Load())
}

// Put implements [route.Target].
func (t *Task) Put(entries []backlog.Entry) {
	t.mu.Lock()
	for t.backlog.Full() && !t.run.Halted() && !t.run.Limits.Lockstep {
		t.space.Wait()
	}
	t.backlog.Push(entries)
	t.updateRoom()
	t.mu.Unlock()
	t.Wake()
}

// Wake tells the task that it may have work.
func (t *Task) Wake() { control.Poke(t.wake) }

// updateRoom is called with mu held.
func (t *Task) updateRoom() {
	working := t.backlog.Queued() + t.underWay()
	room := t.capacity - working - t.backlog.Held()
	if working == 0 {
		room = max(room, 1) // tuples that wait hold back no others
	}
	if t.spare.Swap(int64(room)) < int64(room) && t.peers.Shuffled {
		t.peers.Vacancy.Notify()
	}
}

// updateCapacity sets the task's capacity from a turn: a tenth of a second's work, or four such
// turns if that is more, so that batches with a fixed cost can grow. The caller holds mu.
func (t *Task) updateCapacity(tuples int, took time.Duration) {
	turns := max(4, min(int(100*time.Millisecond/max(took, 1)), t.maxCapacity))
	t.capacity = min(t.concurrency*max(tuples, 1)*turns, t.maxCapacity)
}

// updateTurnLimit keeps an executor of a slow bolt from taking tuples that it will hand back, while
// the other executors have none. The caller holds mu.
func (t *Task) updateTurnLimit(reached, taken int) {
	switch {
	case t.concurrency > 1 && reached < taken:
		t.turnLimit = max(reached, 1)
	case t.turnLimit > 0:
		t.turnLimit = min(max(t.turnLimit, 2*reached), t.maxBatch)
	}
}

// updateOutage is called with mu held.
func (t *Task) updateOutage() {
	if outage := t.backlog.Outage(); outage != nil || t.down {
		t.down = outage != nil
		t.c.Outages.Set(observe.TaskReporter+strconv.Itoa(t.Index), t.c.Secrets.Scrub(outage))
	}
}

// underWay counts the tuples that are in a turn, or between their two. The caller holds mu.
func (t *Task) underWay() int { return t.running + t.backlog.Pending() + t.backlog.Answered() }

// Running reports whether any tuple is under way.
func (t *Task) Running() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.underWay() > 0
}

// AddTo adds the task's part to its bolt's status.
func (t *Task) AddTo(s *observe.ComponentStatus) {
	now := t.run.Clock.Now().UnixMilli()
	t.mu.Lock()
	defer t.mu.Unlock()
	s.Queued, s.Held, s.Running = s.Queued+t.backlog.Queued(), s.Held+t.backlog.Held(), s.Running+t.underWay()
	s.Tasks, s.Executors, s.RateLimit = s.Tasks+1, s.Executors+t.concurrency, t.c.Bolt.RateLimit
	s.Retrying, s.Stragglers = s.Retrying+t.backlog.Retrying(), s.Stragglers+t.stragglers.count
	oldest := min(t.backlog.Oldest(), now)
	for _, x := range t.executors {
		oldest = min(oldest, cmp.Or(x.oldest, now))
		if heard := x.heard.Load(); heard != 0 {
			s.SilentSeconds = max(s.SilentSeconds, time.Since(time.UnixMilli(heard)).Seconds())
		}
	}
	s.OldestSeconds = max(s.OldestSeconds, float64(now-oldest)/1000)
}
