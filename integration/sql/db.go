package sql

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// An older connection is not used again, so that a change of address takes effect.
const maxAge = 30 * time.Minute

type connection struct {
	session.Session
	opened time.Time
	// last is the query that used it last.
	last *query.Query
}

// DB is a pool of connections to one database. It is safe for concurrent use.
type DB struct {
	dialect query.Dialect
	dial    func(context.Context) (session.Session, error)
	// written says that a query which writes has been prepared.
	written atomic.Bool
	// slots limits the connections in use, and writers those that write.
	slots, writers *semaphore.Weighted

	mu      sync.Mutex
	idle    []connection
	closed  bool
	closing sync.WaitGroup
}

func newDB(dialect query.Dialect, maxConnections int) *DB {
	writers := int64(math.MaxInt64)
	if dialect == query.SQLite {
		writers = 1 // its own wait for the lock is a poll, which starves some
	}
	return &DB{dialect: dialect, slots: semaphore.NewWeighted(cmp.Or(int64(maxConnections), math.MaxInt64)), writers: semaphore.NewWeighted(writers)}
}

// Prepare parses a query for this database, without connecting. With writes, it
// counts as writing whatever its text shows.
func (db *DB) Prepare(text string, writes bool) (*query.Query, error) {
	q, err := query.Parse(text, db.dialect)
	if err != nil {
		return nil, err
	}
	if q.Writes = q.Writes || writes; q.Writes {
		db.written.Store(true)
	}
	return q, nil
}

// Read runs a query that does not write, with a value for each of its names, and
// yields its rows as they arrive. The end of ctx, or an error from yield, which is
// returned, stops the query at the server.
func (db *DB) Read(ctx context.Context, q *query.Query, args []value.Value, yield func(row value.Value) error) error {
	c, err := db.begin(ctx, q, session.Reading)
	if err != nil {
		return err
	}
	reusable := false
	defer func() { db.release(c, reusable && !q.Taints) }()
	_, err = c.Execute(ctx, q, []session.Run{{Args: args, Yield: func(row value.Value) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return yield(row)
	}}})
	reusable = rollBack(ctx, c, err)
	return interrupted(ctx, err)
}

// rollBack ends a transaction after cause, which may be nil, and reports whether
// the connection is fit for another.
func rollBack(ctx context.Context, c connection, cause error) bool {
	if ctx.Err() != nil || cause != nil && topology.Classify(cause).Kind == topology.KindUnavailable {
		return false // closing it rolls back, and after a failover the next one finds the new server
	}
	ctx, cancel := context.WithTimeout(ctx, session.ReachTimeout)
	defer cancel()
	return c.End(ctx, false) == nil
}

// interrupted replaces whatever error the end of ctx caused in a driver.
func interrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return topology.Retry(fmt.Errorf("the query was stopped: %w", ctx.Err()))
	}
	return err
}

// begin returns a connection with a transaction begun, which the caller releases.
func (db *DB) begin(ctx context.Context, q *query.Query, a session.Access) (connection, error) {
	if !db.slots.TryAcquire(1) && db.slots.Acquire(ctx, 1) != nil {
		return connection{}, topology.Retry(fmt.Errorf("waiting for one of the max_connections: %w", ctx.Err()))
	}
	for {
		c, reused := db.takeIdle(q)
		err := db.reach(ctx, &c, q, a)
		if err == nil {
			return c, nil
		}
		if c.Session != nil {
			c.Close()
		}
		// The server may have closed an idle connection, and be there for a new one.
		if !reused || ctx.Err() != nil || topology.Classify(err).Kind != topology.KindUnavailable {
			db.slots.Release(1)
			return connection{}, err
		}
		db.dropIdle()
	}
}

func (db *DB) reach(ctx context.Context, c *connection, q *query.Query, a session.Access) error {
	ctx, cancel := context.WithTimeout(ctx, session.ReachTimeout)
	defer cancel()
	if c.Session == nil {
		s, err := db.dial(ctx)
		if err != nil {
			return topology.Unavailable(fmt.Errorf("connecting to %s: %w", db.dialect, err))
		}
		*c = connection{Session: s, opened: time.Now()}
	}
	c.last = q
	return c.Begin(ctx, q, a)
}

// takeIdle prefers a connection that the query used last, which MySQL need not reset for it.
func (db *DB) takeIdle(q *query.Query) (c connection, ok bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for len(db.idle) > 0 {
		at := len(db.idle) - 1
		for i := range db.idle {
			if db.idle[i].last == q {
				at = i
			}
		}
		c = db.idle[at]
		db.idle = slices.Delete(db.idle, at, at+1)
		if time.Since(c.opened) < maxAge {
			return c, true
		}
		db.closing.Go(c.Close)
	}
	return connection{}, false
}

func (db *DB) dropIdle() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, c := range db.idle {
		db.closing.Go(c.Close)
	}
	db.idle = nil
}

func (db *DB) release(c connection, reusable bool) {
	db.mu.Lock()
	if db.closed {
		db.mu.Unlock()
		c.Close()
		db.slots.Release(1)
		return
	}
	defer db.mu.Unlock()
	if reusable {
		db.idle = append(db.idle, c)
		db.slots.Release(1)
		return
	}
	// Stopping a query may take a server's answer, which the caller need not wait for.
	db.closing.Go(func() {
		c.Close()
		db.slots.Release(1)
	})
}

// Close implements [topology.Connection].
func (db *DB) Close() error {
	db.mu.Lock()
	db.closed = true
	db.mu.Unlock()
	db.dropIdle()
	db.closing.Wait()
	return nil
}
