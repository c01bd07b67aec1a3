package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Values and queries travel as text, whose meaning these settings fix. The first
// are those that a pooler such as PgBouncer lets a client start with.
var postgresSettings = map[string]string{"client_encoding": "UTF8", "datestyle": "ISO", "timezone": "UTC", "standard_conforming_strings": "on"}

const postgresFormats = "SET extra_float_digits = 3; SET bytea_output = hex; SET intervalstyle = iso_8601"

func checkPostgresOptions(options url.Values) error {
	for name := range options {
		if name = strings.ToLower(name); postgresSettings[name] != "" {
			return fmt.Errorf("cannot set %s, which is always %s", name, postgresSettings[name])
		}
	}
	return nil
}

func postgresDialer(address, password string, secure *tls.Config) (func(context.Context) (session, error), error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		if quoting, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			quoting.ConnString = "url"
		}
		return nil, err
	}
	config.Password = cmp.Or(password, config.Password)
	maps.Copy(config.RuntimeParams, postgresSettings)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "gale")
	if secure != nil {
		config.TLSConfig = tlsFor(secure, config.Host)
		last := pgconn.FallbackConfig{Host: config.Host, Port: config.Port}
		config.Fallbacks = slices.DeleteFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool {
			repeats := f.Host == last.Host && f.Port == last.Port // as the try without TLS
			f.TLSConfig, last = tlsFor(secure, f.Host), *f
			return repeats
		})
	}
	return func(ctx context.Context) (session, error) {
		conn, err := pgconn.ConnectConfig(ctx, config.Copy())
		if err != nil {
			return nil, err
		}
		s := &postgresSession{conn: conn, types: postgresTypes{builtin: pgtype.NewMap(), known: map[uint32]postgresType{}}}
		if err := conn.Exec(ctx, postgresFormats).Close(); err != nil {
			s.close()
			return nil, err
		}
		return s, nil
	}, nil
}

func tlsFor(secure *tls.Config, host string) *tls.Config {
	secure = secure.Clone()
	secure.ServerName = cmp.Or(secure.ServerName, host)
	return secure
}

// postgresSession keeps no prepared statement, so neither a change of schema nor a
// pooler can make one stale.
type postgresSession struct {
	conn   *pgconn.PgConn
	types  postgresTypes
	access access
	// described lasts for one transaction.
	described map[*statement]*postgresStatement
}

var postgresBegin = map[access]string{
	reading: "BEGIN READ ONLY",
	writing: fmt.Sprintf("BEGIN; SELECT set_config('lock_timeout', '%d', true) WHERE current_setting('lock_timeout') = '0'",
		lockTimeout.Milliseconds()),
	standalone: "SELECT 1",
}

func (s *postgresSession) begin(ctx context.Context, a access) error {
	s.access, s.described = a, map[*statement]*postgresStatement{}
	return s.classify(s.conn.Exec(ctx, postgresBegin[a]).Close())
}

func (s *postgresSession) end(ctx context.Context, commit bool) error {
	switch {
	case s.conn.IsClosed():
		return lost(pgconn.ErrConnClosed)
	case s.conn.TxStatus() == 'I':
		return nil
	case !commit:
		return s.classify(s.conn.Exec(ctx, "ROLLBACK").Close())
	}
	err := s.conn.Exec(ctx, "COMMIT").Close()
	if err != nil && s.conn.IsClosed() {
		return lost(err) // a server that is shutting down says so even after it has committed
	}
	return s.classify(err)
}

func (s *postgresSession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), reachTimeout)
	defer cancel()
	_ = s.conn.Close(ctx)  // the server rolls back either way
	<-s.conn.CleanupDone() // pgconn cancels the query of a connection that it gave up
}

