package task

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/tracer"
)

// executor runs a task's turns, one at a time.
//
// An executor whose bolt does not return at the end of a drain is abandoned, and must then
// touch the task no more. The methods that return a bool named ok give false in that case.
type executor struct {
	*Task
	index  int
	watch  *operator.Watch
	tx     *keyed.Transaction // nil unless the task has state
	turn   backlog.Turn
	unpaid int             // how many of the turn's tuples the rate limit has yet to count
	due    []backlog.Entry // room for admit
	tuples []topology.Tuple
	ledger turn.Ledger
	rows   storedRows
	traced []tracedTry
	start  time.Time // of the try under way
	// conclude is what follows the Execute call under way.
	conclude func(*executor, operator.Outcome) (ok bool)
	// spent is how long the turn is expected to take, with those before it in its chain.
	spent time.Duration
	// heard is when the try under way began or last stored rows, in Unix milliseconds, or 0 without one.
	heard atomic.Int64

	// The task's mu guards these.
	executing, abandoned bool
	oldest               int64 // when the turn's oldest tuple left its source, or 0 between turns
}

// newExecutor is called with mu held.
func (t *Task) newExecutor() *executor {
	x := &executor{Task: t, index: len(t.executors)}
	x.watch = t.Operator.NewWatch(x.takeOver)
	if t.State != nil {
		x.tx = t.State.NewTransaction()
	}
	t.executors = append(t.executors, x)
	return x
}

