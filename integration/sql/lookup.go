package sql

import (
	"context"
	"errors"
	"time"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
	"github.com/galestream/gale/topology/value"
)

const (
	// A transaction takes no more lookups once it has run this long, or has found this much.
	lookupTurn, lookupBytes = 20 * time.Millisecond, 4 << 20
	// Stopping a query costs its connection, so a few rows too many are read instead.
	surplusRows = 1000
)

var errEnough = errors.New("no more rows are needed")

// Lookup runs a read-only query once for each list of arguments, in one transaction, and returns the first
// row of each run, or null. It may stop early, when the query is slow or a run fails, and the caller then asks
// again for the lists that have no row yet. It returns an error only if the first run fails.
func (db *DB) Lookup(ctx context.Context, q *query.Query, args [][]value.Value) (rows []value.Value, _ error) {
	c, err := db.begin(ctx, q, session.Reading)
	if err != nil {
		return nil, err
	}
	reusable := false
	defer func() { db.release(c, reusable && !q.Taints) }()
	start, bytes := time.Now(), 0
	for flight := 1; len(rows) < len(args); flight = min(2*flight, maxFlight) {
		var found []value.Value
		found, err = firstRows(ctx, c, q, args[len(rows):min(len(rows)+flight, len(args))])
		if err == nil || flight == 1 && errors.Is(err, errEnough) {
			rows = append(rows, found...)
		}
		for _, row := range found {
			bytes += row.Size()
		}
		if err != nil || !q.Groups || !c.Shares() || time.Since(start) > lookupTurn || bytes > lookupBytes {
			break
		}
	}
	reusable = rollBack(ctx, c, err)
	if len(rows) > 0 {
		return rows, nil
	}
	return nil, interrupted(ctx, err)
}

func firstRows(ctx context.Context, c connection, q *query.Query, args [][]value.Value) ([]value.Value, error) {
	rows, runs := make([]value.Value, len(args)), make([]session.Run, len(args))
	for i := range args {
		seen := 0
		runs[i] = session.Run{Args: args[i], Yield: func(row value.Value) error {
			if seen++; seen == 1 {
				rows[i] = row
			} else if seen > surplusRows {
				return errEnough
			}
			return ctx.Err()
		}}
	}
	_, err := c.Execute(ctx, q, runs)
	return rows, err
}