func (s *postgresSession) execute(ctx context.Context, q *Query, runs []run) (int, error) {
	if q.Groups {
		return s.pipeline(ctx, q, q.statements, runs)
	}
	// A statement may need what the one before it creates, even to be described.
	for i := range q.statements {
		if _, err := s.pipeline(ctx, q, q.statements[i:i+1], runs); err != nil {
			return 0, err
		}
	}
	return len(runs), nil
}

// pipeline sends the statements for all runs at once.
func (s *postgresSession) pipeline(ctx context.Context, q *Query, statements []*statement, runs []run) (int, error) {
	var batch pgconn.Batch
	for _, st := range statements {
		if err := s.describe(ctx, st); err != nil {
			return 0, err
		}
	}
	for _, r := range runs {
		for _, st := range statements {
			d := s.described[st]
			values, types := d.bind(&s.types, r.args)
			batch.ExecParams(d.text, values, types, nil, nil)
		}
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	results := s.conn.ExecBatch(ctx, &batch)
	for done, r := range runs {
		for _, st := range statements {
			if !results.NextResult() {
				return done, s.classify(cmp.Or(results.Close(), errors.New("a statement has no result")))
			}
			if err := s.read(results.ResultReader(), st == q.statements[len(q.statements)-1], r.yield); err != nil {
				if _, fromServer := errors.AsType[*pgconn.PgError](err); !fromServer {
					abandon() // or Close would read all the rows that are left
				}
				_ = results.Close() // err came first
				return done, err
			}
		}
	}
	if err := results.Close(); err != nil {
		return 0, s.classify(err)
	}
	return len(runs), nil
}

func (s *postgresSession) read(result *pgconn.ResultReader, wanted bool, yield func(value.Value) error) error {
	var names []string
	var types []postgresType
	for _, f := range result.FieldDescriptions() {
		names, types = append(names, f.Name), append(types, s.types.of(f.DataTypeOID))
	}
	if wanted {
		w, err := newRowWriter(names)
		if err != nil {
			return err
		}
		for result.NextRow() {
			values := result.Values()
			row, err := w.row(func(dst []byte, i int) ([]byte, error) { return s.types.decode(dst, types[i], values[i]) })
			if err == nil {
				err = yield(row)
			}
			if err != nil {
				return err
			}
		}
	}
	tag, err := result.Close()
	if err == nil && wanted && len(names) == 0 {
		return yield(summary(tag.RowsAffected()))
	}
	return s.classify(err)
}

// describe asks the server for the types of a statement's parameters and columns.
func (s *postgresSession) describe(ctx context.Context, st *statement) error {
	if s.described[st] != nil {
		return nil
	}
	d := newPostgresStatement(st)
	description, err := s.conn.Prepare(ctx, "", d.text, nil)
	if err != nil {
		return s.classify(err)
	}
	d.types = description.ParamOIDs
	oids := slices.Clone(d.types)
	for _, f := range description.Fields {
		oids = append(oids, f.DataTypeOID)
	}
	for _, oid := range oids {
		if err := s.types.learn(ctx, s.conn, oid); err != nil {
			return s.classify(err)
		}
	}
	s.described[st] = d
	return nil
}

func (s *postgresSession) classify(err error) error {
	if err == nil {
		return nil
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		return lost(err)
	}
	err = refusal
	for _, more := range []string{refusal.Detail, refusal.Hint} {
		if more != "" {
			err = fmt.Errorf("%w: %s", err, more)
		}
	}
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(refusal.Code, prefix) })
	}
	switch {
	case is("25006"):
		return refusedWrite(s.access, err)
	case is("40", "55P03", "55006", "57014", "53200", "25P03", "25P04"): // conflicts, locks, memory and time limits
		return topology.Retry(err)
	case is("57P", "53"): // shutdown; no more disk or connections
		return topology.Unavailable(err)
	case is("08", "58") || s.conn.IsClosed():
		return &topology.Failure{Kind: topology.KindUnavailable, Doubtful: true, Err: err}
	}
	return topology.Permanent(err)
}