// loop runs turns and ticks until the halt.
func (x *executor) loop() {
	for !x.run.Halted() {
		clear(x.turn.Entries)
		clear(x.tuples)
		wait := control.Wait{News: x.wake, Stop: x.run.Dispatch.Done()}
		if x.State != nil {
			timer, roomy := x.admit()
			if !roomy {
				x.run.Scheduler.Wait(wait)
				continue
			}
			tick, ok := x.tickIfDue()
			if !ok {
				return
			}
			wait.Until = control.Earlier(timer, tick)
		}
		taken, again := x.take()
		if !taken {
			wait.Until = control.Earlier(wait.Until, again)
			x.run.Scheduler.Wait(wait)
		} else if !x.work() {
			return
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.retire()
}

// takeOver carries on, on the calling goroutine, in place of one that is lost to a run of jq or JavaScript.
func (x *executor) takeOver(outcome operator.Outcome) {
	x.watch = x.Operator.NewWatch(x.takeOver)
	if outcome.Lost {
		x.reopen()
	}
	if x.conclude(x, outcome) {
		x.loop()
	}
}

// admit reports whether the task's state has room for a turn, and queues what has come due. It also
// returns when the next timer by the clock is due, or zero.
func (x *executor) admit() (next time.Time, roomy bool) {
	x.due, next, roomy = x.State.Admit(x.due[:0])
	if len(x.due) > 0 {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.backlog.Push(x.due)
		clear(x.due)
	}
	return next, roomy
}

// take fills the turn. If no tuple may run now, it returns when to look again, or zero.
func (x *executor) take() (taken bool, again time.Time) {
	now := x.run.Clock.Now()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.turn.Entries = nil
	if !x.run.Halted() && !x.chain.busy {
		if x.backlog.Answered() == 0 { // so that a bolt which emits too much finds its inbox full
			x.takeNews()
		} else {
			x.Wake() // for the news
		}
		again = x.backlog.Take(now, x.Operator.TurnSize(cmp.Or(x.turnLimit, x.maxBatch)), &x.turn)
	}
	x.begin()
	x.space.Broadcast()
	if x.executing && x.concurrency > 1 && x.backlog.Queued()+x.backlog.Held() > 0 {
		x.Wake() // another executor
	}
	return x.executing, again
}

// begin counts the turn's tuples as running. The caller holds mu.
func (x *executor) begin() {
	x.running, x.spent = x.running+len(x.turn.Entries), x.chain.lastTurn
	x.executing, x.oldest = len(x.turn.Entries) > 0, 0
	for i := range x.turn.Entries {
		if born := x.turn.Entries[i].Born; x.oldest == 0 || born < x.oldest {
			x.oldest = born
		}
	}
	if x.Operator.Limited() {
		x.unpaid = x.turn.Pay()
	}
	x.updateRoom()
}

// work runs the turn.
func (x *executor) work() (ok bool) {
	x.run.Scheduler.Moved()
	x.c.Busy.Add(1)
	x.Operator.AwaitRate(x.run.Dispatch, x.unpaid)
	x.run.Lease.Pass(x.run.Dispatch)
	if halted := x.run.Halted(); halted || !x.findStoredRows() {
		x.c.Busy.Add(-1)
		return x.giveBack(!halted)
	}
	x.start, x.conclude = time.Now(), (*executor).concludeTurn
	if x.State != nil && x.State.Ticks() {
		x.turns.RLock()
	}
	x.heard.Store(x.start.UnixMilli())
	return x.concludeTurn(x.execute(x.turn.Entries))
}

func (x *executor) concludeTurn(outcome operator.Outcome) (ok bool) {
	if x.State != nil && x.State.Ticks() {
		defer x.turns.RUnlock()
	}
	x.heard.Store(0)
	x.c.Busy.Add(-1)
	if outcome.Isolate && len(x.tuples) > 1 {
		return x.giveBack(true)
	}
	if x.watch.Refused() { // in a chain
		return x.giveBack(false)
	}
	return x.finish(outcome, time.Since(x.start))
}

// execute gives the bolt a copy of the entries' tuples, which it may still use after it was abandoned.
func (x *executor) execute(entries []backlog.Entry) operator.Outcome {
	plan := x.c.Bolt
	x.tuples = slices.Grow(x.tuples[:0], len(entries))[:len(entries)]
	x.traced = x.traced[:0]
	for i := range entries {
		x.tuples[i] = entries[i].Tuple
		if origin := &x.tuples[i].Origin; origin.Traced() {
			x.traced = append(x.traced, tracedTry{input: i, span: tracer.Begin(origin)})
		}
	}
	ledger := x.ledger.Reset(len(entries), turn.Host{Halt: x.run.HaltFlag(), SpillAt: storeRowsFrom, Sleep: x.run.Sleep, Inbox: x.inbox})
	if x.rows.whole { // the bolt has been run, and only its rows are left to send
		return operator.Outcome{}
	}
	call := operator.Invocation{Instance: x.instance.Load(), Watch: x.watch, Tuples: x.tuples, Ledger: ledger}
	switch {
	case x.tx != nil:
		ledger.State, call.Spill = x.tx.Begin(entries, x.tuples), x.tx.Spill
		x.tx.Guard(ledger)
	case x.c.Spools():
		call.Spill = x.storeRows
	}
	if plan.Script == nil && len(plan.Checks) == 0 && !x.c.Spools() {
		ledger.Unheard = x.router.Unheard
	}
	if plan.Script != nil && !x.tuples[0].IsTick() { // a tick is in no turn of the backlog
		ledger.GivesUp = x.givesUp
	}
	return x.Operator.Invoke(x.run.Work, call)
}

// givesUp reports whether the turn's tuple i would become a dead letter if it failed with err now.
func (x *executor) givesUp(i int, err error) bool {
	now := x.run.Clock.Now()
	x.mu.Lock()
	defer x.mu.Unlock()
	return !x.abandoned && x.backlog.GivesUp(now, &x.turn, i, err)
}

// giveBack returns the turn to the backlog as if it had not run. With alone, each of its
// tuples next runs in a batch of its own.
func (x *executor) giveBack(alone bool) (ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.abandoned {
		return false
	}
	x.executing = false
	x.running -= len(x.turn.Entries)
	x.backlog.Return(&x.turn, alone)
	return true
}
