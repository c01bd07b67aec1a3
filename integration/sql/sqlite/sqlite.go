// Package sqlite opens an SQLite file, binds values for it, and classifies its errors.
package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/galestream/gale/integration/sql/convert"
	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Without _dqs=0, a misspelt "column" would be read as a string.
const sqliteOptions = "_dqs=0&_busy_timeout=5000&_foreign_keys=1"

// Dialer returns the function that opens the file. written says whether any query writes to it.
func Dialer(path string, create bool, written *atomic.Bool) (func(context.Context) (session.Session, error), error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	mode := "&mode=rw"
	if create {
		mode = "&mode=rwc"
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteOptions + mode}
	connector, err := sqlite.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (session.Session, error) {
		file, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) && !create {
			return nil, fmt.Errorf("%s does not exist; correct the url, or set create: true", path)
		}
		conn, err := connector.Connect(ctx)
		if err == nil && file == nil {
			if file, err = os.Stat(path); err != nil {
				conn.Close()
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return &connection{conn: conn.(session.DriverConn), path: path, file: file, written: written, catalogs: query.Catalogs{}, prepared: prepared{}}, nil
	}, nil
}

type connection struct {
	conn    session.DriverConn
	path    string
	file    fs.FileInfo // what path was when conn opened it
	written *atomic.Bool
	logging bool // the file is in WAL mode
	// access is that of the transaction, and reading says that the connection refuses to write.
	access   session.Access
	reading  bool
	catalogs query.Catalogs
	prepared prepared
}

func (s *connection) exec(ctx context.Context, text string) error {
	_, err := s.conn.ExecContext(ctx, text, nil)
	return s.classify(err)
}

func (s *connection) Begin(ctx context.Context, _ *query.Query, a session.Access) error {
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.file) {
		return topology.Unavailable(fmt.Errorf("%s was removed or replaced", s.path))
	}
	// In any other mode, a read would lock out the writes that its own rows lead to.
	s.access = a
	if s.written.Load() && !s.logging {
		err := s.setReading(ctx, false)
		if err == nil {
			err = s.exec(ctx, "PRAGMA journal_mode = WAL")
		}
		s.logging = err == nil
		if err != nil && a != session.Reading {
			return err
		}
	}
	if err := s.setReading(ctx, a == session.Reading); err != nil || a != session.Writing {
		return err
	}
	return s.exec(ctx, "BEGIN IMMEDIATE")
}

// setReading leaves the setting alone if it can, since a change makes SQLite compile all statements again.
func (s *connection) setReading(ctx context.Context, reading bool) error {
	if reading == s.reading {
		return nil
	}
	err := s.exec(ctx, fmt.Sprint("PRAGMA query_only = ", reading))
	if err == nil {
		s.reading = reading
	}
	return err
}

func (s *connection) End(ctx context.Context, commit bool) error {
	switch {
	case s.access != session.Writing:
		return nil
	case commit:
		// The driver would report a commit as failed if ctx ended during it.
		return s.exec(context.WithoutCancel(ctx), "COMMIT")
	}
	return s.exec(ctx, "ROLLBACK")
}

func (s *connection) Close() {
	s.prepared.close()
	s.conn.Close()
}

func (s *connection) Execute(ctx context.Context, q *query.Query, runs []session.Run) (int, error) {
	defer s.interruptOn(ctx)()
	for done, r := range runs {
		if q.ReadsLastID {
			s.call(func(thread *libc.TLS, handle uintptr) { sqlite3.Xsqlite3_set_last_insert_rowid(thread, handle, 0) })
		}
		for i, st := range q.Statements {
			yield := r.Yield
			if i < len(q.Statements)-1 {
				yield = session.Discard
			}
			if err := s.statement(ctx, st, r.Args, yield); err != nil {
				delete(s.catalogs, st) // a table may have changed
				return done, err
			}
		}
	}
	return len(runs), nil
}

// call calls a function of SQLite that the driver lacks. It does not export the handle that these take.
func (s *connection) call(f func(thread *libc.TLS, handle uintptr)) {
	thread := libc.NewTLS()
	defer thread.Close()
	f(thread, uintptr(reflect.ValueOf(s.conn).Elem().FieldByName("db").Uint()))
}

// interruptOn stops the running statement when ctx ends. The driver does so only until the first row.
func (s *connection) interruptOn(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		s.call(sqlite3.Xsqlite3_interrupt)
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

func (s *connection) Shares() bool { return true }

// describe returns the columns of a table or a view.
func (s *connection) describe(ctx context.Context, t query.Table) (columns []query.Declaration, _ error) {
	rows, err := s.conn.QueryContext(ctx, "SELECT name, type, hidden FROM pragma_table_xinfo(?, NULLIF(?, ''))",
		[]driver.NamedValue{{Ordinal: 1, Value: t.Name}, {Ordinal: 2, Value: t.Schema}})
	if err != nil {
		return nil, s.classify(err)
	}
	defer rows.Close()
	err = s.yieldRows(rows, func(row value.Value) error {
		columns = append(columns, query.Declaration{Name: row.Get("name").Plain(), Kind: query.KindOf(row.Get("type").Plain()), Hidden: row.Get("hidden").JSON() != "0"})
		return nil
	})
	return columns, err
}

func (s *connection) statement(ctx context.Context, st *query.Statement, args []value.Value, yield func(value.Value) error) error {
	c, _, err := s.catalogs.Get(st, func(t query.Table) ([]query.Declaration, error) { return s.describe(ctx, t) })
	if err != nil {
		return err
	}
	if st, args, err = st.Expand(args); err != nil {
		return err
	}
	b, err := bind(st, args, c)
	if err != nil {
		return err
	}
	rows, err := s.prepared.query(ctx, s.conn, st, b)
	if err != nil {
		return s.classify(err)
	}
	if len(rows.Columns()) == 0 {
		if err := rows.Close(); err != nil {
			return s.classify(err)
		}
		var affected int64
		if st.Is(query.ChangingVerbs...) || st.Is("WITH") {
			s.call(func(thread *libc.TLS, handle uintptr) { affected = sqlite3.Xsqlite3_changes64(thread, handle) })
		}
		return yield(convert.Summary(affected))
	}
	defer rows.Close()
	return s.yieldRows(rows, yield)
}

func (s *connection) yieldRows(rows driver.Rows, yield func(value.Value) error) error {
	types := convert.ColumnTypes(rows)
	return convert.YieldRows(rows, func(dst []byte, i int, v driver.Value) ([]byte, error) { return appendSQLite(dst, types[i], v) }, s.classify, yield)
}

func (s *connection) classify(err error) error {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return topology.Retry(err)
	case !ok:
		return err
	}
	switch refusal.Code() & 0xff {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_INTERRUPT:
		return topology.Retry(err)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT,
		sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_PERM:
		return topology.Unavailable(fmt.Errorf("%s: %w", s.path, err))
	}
	return topology.Permanent(err)
}
