package sql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/receipt"
	"github.com/galestream/gale/topology/value"
)

// maxReceiptBytes fits in one packet of any MySQL or MariaDB with its default settings.
const maxReceiptBytes = 8 << 20

// Receipts is the part of the table gale_receipts that belongs to one task of a bolt with
// exactly_once; see package receipt. It is safe for concurrent use.
//
// Each transaction locks its writer's row for sharing. To fence a writer is to delete that row,
// which waits for the writer's open transactions, and fails its later ones.
type Receipts struct {
	db   *DB
	book *receipt.Book
	// bolt is "topology/bolt", as the table's first column has it.
	bolt value.Value
	// table is set by a load, during which no transaction is under way.
	table *receiptTable
}

// Receipts returns those of a task. It does not connect.
func (db *DB) Receipts(task *topology.Task) *Receipts {
	return &Receipts{db: db, book: task.Receipts, bolt: value.String(task.Topology + "/" + task.Component)}
}

// Enter is [receipt.Book.Enter]. No failure is a tuple's fault, so each counts as an outage.
func (r *Receipts) Enter(ctx context.Context) (leave func(), err error) {
	if leave, err = r.book.Enter(ctx, r.load); err != nil {
		return nil, topology.Unavailable(err)
	}
	return leave, nil
}

// Find returns the rows of a tuple that is written already.
func (r *Receipts) Find(id topology.ID) (rows []value.Value, found bool) {
	result, found := r.book.Find(id)
	for line := range strings.Lines(string(result)) {
		rows = append(rows, value.Trusted(strings.TrimSuffix(line, "\n")))
	}
	return rows, found
}

func (r *Receipts) load(ctx context.Context) (records []receipt.Record, err error) {
	if err := r.register(ctx); err != nil {
		return nil, err
	}
	for {
		if records, err = r.readAll(ctx); err != nil {
			return nil, err
		}
		var earlier []string
		for _, record := range records {
			if r.book.Supersedes(record.Key) {
				earlier = append(earlier, record.Key)
			}
		}
		if len(earlier) == 0 {
			return records, nil
		}
		if _, err := r.runAlone(ctx, r.table.remove, r.keyed(earlier...)...); err != nil {
			return nil, fmt.Errorf("waiting for a transaction that an earlier worker has left open: %w", err)
		}
	}
}

// register stores the writer's row, and makes the table if that fails.
func (r *Receipts) register(ctx context.Context) error {
	where, err := query.Parse(dialects[r.db.dialect].where, r.db.dialect)
	if err != nil {
		return err
	}
	rows, err := r.runAlone(ctx, where, nil)
	if err != nil {
		return err
	}
	table, err := newReceiptTable(r.db.dialect, rows[0])
	if err != nil {
		return err
	}
	r.table = table
	store := func() error {
		_, err := r.runAlone(ctx, r.table.store, r.argsOf(r.book.Registration()))
		return err
	}
	if err = store(); err == nil || !isPermanent(err) {
		return err
	}
	_, creating := r.runAlone(ctx, r.table.create, nil) // which also fails if another task is making it
	if err = store(); err == nil || !isPermanent(err) {
		return err
	}
	if creating != nil {
		err = creating
	}
	return fmt.Errorf("%s (%w)", r.table.advice, err)
}

func isPermanent(err error) bool { return topology.Classify(err).Kind == topology.KindPermanent }

func (r *Receipts) readAll(ctx context.Context) ([]receipt.Record, error) {
	rows, err := r.runAlone(ctx, r.table.list, []value.Value{r.bolt})
	records := make([]receipt.Record, len(rows))
	for i, row := range rows {
		data, _ := row.Get("data").Bytes()
		records[i] = receipt.Record{Key: row.Get("name").Plain(), Data: data}
	}
	return records, err
}

func (r *Receipts) argsOf(record receipt.Record) []value.Value {
	return []value.Value{r.bolt, value.String(record.Key), value.Bytes(record.Data)}
}

// keyed returns the arguments of a statement that takes one key, for each of the keys.
func (r *Receipts) keyed(keys ...string) (all [][]value.Value) {
	for _, key := range keys {
		all = append(all, []value.Value{r.bolt, value.String(key)})
	}
	return all
}

// runAlone is [runEach] in a transaction of its own.
func (r *Receipts) runAlone(ctx context.Context, q *query.Query, args ...[]value.Value) (rows []value.Value, err error) {
	c, err := r.db.beginWrite(ctx, q, session.Writing)
	if err != nil {
		return nil, err
	}
	if rows, err = runEach(ctx, c, q, args...); err == nil {
		err = commit(ctx, c)
	}
	r.db.releaseWriter(c, err == nil || rollBack(ctx, c, err))
	return rows, err
}

// runEach runs a query once for each list of arguments, and returns all rows.
func runEach(ctx context.Context, c connection, q *query.Query, args ...[]value.Value) (rows []value.Value, err error) {
	runs := make([]session.Run, len(args))
	for i := range args {
		runs[i] = session.Run{Args: args[i], Yield: func(row value.Value) error {
			rows = append(rows, row)
			return nil
		}}
	}
	if len(runs) > 0 {
		_, err = c.Execute(ctx, q, runs)
	}
	return rows, err
}

// commit ends a transaction in which the writes have given these rows, together with their receipt.
func (r *Receipts) commit(ctx context.Context, c connection, writes []Write, rows [][]value.Value) error {
	proof := r.book.Begin()
	var result []byte
	for i := range rows {
		result = result[:0]
		for _, row := range rows[i] {
			// A column of JSON may have line breaks, but only where a space means the same.
			result = append(append(result, strings.ReplaceAll(row.JSON(), "\n", " ")...), '\n')
		}
		proof.Add(writes[i].ID, result)
	}
	if len(proof.Data) > maxReceiptBytes {
		proof.Failed()
		return fmt.Errorf("the statement returns more than %d MiB of rows, which is the most with exactly_once; return fewer", maxReceiptBytes>>20)
	}
	err := r.write(ctx, c, proof)
	if err == nil {
		err = commit(ctx, c)
	}
	if err == nil {
		proof.Committed()
		return nil
	}
	if proof.Failed(); errors.Is(err, session.ErrLost) {
		r.book.Doubt()
	}
	return err
}

// write stores a receipt, unless its writer is fenced, and deletes the obsolete ones.
func (r *Receipts) write(ctx context.Context, c connection, proof *receipt.Receipt) error {
	own, err := runEach(ctx, c, r.table.lock, r.keyed(r.book.Key())...)
	if err == nil && len(own) == 0 {
		err = receipt.ErrFenced
	}
	if err == nil && !proof.Empty() {
		_, err = runEach(ctx, c, r.table.store, r.argsOf(proof.Record))
	}
	if err == nil {
		_, err = runEach(ctx, c, r.table.remove, r.keyed(proof.Obsolete...)...)
	}
	if err != nil && isPermanent(err) { // the table was dropped, or a permission taken away
		r.book.Doubt()
		return topology.Unavailable(fmt.Errorf("writing to gale_receipts: %w", err))
	}
	return err
}

// Tidy deletes the receipts that are no longer needed. It is for a task that stops, and if it
// fails, a later start deletes them.
func (r *Receipts) Tidy(ctx context.Context) {
	if proof := r.book.Begin(); len(proof.Obsolete) > 0 {
		_, _ = r.runAlone(ctx, r.table.remove, r.keyed(proof.Obsolete...)...)
	}
}
