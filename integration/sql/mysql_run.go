package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func (s *mysqlSession) execute(ctx context.Context, q *Query, runs []run) (int, error) {
	for done, r := range runs {
		if err := s.run(ctx, q, r); err != nil {
			s.abandoned = s.abandoned || ctx.Err() != nil
			return done, err
		}
	}
	return len(runs), nil
}

// run keeps the transaction going after a bad row where it can: MyISAM tables ignore
// a rollback, and would get the earlier rows twice.
func (s *mysqlSession) run(ctx context.Context, q *Query, r run) error {
	several := q.Groups && len(q.statements) > 1
	if several {
		if err := s.exec(ctx, "SAVEPOINT gale_run"); err != nil {
			return err
		}
	}
	for i, st := range q.statements {
		yield := r.yield
		if i < len(q.statements)-1 {
			yield = discard
		}
		err := s.statement(ctx, q, st, r.args, yield)
		if err == nil {
			continue
		}
		_, refused := errors.AsType[*mysql.MySQLError](err)
		_, unbound := errors.AsType[*bindError](err)
		if !q.Groups || !refused && !unbound || topology.Classify(err).Kind != topology.KindPermanent ||
			several && s.exec(ctx, "ROLLBACK TO gale_run") != nil {
			return err
		}
		return undone{err}
	}
	return nil
}

func discard(value.Value) error { return nil }

// statement runs a statement whose values may include RFC 3339 times. MySQL refuses
// their Z for a column of times, while a column of text must get them unchanged, and
// the driver does not tell which a parameter is for. So they are sent as they are,
// and the holes for which the server refuses one are remembered.
func (s *mysqlSession) statement(ctx context.Context, q *Query, st *statement, args []value.Value, yield func(value.Value) error) error {
	if s.temporal[st] == nil {
		s.temporal[st] = make([]bool, len(st.holes))
	}
	temporal := s.temporal[st]
	var unknown []int
	for i, h := range st.holes {
		if _, isTime := utcTime(args[h.arg]); isTime && !temporal[i] {
			unknown = append(unknown, i)
		}
	}
	try := func(temporal []bool, yield func(value.Value) error) error {
		b, err := bindMySQL(q, st, args, temporal)
		if err != nil {
			return err
		}
		return s.attempt(ctx, st, b, yield)
	}
	if len(unknown) == 0 {
		return try(temporal, yield)
	}
	undo := func() bool { return !q.Writes || s.exec(ctx, "ROLLBACK TO gale_try") == nil }
	if q.Writes {
		if err := s.exec(ctx, "SAVEPOINT gale_try"); err != nil {
			return err
		}
	}
	for {
		yielded := false
		err := try(temporal, func(row value.Value) error { yielded = true; return yield(row) })
		quoted := slices.DeleteFunc(slices.Clone(unknown), func(i int) bool { return temporal[i] || !refusesTime(err, args[st.holes[i].arg]) })
		if yielded || len(quoted) == 0 || !undo() {
			return err
		}
		// Where several holes have the value that was refused, each is tried alone.
		learned := false
		for _, i := range quoted {
			if len(quoted) > 1 {
				others := slices.Repeat([]bool{true}, len(temporal))
				others[i] = false
				probed := try(others, discard)
				if !undo() {
					return lost(errors.Join(err, probed))
				}
				if !refusesTime(probed, args[st.holes[i].arg]) {
					continue
				}
			}
			temporal[i], learned = true, true
		}
		if !learned {
			return err
		}
	}
}

func refusesTime(err error, v value.Value) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (refusal.Number == 1292 || refusal.Number == 1525) && strings.Contains(refusal.Message, "'"+v.Plain()+"'")
}

// attempt runs a statement once.
func (s *mysqlSession) attempt(ctx context.Context, st *statement, b mysqlBinding, yield func(value.Value) error) error {
	givesRows := st.is(readingVerbs...) || st.is("CALL", "ANALYZE", "OPTIMIZE", "REPAIR") || st.is(changingVerbs...) && st.has("RETURNING")
	if !givesRows && len(b.values) == 0 { // not every statement can be prepared
		result, err := s.conn.ExecContext(ctx, b.text, nil)
		return s.yieldSummary(result, err, yield)
	}
	prepared, err := s.prepare(ctx, b)
	if err != nil {
		return err
	}
	if !givesRows {
		result, err := prepared.(driver.StmtExecContext).ExecContext(ctx, b.values)
		return s.yieldSummary(result, err, yield)
	}
	queryCtx, abandon := context.WithCancel(ctx)
	defer abandon()
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(queryCtx, b.values)
	if err != nil {
		return s.classify(err)
	}
	if len(rows.Columns()) == 0 {
		rows.Close()
		return s.readRows(ctx, "SELECT GREATEST(ROW_COUNT(), 0) AS rowsAffected", yield)
	}
	for err == nil { // a CALL has a result for each of its SELECTs
		if err = s.yieldRows(rows, yield); err != nil {
			break
		}
		if err = rows.(driver.RowsNextResultSet).NextResultSet(); errors.Is(err, io.EOF) {
			return s.classify(rows.Close())
		}
		err = s.classify(err)
	}
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
		rows.Close()
	} else {
		s.abandoned = true // closing the rows would read all that are left
		s.conn.Close()
	}
	return err
}

// maxPrepared keeps one connection's part of the server's max_prepared_stmt_count small.
const maxPrepared = 64

func (s *mysqlSession) prepare(ctx context.Context, b mysqlBinding) (driver.Stmt, error) {
	// The server would convert later values to the types of the first.
	key := b.types + b.text
	if prepared := s.prepared[key]; prepared != nil {
		return prepared, nil
	}
	if len(s.prepared) >= maxPrepared {
		for _, prepared := range s.prepared {
			prepared.Close()
		}
		clear(s.prepared)
	}
	prepared, err := s.conn.PrepareContext(ctx, b.text)
	if err != nil {
		return nil, s.classify(err)
	}
	if prepared.NumInput() != len(b.values) {
		prepared.Close()
		return nil, errors.New("the server finds other parameters in the query than its :names; avoid backslashes in quotes, whose meaning depends on sql_mode")
	}
	s.prepared[key] = prepared
	return prepared, nil
}

func (s *mysqlSession) yieldSummary(result driver.Result, err error, yield func(value.Value) error) error {
	if err != nil {
		return s.classify(err)
	}
	affected, _ := result.RowsAffected() // this driver's results have no errors
	row := summary(affected)
	if id, _ := result.LastInsertId(); id != 0 {
		row = row.With("lastInsertId", value.Trusted(strconv.FormatUint(uint64(id), 10)))
	}
	return yield(row)
}
