package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Without _dqs=0, a misspelt "column" would be read as a string.
const sqliteOptions = "_dqs=0&_busy_timeout=5000&_foreign_keys=1"

func sqliteDialer(path string, create bool, written *atomic.Bool) (func(context.Context) (session, error), error) {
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
	return func(ctx context.Context) (session, error) {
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
		return &sqliteSession{conn: conn.(driverConn), path: path, file: file, written: written}, nil
	}, nil
}

type sqliteSession struct {
	conn    driverConn
	path    string
	file    fs.FileInfo // what path was when conn opened it
	written *atomic.Bool
	logging bool // the file is in WAL mode
	access  access
}

func (s *sqliteSession) exec(ctx context.Context, text string) error {
	_, err := s.conn.ExecContext(ctx, text, nil)
	return s.classify(err)
}

var sqliteBegin = map[access]string{
	reading:    "PRAGMA query_only = ON",
	writing:    "PRAGMA query_only = OFF; BEGIN IMMEDIATE",
	standalone: "PRAGMA query_only = OFF",
}

func (s *sqliteSession) begin(ctx context.Context, a access) error {
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.file) {
		return topology.Unavailable(fmt.Errorf("%s was removed or replaced", s.path))
	}
	// In any other mode, a read would lock out the writes that its own rows lead to.
	if s.access = a; s.written.Load() && !s.logging {
		err := s.exec(ctx, "PRAGMA query_only = OFF; PRAGMA journal_mode = WAL")
		if s.logging = err == nil; err != nil && a != reading {
			return err
		}
	}
	return s.exec(ctx, sqliteBegin[a])
}

func (s *sqliteSession) end(ctx context.Context, commit bool) error {
	switch {
	case s.access != writing:
		return nil
	case commit:
		// The driver would report a commit as failed if ctx ended during it.
		return s.exec(context.WithoutCancel(ctx), "COMMIT")
	}
	return s.exec(ctx, "ROLLBACK")
}

func (s *sqliteSession) close() { s.conn.Close() }

func (s *sqliteSession) execute(ctx context.Context, q *Query, runs []run) (int, error) {
	defer s.interruptOn(ctx)()
	for done, r := range runs {
		for i, st := range q.statements {
			yield := r.yield
			if i < len(q.statements)-1 {
				yield = discard
			}
			if err := s.statement(ctx, q, st, r.args, yield); err != nil {
				return done, err
			}
		}
	}
	return len(runs), nil
}

// interruptOn stops the running statement when ctx ends. The driver does so only
// until the first row, and does not export the handle that this takes.
func (s *sqliteSession) interruptOn(ctx context.Context) (stop func()) {
	handle := uintptr(reflect.ValueOf(s.conn).Elem().FieldByName("db").Uint())
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		thread := libc.NewTLS()
		defer thread.Close()
		sqlite3.Xsqlite3_interrupt(thread, handle)
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

func (s *sqliteSession) statement(ctx context.Context, q *Query, st *statement, args []value.Value, yield func(value.Value) error) error {
	values := make([]driver.NamedValue, len(st.holes))
	for i, h := range st.holes {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: sqliteValue(args[h.arg])}
		if f, ok := values[i].Value.(float64); ok && math.IsNaN(f) {
			return &bindError{q.Names[h.arg], "NaN, which SQLite would store as NULL"}
		}
	}
	rows, err := s.conn.QueryContext(ctx, st.text(func(int) string { return "?" }), values)
	if err != nil {
		return s.classify(err)
	}
	if len(rows.Columns()) == 0 {
		if err := rows.Close(); err != nil {
			return s.classify(err)
		}
		if !st.is(changingVerbs...) && !st.is("WITH") {
			return yield(summary(0))
		}
		if rows, err = s.conn.QueryContext(ctx, "SELECT changes() AS rowsAffected", nil); err != nil {
			return s.classify(err)
		}
	}
	defer rows.Close()
	types := columnTypes(rows)
	return yieldRows(rows, func(dst []byte, i int, v driver.Value) ([]byte, error) { return appendSQLite(dst, types[i], v) }, s.classify, yield)
}

func sqliteValue(v value.Value) driver.Value {
	if f, ok := taggedFloat(v); ok {
		return f
	}
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == value.KindBool:
		return v.Truthy()
	case v.IsBytes():
		return []byte(v.Plain())
	case v.Kind() == value.KindNumber:
		if n, ok := wholeNumber(v); ok && n.IsInt64() {
			return n.Int64()
		}
		if f, ok := exactFloat(v); ok {
			return f
		}
	}
	return v.Plain()
}

// appendSQLite takes the declared type as a hint, since any column can hold anything.
func appendSQLite(dst []byte, declared string, v driver.Value) ([]byte, error) {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...), nil
	case int64:
		return appendInteger(dst, v, strings.HasPrefix(declared, "BOOL")), nil
	case float64:
		return appendFloat(dst, v, 64), nil
	case []byte:
		return value.AppendBytes(dst, v), nil
	case time.Time:
		if date, rest, _ := strings.Cut(v.Format(time.RFC3339Nano), "T"); declared == "DATE" && rest == "00:00:00Z" {
			return value.AppendString(dst, date), nil
		}
		return appendTime(dst, v), nil
	case string:
		if strings.HasPrefix(declared, "JSON") {
			if parsed, err := value.AppendParsed(dst, []byte(v)); err == nil {
				return parsed, nil
			}
		}
		if strings.HasPrefix(declared, "DATETIME") || strings.HasPrefix(declared, "TIMESTAMP") { // the driver knows the bare names
			if t, err := time.Parse(time.DateTime, v); err == nil {
				return appendTime(dst, t), nil
			}
		}
		return value.AppendTextOrBytes(dst, v), nil
	}
	return nil, fmt.Errorf("the driver gave a %T", v)
}

func (s *sqliteSession) classify(err error) error {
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
