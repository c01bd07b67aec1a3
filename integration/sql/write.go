package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	// A transaction commits what it has after this long, so that slow statements
	// neither hold their locks nor add up to a timeout.
	transactionTurn = time.Second
	// maxFlight is the most runs that are sent before their answers are read.
	maxFlight = 128
	// commitGrace is how long a commit may outlast its context, since one that is
	// given up on may be repeated.
	commitGrace = time.Second
	// maxReturned limits the rows of one write, which are held until it is committed.
	maxReturned = 64 << 20
)

// Write is one run of a query that writes.
type Write struct {
	// ID is the tuple's, for its receipt.
	ID topology.ID
	// Args has a value for each of the query's names.
	Args []value.Value
	// Key, unless it is zero, keeps a write from overtaking an earlier one of that
	// key which will be tried again.
	Key uint64
	// Done is called once: with the rows after the commit, or with why it failed.
	Done func(rows []value.Value, err error)
}

// Write runs the writes in order, as a rule in one transaction. One that the
// database refuses fails alone, and none is committed twice. If receipts is not nil, each
// transaction also stores its receipt.
func (db *DB) Write(ctx context.Context, q *query.Query, writes []Write, receipts *Receipts) {
	writes = slices.Clone(writes)
	for size := len(writes); len(writes) > 0; {
		size = min(size, len(writes))
		if !q.Groups {
			size = 1
		}
		o := db.transact(ctx, q, writes[:size], receipts)
		for i, rows := range o.committed {
			writes[i].Done(rows, nil)
		}
		writes = writes[len(o.committed):]
		switch {
		case o.err == nil:
			size *= 2
		case o.general:
			for _, w := range writes {
				w.Done(nil, o.err)
			}
			return
		case o.suspects > 0:
			size = o.suspects
		default:
			writes = failFirst(writes, o.err)
		}
	}
}

// failFirst fails the first write and those that must stay behind it, and returns the rest.
func failFirst(writes []Write, err error) []Write {
	first, rest := writes[0], writes[1:]
	first.Done(nil, err)
	if first.Key == 0 || topology.Classify(err).Kind == topology.KindPermanent {
		return rest
	}
	return slices.DeleteFunc(rest, func(w Write) bool {
		if w.Key == first.Key {
			w.Done(nil, fmt.Errorf("an earlier tuple of its key failed: %w", err))
		}
		return w.Key == first.Key
	})
}

// outcome is what became of one transaction.
type outcome struct {
	// committed has the rows of the leading writes that are now durable.
	committed [][]value.Value
	// err belongs to the write after those, unless one of the next two says otherwise.
	err error
	// general says that err belongs to all that are left.
	general bool
	// suspects, if not zero, is how many writes to try by themselves: all was rolled
	// back, and a write is only blamed once those before it are settled.
	suspects int
}

// beginWrite is [DB.begin] for a query that writes. The caller ends it with releaseWriter.
func (db *DB) beginWrite(ctx context.Context, q *query.Query, a session.Access) (connection, error) {
	if err := db.writers.Acquire(ctx, 1); err != nil {
		return connection{}, interrupted(ctx, err)
	}
	c, err := db.begin(ctx, q, a)
	if err != nil {
		db.writers.Release(1)
	}
	return c, err
}

func (db *DB) releaseWriter(c connection, reusable bool) {
	db.release(c, reusable)
	db.writers.Release(1)
}

func (db *DB) transact(ctx context.Context, q *query.Query, writes []Write, receipts *Receipts) outcome {
	a := session.Writing
	if !q.Plain && len(q.Statements) == 1 && db.dialect != query.MySQL && receipts == nil { // in MySQL, half a CALL would stay
		a = session.Standalone
	}
	c, err := db.beginWrite(ctx, q, a)
	if err != nil {
		return outcome{err: err, general: true}
	}
	reusable := false
	defer func() { db.releaseWriter(c, reusable && !q.Taints) }()

	rows, failure := executeTurn(ctx, c, q, writes)
	if _, intact := errors.AsType[session.Undone](failure); failure != nil && !intact {
		reusable = rollBack(ctx, c, failure)
		if a == session.Standalone && errors.Is(failure, session.ErrLost) {
			return unanswered(failure)
		}
		return outcome{err: interrupted(ctx, failure), general: ctx.Err() != nil || isOutage(failure), suspects: len(rows)}
	}
	if receipts != nil && len(rows) > 0 {
		err = receipts.commit(ctx, c, writes, rows)
	} else {
		err = commit(ctx, c)
	}
	switch {
	case errors.Is(err, session.ErrLost) && receipts != nil: // the tuples wait until their receipt can be looked for
		return outcome{err: &topology.Failure{Kind: topology.KindUnavailable, Doubtful: true, MayHaveActed: true, Err: err}, general: true}
	case errors.Is(err, session.ErrLost):
		return unanswered(err)
	case err != nil: // such as a deferred constraint, which does not say whose it is
		reusable = rollBack(ctx, c, err)
		return outcome{err: err, general: isOutage(err), suspects: len(rows) / 2}
	}
	reusable = true
	return outcome{committed: rows, err: failure}
}

func isOutage(err error) bool {
	f := topology.Classify(err)
	return f.Kind == topology.KindUnavailable && !f.Doubtful
}

func unanswered(err error) outcome {
	return outcome{err: topology.Retry(fmt.Errorf("the commit got no answer, so it may have happened: %w", err)), general: true}
}

// executeTurn runs writes until one fails or the turn is over, and returns the rows
// of each that it completed.
func executeTurn(ctx context.Context, c connection, q *query.Query, writes []Write) ([][]value.Value, error) {
	var rows [][]value.Value
	start := time.Now()
	for flight := 1; len(rows) < len(writes) && (len(rows) == 0 || c.Shares() && time.Since(start) < transactionTurn); flight = min(2*flight, maxFlight) {
		next := writes[len(rows):min(len(rows)+flight, len(writes))]
		runs, returned := make([]session.Run, len(next)), make([][]value.Value, len(next))
		for i, w := range next {
			size := 0
			runs[i] = session.Run{Args: w.Args, Yield: func(row value.Value) error {
				if size += row.Size(); size > maxReturned {
					return fmt.Errorf("the statement returns more than %d MiB of rows, which is the most for one that writes; return fewer", maxReturned>>20)
				}
				returned[i] = append(returned[i], row)
				return nil
			}}
		}
		done, err := c.Execute(ctx, q, runs)
		rows = append(rows, returned[:done]...)
		if err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func commit(ctx context.Context, c connection) error {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(commitGrace, cancel) })()
	return c.End(patient, true)
}
