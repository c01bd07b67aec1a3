package task

import (
	"cmp"
	"slices"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/operator"
	"github.com/galestream/gale/worker/internal/route"
)

// finish acts on a turn's results: dead letters are stored, then emits are sent and shares
// returned, and only then may the keys' next tuples run.
func (x *executor) finish(outcome operator.Outcome, took time.Duration) (ok bool) {
	done, reached, usable := x.collectResults(x.turn.Entries, outcome)
	if !usable {
		return x.giveBack(true)
	}
	answers := x.turn.Entries[0].Answer() != nil
	if answers {
		x.timeAnswers(done.Results)
	} else {
		x.c.Latency.Add(reached, took)
	}
	if x.c.Spools() {
		done.Emissions = x.settleStoredRows(&done.Results[0], done.Emissions)
	}
	for i := range x.traced {
		x.traced[i].result = done.Results[x.traced[i].input]
	}
	if !x.scheduleRetries(done.Results, outcome.TimedOut) {
		return false
	}
	x.recordTries(&done)
	for i, r := range done.Results {
		if r.Err != nil {
			done.Letters = append(done.Letters, x.c.Fail(done.Entries[i].Tuple, x.Index, r.Err))
		}
	}
	switch {
	case !x.withdrawLetters(&done), !x.c.RecordFailures(done.Letters):
	case x.tx != nil:
		x.applyToState(&done)
		x.count(&done)
	default:
		x.route(&done)
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.backlog.Release(&x.turn, done.Results)
	x.running -= len(done.Results)
	if !answers {
		x.updateCapacity(reached+len(x.ledger.Pending), took)
	}
	x.updateTurnLimit(reached, len(done.Results))
	x.chain.lastTurn, x.chain.interpreted = took, x.watch.Interpreted()
	return true
}

// withdrawLetters deletes the dead letters of the tuples and rows that a crash has repeated, and that
// have succeeded this time. It returns false if the run's life ended first.
func (x *executor) withdrawLetters(done *keyed.TurnResult) bool {
	recent := x.c.RecentLetters
	if recent == nil {
		return true
	}
	mended, emissions := map[topology.ID]bool{}, done.Emissions
	for i, r := range done.Results {
		id, number := done.Entries[i].ID, done.Numbering
		succeeded := r.Reached && r.Err == nil && (x.tx == nil || !x.tx.IsRepeat(i))
		if succeeded && recent.Has(id) {
			mended[id] = true
		}
		for ; len(emissions) > 0 && emissions[0].Input == i; emissions = emissions[1:] {
			if row := route.RowID(id, number.Of(&emissions[0])); succeeded && emissions[0].Err == nil && recent.Has(row) {
				mended[row] = true
			}
		}
	}
	return len(mended) == 0 || x.c.Persist("deleting the dead letters of tuples that have succeeded", func() error { return recent.Withdraw(x.run.Life, mended) })
}

// collectResults returns what became of the batch's tuples, and how many the bolt reached. If the
// results are not usable, the tuples must all be run again, one at a time.
func (x *executor) collectResults(entries []backlog.Entry, outcome operator.Outcome) (done keyed.TurnResult, reached int, usable bool) {
	done = keyed.TurnResult{Entries: entries, Tuples: x.tuples, Numbering: x.Operator.NewNumbering()}
	done.Results, done.Emissions = x.ledger.Finish(outcome.Err)
	if x.tx != nil {
		done.Emissions = x.tx.WithSpilled(done.Emissions)
	}
	byInput := func(a, b turn.Emission) int { return cmp.Compare(a.Input, b.Input) }
	for i := range done.Emissions {
		if i > 0 && done.Emissions[i].Input < done.Emissions[i-1].Input {
			slices.SortStableFunc(done.Emissions, byInput)
			break
		}
	}
	reached = x.checkResults(outcome, done.Results, done.Emissions)
	return done, reached, x.tx == nil || x.tx.Review(done.Results)
}

// checkResults fails the tuples whose emits are not allowed, and excuses those that a drain cut
// short. It returns how many the bolt reached.
func (x *executor) checkResults(outcome operator.Outcome, results []turn.Result, emissions []turn.Emission) (reached int) {
	for i := range emissions {
		if r := &results[emissions[i].Input]; r.Err == nil {
			if err := x.router.CheckEmission(&emissions[i]); err != nil {
				r.Reached, r.Err = true, err
			}
		}
	}
	for first, members := range x.ledger.Bundles {
		for _, i := range members[1:] {
			results[i] = turn.Result{Reached: results[first].Reached, Err: results[first].Err, Bundled: true, Acted: results[i].Acted}
		}
	}
	cancelled := !x.run.Work.Going()
	for i := range results {
		r := &results[i]
		if r.Reached && (r.Err != nil || outcome.Stopped != nil) {
			r.Err = outcome.Explain(r.Err, x.c.Bolt.Timeout)
			// A message with a name of its own may be mended and sent again, and its replay must then be known as a repeat.
			if cancelled || topology.Classify(r.Err).MayHaveActed || r.Acted || x.c.Bolt.ExactlyOnce && x.tuples[i].Origin.Named {
				x.tuples[i].MayHaveActed = true
			}
			if cancelled {
				*r = turn.Result{}
			}
		}
		if r.Reached {
			reached++
		}
	}
	return reached
}

// scheduleRetries gives the backlog the turn's results. It keeps the tuples that will run again, and
// marks their results as not reached.
func (x *executor) scheduleRetries(results []turn.Result, timedOut bool) (ok bool) {
	now := x.run.Clock.Now()
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.abandoned {
		return false
	}
	x.executing = false
	if timedOut { // the batch may have been too large for its time
		x.turn.Isolate()
	}
	var latest error
	for i := range results {
		if r := &results[i]; r.Err != nil || !r.Reached {
			e, tried := &x.turn.Entries[i], &x.tuples[i]
			e.MayHaveActed, e.Past, latest = tried.MayHaveActed, tried.Past, cmp.Or(r.Err, latest)
		}
	}
	x.backlog.Begin(&x.turn, x.ledger.Pending)
	if retried := x.backlog.Settle(now, &x.turn, results); retried > 0 {
		x.c.NoteRetries(retried, latest)
	}
	x.updateOutage()
	return true
}

// applyToState is route for a task that has state, which sends the emits once they are stored.
func (x *executor) applyToState(done *keyed.TurnResult) {
	x.emitting.Lock()
	x.tx.Stage(done, x.router)
	x.emitting.Unlock()
	x.tx.Commit(done)
}

// route sends what the turn's tuples emitted, and ends those that are over.
func (x *executor) route(done *keyed.TurnResult) {
	emissions, letters, bundles := done.Emissions, done.Letters, x.ledger.Bundles
	x.emitting.Lock()
	defer x.emitting.Unlock()
	x.router.Spent = x.spent
	for i := range done.Results {
		r, parent, number := &done.Results[i], &done.Entries[i], done.Numbering
		succeeded := r.Reached && r.Err == nil
		if succeeded && len(bundles) > 0 && bundles[i] != nil {
			parent, number.ByContent = x.bundle(bundles[i]), true
		}
		for ; len(emissions) > 0 && emissions[0].Input == i; emissions = emissions[1:] {
			if e := &emissions[0]; succeeded {
				x.router.Pass(parent, e, number.Of(e))
			}
		}
		switch {
		case succeeded && !r.Bundled:
			x.router.Done(parent)
		case r.Reached && !succeeded:
			x.router.Failed(parent, &letters[0])
			letters = letters[1:]
		}
	}
	x.count(done)
	x.router.Flush()
}

// count takes note of the turn's tuples that have succeeded.
func (x *executor) count(done *keyed.TurnResult) {
	var acked, dropped int64
	watched := x.c.Delivered.Watched()
	for i := range done.Results {
		r := &done.Results[i]
		if !r.Reached || r.Err != nil || keyed.CameDue(&done.Entries[i]) || isOwnRow(&done.Entries[i]) {
			continue
		}
		acked++
		if r.Dropped {
			dropped++
		}
		if watched {
			x.c.Delivered.Show(&topology.Port{Component: x.c.Ref}, done.Entries[i].Fields)
		}
	}
	x.c.Acked.Add(acked)
	x.c.Dropped.Add(dropped)
	if acked > 0 && x.onDone != nil {
		x.onDone()
	}
}

// bundle returns one parent that stands for several tuples of the turn. Its tree returns
// their shares when it is complete.
func (x *executor) bundle(members []int) *backlog.Entry {
	parent, shares := x.turn.Entries[members[0]], x.Routes.NewAcks()
	for _, i := range members {
		e := &x.turn.Entries[i]
		shares.Add(e.Share)
		parent.ID, parent.Born = parent.ID.Child(e.ID, 0), min(parent.Born, e.Born)
		if e.Key != parent.Key {
			parent.Key = 0
		}
	}
	parent.Share = x.Relay.Begin(shares.Flush)
	return &parent
}
