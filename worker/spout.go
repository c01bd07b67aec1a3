package worker

import (
	"errors"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/internal/runstate"
	"github.com/galestream/gale/topology"
)

// spoutTask is one task of a spout.
type spoutTask struct {
	c      *component
	index  int
	name   string // as a reporter of health
	source *source
	queue  *queue.Spout
	spout  topology.Spout
	out    *rootOutputs
	edges  []ack.Edge
	// listens says that it is opened only to fill its queue, and never run.
	listens bool
	// ended says that its input is over and processed, and reached that its source has answered.
	ended, reached atomic.Bool
}

func newSpoutTask(c *component, index int, number uint32) *spoutTask {
	return &spoutTask{
		c: c, index: index, name: "task " + strconv.Itoa(index),
		source: newSource(c.in, number, c.Spout.MaxPending, c.Spout.Info.Positional),
	}
}

func (t *spoutTask) open() (err error) {
	c, in := t.c, t.c.in
	log := in.store.Log(in.plan.Name, queue.LogName(c.Ref, t.index))
	if t.queue, err = queue.NewSpout(log, c.Spout.MaxPending); err != nil {
		return err
	}
	// Requests may stop coming, so the trouble passes by itself.
	t.queue.Appended = func(err error) { c.health.setFor("storing", err, 15*time.Second) }
	task := c.task(t.index)
	task.MaxPending, task.Queue, task.Report = c.Spout.MaxPending, t.queue, t
	task.Checkpoint = runstate.NewCheckpoint(in.store, in.plan.Name, c.Ref, t.index, in.epoch, in.round)
	switch {
	case t.listens:
		task.Standby = c.standby.Store
	case c.Spout.Info.Listens && in.homes != nil: // the listeners are apart; this task reads what they store
		t.spout = t.queue
		return nil
	}
	return safely(func() error {
		spout, err := c.spoutConfig.Open(in.life, task)
		if err == nil {
			t.spout = spout
		}
		return err
	})
}

func (t *spoutTask) close() error {
	err := closeIfCloser(t.spout)
	if t.queue != nil {
		err = errors.Join(err, t.queue.Close())
	}
	return t.c.blame(err)
}

// Healthy implements [topology.Reporter].
func (t *spoutTask) Healthy() {
	t.reached.Store(true)
	t.c.health.set(t.name, nil)
}

// Read implements [topology.Reporter].
func (t *spoutTask) Read(done, total int64) {
	t.c.bytesRead.Store(done)
	t.c.bytesTotal.Store(total)
}

// run reads the source until it ends or the topology drains, has it acknowledged,
// and closes it.
func (t *spoutTask) run() {
	var ended bool
	c, in := t.c, t.c.in
	t.out = newRootOutputs(c, t.index, false)
	progress := topology.Progress{Source: t.source.number}
	settled := t.source.serve(func() { ended = t.read() }, func(refs []uint64) bool {
		if !c.persist("acknowledging messages", func() error { return safely(func() error { return t.spout.Ack(in.life, refs) }) }) {
			return false
		}
		c.acked.Add(int64(len(refs)))
		if c.Spout.Info.Positional {
			progress.Floor = refs[len(refs)-1]
			in.announce(progress)
		}
		return true
	})
	// After the halt, a message may have been settled by parking it.
	if progress.Ended = ended && settled && t.source.awaitNoDebt(in.dispatch) && !in.halted.Load(); progress.Ended {
		t.ended.Store(true)
		in.announce(progress)
	}
	if err := t.close(); err != nil {
		in.fail(err)
	}
}

func (t *spoutTask) read() (ended bool) {
	in := t.c.in
	if in.paused { // it is opened all the same, so that an update is known to be able to start
		<-in.intake.Done()
	}
	if <-in.parkedSent.Done(); in.intake.Err() != nil {
		return false
	}
	buf := make([]topology.Message, batchTuples)
	for wait := newBackoff(); in.life.Err() == nil && !in.aborted.Load(); {
		room := t.source.awaitRoom(in.intake)
		in.permit.await(in.intake.Done())
		draining := room == 0
		if draining || room > len(buf) {
			room = len(buf)
		}
		var n int
		err := safely(func() (err error) {
			n, err = t.spout.Next(in.intake, buf[:room])
			return err
		})
		if n > 0 {
			t.Healthy()
			in.permit.await(in.intake.Done()) // Next may have waited past the lease
			t.emit(buf[:n])
			clear(buf[:n])
			wait = newBackoff()
		}
		switch {
		case errors.Is(err, io.EOF) && !isClassified(err):
			return true
		case n > 0 && err == nil:
		case in.intake.Err() != nil:
			if draining && n == 0 {
				return false
			}
		case err == nil:
			wait.sleep(in.intake.Done())
		case topology.Classify(err).Kind == topology.KindPermanent:
			in.fail(t.c.blame(err))
			return false
		default:
			t.c.health.set(t.name, in.secrets.scrub(err))
			wait.sleep(in.intake.Done())
		}
	}
	return false
}

// isClassified tells a lost connection, which often wraps io.EOF, from the end of input.
func isClassified(err error) bool {
	_, ok := errors.AsType[*topology.Failure](err)
	return ok
}

func (t *spoutTask) emit(messages []topology.Message) {
	t.edges = t.source.track(t.edges[:0], len(messages), func(i int) (uint64, int) {
		return messages[i].Ref, messages[i].Fields.Size()
	})
	t.out.emitAll(messages, t.edges)
}
