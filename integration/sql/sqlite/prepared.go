package sqlite

import (
	"context"
	"database/sql/driver"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/integration/sql/session"
)

// mostPrepared bounds a connection's statements, since a list or a time among the values can change the text.
const mostPrepared = 64

// prepared has the statements that a connection has compiled, by their text. Compiling one takes
// longer than running it. SQLite compiles it again by itself when a table has changed.
type prepared map[string]driver.Stmt

// query runs a bound statement.
func (p prepared) query(ctx context.Context, conn session.DriverConn, st *query.Statement, b binding) (driver.Rows, error) {
	if !st.Is(query.ChangingVerbs...) && !st.Is("SELECT", "WITH") { // a PRAGMA may act as it is compiled
		return conn.QueryContext(ctx, string(b.text), b.values)
	}
	statement, found := p[string(b.text)]
	if !found {
		if len(p) == mostPrepared {
			p.close()
		}
		var err error
		if statement, err = conn.PrepareContext(ctx, string(b.text)); err != nil {
			return nil, err
		}
		p[string(b.text)] = statement
	}
	return statement.(driver.StmtQueryContext).QueryContext(ctx, b.values)
}

func (p prepared) close() {
	for _, statement := range p {
		_ = statement.Close() // it could only repeat the error of its last run
	}
	clear(p)
}
