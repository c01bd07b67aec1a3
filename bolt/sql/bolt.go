package sql

import (
	"context"
	"fmt"
	"time"

	database "github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

type bolt struct {
	config Config
	task   *topology.Task
	db     *database.DB
	query  *query.Query
	// receipts is nil without exactly_once.
	receipts *database.Receipts
	// outside takes the place of db in a rehearsal.
	outside topology.Outside
}

// MaxBatch spreads the tuples over the executors, unless they can share a transaction.
func (b *bolt) MaxBatch() int {
	if b.query.Groups && (b.query.Writes || b.config.Into != "") {
		return maxShared
	}
	return 1
}

func (b *bolt) Execute(ctx context.Context, batch *topology.Batch) error {
	if b.query.Writes {
		return b.write(ctx, batch)
	}
	if b.config.Into != "" {
		b.lookUp(ctx, batch)
		return nil
	}
	for i, t := range batch.All() {
		if err := b.read(ctx, t, func(row value.Value) { batch.Emit(i, topology.DefaultStream, row) }); err != nil {
			batch.Fail(i, err)
		}
		break // only the first tuple's rows can be spilled
	}
	return nil
}

func (b *bolt) args(ctx context.Context, t *topology.Tuple) ([]value.Value, error) {
	args := make([]value.Value, len(b.query.Names))
	for i, name := range b.query.Names {
		var err error
		if arg, given := b.config.Args[name]; given {
			if args[i], err = arg.Eval(ctx, t.Scope()); err != nil {
				err = fmt.Errorf("args.%s: %w", name, err)
				if ctx.Err() != nil {
					err = topology.Retry(err)
				}
				return nil, err
			}
		} else if args[i], given = t.Fields.Lookup(name); !given {
			return nil, fmt.Errorf("the query has :%s, but the tuple has no field %[1]q; give its value in args", name)
		}
	}
	return args, nil
}

func (b *bolt) read(ctx context.Context, t *topology.Tuple, emit func(value.Value)) error {
	args, err := b.args(ctx, t)
	switch {
	case err != nil:
		return err
	case len(b.config.GroupBy) > 0:
		g := newGrouper(b.config.GroupBy, emit)
		if err := b.cachedRows(ctx, t, args, g.add); err != nil {
			return err
		}
		g.flush()
		return nil
	}
	return b.cachedRows(ctx, t, args, func(row value.Value) error {
		emit(row)
		return nil
	})
}

// rows yields the rows of a read.
func (b *bolt) rows(ctx context.Context, t *topology.Tuple, args []value.Value, yield func(value.Value) error) error {
	if b.outside == nil {
		return b.db.Read(ctx, b.query, args, yield)
	}
	rows, err := b.rehearse(ctx, t, args)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = yield(rows[i])
	}
	return err
}

// lookUp serves as many tuples as one transaction does, and leaves the rest for a later batch.
func (b *bolt) lookUp(ctx context.Context, batch *topology.Batch) {
	var rows []value.Value
	from := 0 // the tuple of the first row
	for i, t := range batch.All() {
		if i >= from+len(rows) {
			var err error
			if rows, err = b.lookUpFrom(ctx, batch, i); err != nil {
				batch.Fail(i, err)
				return
			}
			from = i
		}
		batch.Emit(i, topology.DefaultStream, t.Fields.With(b.config.Into, rows[i-from]))
		if i == from+len(rows)-1 {
			return
		}
	}
}

// lookUpFrom returns the first rows of one or more of the tuples from one on.
func (b *bolt) lookUpFrom(ctx context.Context, batch *topology.Batch, from int) ([]value.Value, error) {
	var all [][]value.Value
	for i := from; i < batch.Len(); i++ {
		args, err := b.args(ctx, batch.Tuple(i))
		if err != nil && i == from {
			return nil, err
		} else if err != nil {
			break
		}
		all = append(all, args)
	}
	return b.cachedFirstRows(ctx, batch.Tuple(from), all)
}

// firstRows is [database.DB.Lookup]. A rehearsal takes only the first tuple.
func (b *bolt) firstRows(ctx context.Context, first *topology.Tuple, all [][]value.Value) ([]value.Value, error) {
	if b.outside == nil {
		return b.db.Lookup(ctx, b.query, all)
	}
	rows, err := b.rehearse(ctx, first, all[0])
	return append(rows, value.Null)[:1], err
}

func (b *bolt) write(ctx context.Context, batch *topology.Batch) error {
	if b.receipts != nil {
		leave, err := b.receipts.Enter(ctx)
		if err != nil {
			return err
		}
		defer leave()
	}
	var writes []database.Write
	for i, t := range batch.All() {
		done := func(rows []value.Value, err error) { b.finish(batch, i, rows, err) }
		if b.receipts != nil {
			if rows, written := b.receipts.Find(t.ID); written {
				done(rows, nil)
				continue
			}
		}
		switch args, err := b.args(ctx, t); {
		case err != nil:
			batch.Fail(i, err)
		case b.outside != nil:
			done(b.rehearse(ctx, t, args))
		default:
			writes = append(writes, database.Write{ID: t.ID, Args: args, Key: t.Key, Done: done})
		}
	}
	if len(writes) > 0 {
		b.db.Write(ctx, b.query, writes, b.receipts)
	}
	return nil
}

// finish emits the rows that the write of tuple i has given, or fails the tuple.
func (b *bolt) finish(batch *topology.Batch, i int, rows []value.Value, err error) {
	switch {
	case err != nil:
		batch.Fail(i, err)
	case b.config.Into != "":
		batch.Emit(i, topology.DefaultStream, batch.Tuple(i).Fields.With(b.config.Into, append(rows, value.Null)[0]))
	default:
		for _, row := range rows {
			batch.Emit(i, topology.DefaultStream, row)
		}
	}
}

// Close implements io.Closer.
func (b *bolt) Close() error {
	if b.receipts != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		b.receipts.Tidy(ctx)
	}
	return nil
}
