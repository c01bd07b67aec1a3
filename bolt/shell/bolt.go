package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gammazero/deque"
	"go.uber.org/zap"

	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/topology/value"
)

// fatalDeaths is how many children may die with a tuple before it is held to be the cause.
const fatalDeaths = 3

// job is a tuple or a tick, from when the bolt takes it until it is finished.
type job struct {
	topology.Pending
	from   *topology.Port
	fields value.Value
	isTick bool
	// id is given when it is written, and rises within a session.
	id uint64
	// rows is what the child has emitted for it. They are dropped if the child dies first.
	rows []topology.Row
	size int
	// err says why it fails even if the child acknowledges it.
	err error
	// deaths counts the children that have died while they had it. After one it is a suspect, and is given alone.
	deaths int
}

// maxRowBytes is the most that a child may emit for one tuple.
const maxRowBytes = 48 << 20

func (j *job) emit(row topology.Row) {
	const overhead = 64
	switch j.size += row.Fields.Size() + overhead; {
	case j.err != nil:
	case row.Err != nil:
		j.err = row.Err
	case j.size > maxRowBytes:
		j.rows, j.err = nil, fmt.Errorf("it emitted more than %d MiB for one tuple", maxRowBytes>>20)
	default:
		j.rows = append(j.rows, row)
	}
}

func (j *job) succeed() {
	for _, row := range j.rows {
		j.Emit(row)
	}
	j.Finish(j.err)
}

// bolt keeps a child running for one task.
type bolt struct {
	topology.AsyncFunc
	config   Config
	task     *topology.Task
	plan     *topology.BoltPlan
	launcher *child.Launcher
	log      *zap.Logger

	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup
	room    chan struct{} // the window may have some

	// mu guards the rest, and the session's state too.
	mu      sync.Mutex
	changed sync.Cond         // there may be something to write
	queue   deque.Deque[*job] // not yet written
	window  window
	session *session // nil between two children
	outage  error    // why the program cannot run, until it is next tried
}

func start(config Config, task *topology.Task, launcher *child.Launcher) *bolt {
	b := &bolt{
		config: config, task: task, plan: task.Plan.Component(task.Component).Bolt, launcher: launcher,
		log: child.Sampled(task.Log), room: make(chan struct{}, 1),
	}
	b.AsyncFunc, b.changed.L = b.begin, &b.mu
	b.closing, b.close = context.WithCancel(context.Background())
	b.running.Go(b.supervise)
	return b
}

// Close ends the child. The tuples that it still has are parked, or come again from their source.
func (b *bolt) Close() error {
	b.close()
	b.running.Wait()
	return nil
}

// begin queues a tuple, once the child is not too far behind.
func (b *bolt) begin(ctx context.Context, t *topology.Tuple, p topology.Pending) bool {
	j := &job{Pending: p, from: t.Parent, fields: t.Fields, isTick: t.IsTick()}
	for !b.admit(j) {
		select {
		case <-b.room:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (b *bolt) admit(j *job) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case j.isTick && (b.config.Protocol != child.Multilang || b.outage != nil || b.queue.Len() > 0 && b.queue.Front().deaths > 0):
		j.Finish(nil)
	case b.outage != nil:
		j.Finish(b.outage)
	case j.isTick || b.queue.Len()+b.session.unread() < b.window.size():
		b.queue.PushBack(j)
		b.changed.Signal()
	default:
		return false
	}
	return true
}

func (b *bolt) offerRoom() {
	select {
	case b.room <- struct{}{}:
	default:
	}
}

// supervise runs one child after another until the bolt is closed.
func (b *bolt) supervise() {
	var backoff child.Backoff
	for {
		open, worked, err := b.runChild()
		if b.closing.Err() != nil {
			return
		}
		if worked {
			b.log.Warn("the program has ended, and is started again", zap.Error(err))
			b.blame(open, err)
			backoff = child.Backoff{}
			continue
		}
		b.log.Warn("the program cannot run", zap.Error(err))
		b.setOutage(open, topology.Unavailable(err))
		if !beat.Sleep(b.closing, backoff.Next()) {
			return
		}
		b.setOutage(nil, nil)
	}
}

// runChild returns the jobs that the child has left unfinished, in order, and why it ended. Unless it
// worked, it ended before it had read any of them, so none can be the cause.
func (b *bolt) runChild() (open []*job, worked bool, err error) {
	process, err := b.launcher.Start()
	if err != nil {
		return nil, false, err
	}
	return newSession(b, process).run()
}

// blame decides what becomes of the jobs that a child had when it died. They are given again, one at a time,
// so that the next death shows which of them is the cause.
func (b *bolt) blame(open []*job, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.offerRoom()
	for _, j := range slices.Backward(open) {
		switch j.deaths++; {
		case j.isTick:
			finishTick(j, cause)
		case j.deaths < fatalDeaths:
			j.rows, j.size, j.err = nil, 0, nil
			b.queue.PushFront(j)
		case len(open) == 1:
			j.Finish(&topology.Failure{Err: fmt.Errorf("the program ended %d times on this tuple: %w", j.deaths, cause), MayHaveActed: true})
		default: // the child holds tuples back, so there is no telling which is the cause
			j.Finish(&topology.Failure{Kind: topology.KindRetry, Err: cause, MayHaveActed: true})
		}
	}
}

// finishTick ends a tick whose child has died. Only the last one fails, since no other comes after it.
func finishTick(j *job, cause error) {
	if j.fields.Get("ended").Truthy() {
		j.err = errors.Join(j.err, cause)
	}
	j.succeed()
}

// setOutage fails every job with err, and those that are begun from now on. With nil, they are taken again.
func (b *bolt) setOutage(open []*job, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.offerRoom()
	b.outage = err
	for _, j := range slices.AppendSeq(open, b.queue.IterPopFront()) {
		if j.isTick {
			j.Finish(nil)
		} else {
			j.Finish(err)
		}
	}
}
