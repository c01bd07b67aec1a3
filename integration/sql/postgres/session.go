package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
)

var (
	// postgresRelease gives up what outlasts even a transaction that is rolled back.
	postgresRelease = []string{"DEALLOCATE ALL", "SELECT pg_advisory_unlock_all()"}
	// postgresReset makes a session as it was when it was opened. DISCARD ALL would do
	// the same, but cannot run in a transaction or follow COMMIT in one message.
	postgresReset = append([]string{
		"SET SESSION AUTHORIZATION DEFAULT", "RESET ROLE", "RESET ALL", "CLOSE ALL", "UNLISTEN *", "DISCARD TEMP", postgresFormats,
	}, postgresRelease...)
	// postgresTimeouts limits the wait for a lock, and how long a frozen worker keeps its own, unless the server has limits.
	postgresTimeouts = fmt.Sprintf(`SELECT set_config(name, '%d', true) FROM (VALUES ('lock_timeout'), ('idle_in_transaction_session_timeout')) AS s (name)
		WHERE current_setting(name) = '0'`, session.LockTimeout.Milliseconds())
	// postgresBetween separates two runs that share a transaction.
	postgresBetween = append(slices.Clip(postgresReset), postgresTimeouts)
)

// postgresStateful gives a row if the query in $1 can reach a function that may change the
// session. The functions that cannot are those in C, and those in SQL or PL/pgSQL whose
// source has none of the words for it, once its comments and the SET of each UPDATE are
// taken out. Objects with an id below 16384 are built in.
const postgresStateful = `WITH RECURSIVE reached (class, id) AS (
		-- The search starts with the query, and with what code can use without naming it.
		SELECT 0::oid, 0::oid
		UNION ALL SELECT tableoid, oid FROM pg_operator WHERE oid >= 16384
		UNION ALL SELECT tableoid, oid FROM pg_cast WHERE oid >= 16384
	UNION SELECT next.* FROM reached, LATERAL (
		-- Code leads to whatever has one of its words as a name.
		SELECT named.* FROM (SELECT $1::text WHERE id = 0 UNION ALL SELECT prosrc FROM pg_proc WHERE oid = id) AS code (source),
			CAST(regexp_split_to_array(lower(source COLLATE "C"), '(?![_$])[[:space:][:punct:]]') || string_to_array(source, '"') AS name[]) AS words,
			LATERAL (SELECT tableoid, oid FROM pg_class WHERE relname = ANY(words)
				UNION ALL SELECT tableoid, oid FROM pg_proc WHERE proname = ANY(words)
				UNION ALL SELECT tableoid, oid FROM pg_type WHERE typname = ANY(words)) AS named
		-- An object leads to its parts, such as triggers and defaults, and to what it uses. A foreign key only reads its target.
		UNION ALL SELECT classid, objid FROM pg_depend WHERE refclassid = class AND refobjid = id AND deptype IN ('a', 'i')
			AND classid NOT IN ('pg_class'::regclass, 'pg_type'::regclass)
		UNION ALL SELECT refclassid, refobjid FROM pg_depend WHERE classid = class AND objid = id
			AND (classid, refclassid) <> ('pg_constraint'::regclass, 'pg_class'::regclass)
		-- A table leads to the tables that change with it.
		UNION ALL SELECT class, inhrelid FROM pg_inherits WHERE inhparent = id AND class = 'pg_class'::regclass
		UNION ALL SELECT class, c.conrelid FROM pg_trigger JOIN pg_constraint AS c ON c.oid = tgconstraint
			WHERE tgrelid = id AND c.confrelid = id AND (c.confupdtype IN ('c', 'n', 'd') OR c.confdeltype IN ('c', 'n', 'd'))
	) AS next (class, id) WHERE next.id >= 16384)
	SELECT FROM reached, LATERAL (SELECT prosrc, prolang FROM pg_proc WHERE oid = id OFFSET 0) AS f JOIN pg_language AS l ON l.oid = f.prolang
	WHERE l.lanname NOT IN ('c', 'internal') AND (l.lanname NOT IN ('sql', 'plpgsql') OR f.prosrc = ''
		OR regexp_replace(regexp_replace(f.prosrc, '(^|\s)--[^\n'']*(\n|$)', ' ', 'g'), '\mupdate\s+([\w".]+\s+){0,3}set\M', '', 'gi')
			~* '\m(set|reset|set_config|execute|prepare|open|cursor|temp|temporary|pg_temp)\M|advisory_lock')
	LIMIT 1`

