package sql

import (
	"context"
	"errors"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// requestOf returns the key in the cache of a query with these values. They keep their spelling, since 1 and 1.0 may give different rows.
func requestOf(args []value.Value) string { return value.Array(args...).JSON() }

// errTooMany tells those who have waited for a query that its rows were not kept.
var errTooMany = errors.New("the rows are too many for the cache")

// cachedRows is [bolt.rows] through the cache. The tuple that runs the query gets its rows as they come.
func (b *bolt) cachedRows(ctx context.Context, t *topology.Tuple, args []value.Value, yield func(value.Value) error) error {
	cache, ran := b.task.Cache, false
	if cache == nil {
		return b.rows(ctx, t, args, yield)
	}
	answer, err := cache.LookupOne(ctx, b.task, requestOf(args), func() (topology.Answer, error) {
		const overhead = 32
		var rows []value.Value
		size := 0
		ran = true
		err := b.rows(ctx, t, args, func(row value.Value) error {
			if size += row.Size() + overhead; size <= cache.Largest() {
				rows = append(rows, row.Clone())
			}
			return yield(row)
		})
		if err == nil && size > cache.Largest() {
			err = errTooMany
		}
		return topology.Answer{Value: rows, Size: size}, err
	})
	switch {
	case ran && errors.Is(err, errTooMany):
		return nil
	case ran:
		return err
	case err != nil: // it was another tuple's, which may only have had enough rows
		return b.rows(ctx, t, args, yield)
	}
	for _, row := range answer.Value.([]value.Value) {
		if err := yield(row); err != nil {
			return err
		}
	}
	return nil
}

// cachedFirstRows is [bolt.firstRows] through the cache. After a failure it asks for the first tuple alone, so that only the right one fails.
func (b *bolt) cachedFirstRows(ctx context.Context, first *topology.Tuple, all [][]value.Value) ([]value.Value, error) {
	if b.task.Cache == nil {
		return b.firstRows(ctx, first, all)
	}
	if b.outside != nil {
		all = all[:1]
	}
	requests, argsOf := make([]string, len(all)), make(map[string][]value.Value, len(all))
	for i, args := range all {
		requests[i] = requestOf(args)
		argsOf[requests[i]] = args
	}
	answers, err := b.task.Cache.Lookup(ctx, b.task, requests, func(missing []string) (answers []topology.Answer, _ error) {
		wanted := make([][]value.Value, len(missing))
		for i, request := range missing {
			wanted[i] = argsOf[request]
		}
		for len(answers) < len(wanted) {
			rows, err := b.firstRows(ctx, first, wanted[len(answers):])
			if err != nil {
				return nil, err
			}
			for _, row := range rows {
				answers = append(answers, topology.Answer{Value: row.Clone(), Size: row.Size()})
			}
		}
		return answers, nil
	})
	if err != nil && len(all) > 1 {
		return b.cachedFirstRows(ctx, first, all[:1])
	}
	rows := make([]value.Value, len(answers))
	for i, answer := range answers {
		rows[i] = answer.Value.(value.Value)
	}
	return rows, err
}