// postgresForgetIDs clears what lastval and currval give. It also throws away the values that
// a sequence has cached, so it is sent only before a query that calls them.
const postgresForgetIDs = "DISCARD SEQUENCES"

// finding is an answer to postgresStateful.
type finding struct {
	stateful bool
	asked    time.Time
}

var postgresBegin = map[session.Access]string{
	session.Reading:    "BEGIN READ ONLY",
	session.Writing:    "BEGIN; " + postgresTimeouts,
	session.Standalone: "SELECT 1",
}

func (s *connection) Begin(ctx context.Context, _ *query.Query, a session.Access) error {
	s.access, s.described, s.used = a, map[string][]uint32{}, false
	return s.classify(s.conn.Exec(ctx, postgresBegin[a]).Close())
}

func (s *connection) Shares() bool { return true }

// beforeRun returns the statements that clear the session of earlier runs. A reset costs
// several times as much as a plain INSERT, so it is left out unless the query can reach a
// function that may change the session. A query that changes it in its own text shares
// no transaction.
func (s *connection) beforeRun(ctx context.Context, q *query.Query) (statements []string, _ error) {
	if !q.Groups {
		return nil, nil
	}
	if q.ReadsLastID {
		statements = append(statements, postgresForgetIDs)
	}
	if !s.used {
		s.used = true
		return statements, nil
	}
	if time.Since(s.findings[q].asked) >= query.CatalogAge {
		stateful, err := s.search(ctx, q)
		if err != nil {
			return nil, err
		}
		s.findings[q] = finding{stateful, time.Now()}
	}
	if s.findings[q].stateful {
		statements = append(statements, postgresBetween...)
	}
	return statements, nil
}

// search runs postgresStateful, and leaves the transaction as it was. If the server refuses
// it, as for a user who may not read the catalog, the query counts as stateful.
func (s *connection) search(ctx context.Context, q *query.Query) (stateful bool, _ error) {
	var batch pgconn.Batch
	batch.ExecParams("SAVEPOINT gale_search", nil, nil, nil, nil)
	batch.ExecParams("SET LOCAL jit = off", nil, nil, nil, nil) // compiling would take far longer than the search
	batch.ExecParams(postgresStateful, [][]byte{[]byte(q.Text)}, nil, nil, nil)
	results, err := s.conn.ExecBatch(ctx, &batch).ReadAll()
	stateful = err != nil || len(results[len(results)-1].Rows) > 0
	return stateful, s.classify(s.conn.Exec(ctx, "ROLLBACK TO gale_search; RELEASE gale_search").Close())
}

// End sends the reset in the same message as the COMMIT or ROLLBACK. That saves a round
// trip, and a pooler cannot give the session to another client in between.
func (s *connection) End(ctx context.Context, commit bool) error {
	if s.conn.IsClosed() {
		return session.Lost(pgconn.ErrConnClosed)
	}
	verb, reset := "ROLLBACK", postgresRelease
	switch {
	case s.conn.TxStatus() == 'I':
		verb, reset = "SELECT", postgresReset
	case commit:
		verb, reset = "COMMIT", postgresReset
	}
	results, err := s.conn.Exec(ctx, verb+"; "+strings.Join(reset, "; ")).ReadAll()
	switch {
	case err == nil:
		return nil
	case verb == "SELECT" || len(results) > 0 && results[0].Err == nil:
		s.Close() // only the reset failed
		return nil
	case s.conn.IsClosed():
		return session.Lost(err) // a server that is shutting down says so even after it has committed
	}
	return s.classify(err)
}
