// Package sql is the bolt that runs a query for each tuple. It owns where the
// query's values come from, and what is emitted for its rows.
package sql

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	database "github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

//go:embed doc.md
var doc string

// maxShared is the most tuples in one transaction.
const maxShared = 500

// Config is the settings of an sql bolt.
type Config struct {
	Query       Code                  `gale:"query,required" doc:"The statement, or several, with :name for each value."`
	Args        map[string]expr.Value `gale:"args" doc:"The parameters' values, by name. A parameter that is not here takes the tuple's field of its name."`
	GroupBy     []string              `gale:"group_by" doc:"One or more columns that the rows are sorted by. Each group is emitted as key and rows."`
	Into        string                `gale:"into" doc:"A field in which to put the first row, or null. The bolt then emits its input with that field."`
	ChangesData bool                  `gale:"writes" doc:"Says that a query which looks like a read changes data, as a SELECT of a function may."`
}

// Code is SQL, in which nothing is expanded.
type Code string

// DecodeSetting implements [setting.Custom].
func (c *Code) DecodeSetting(v value.Value, _ setting.Expander) error {
	text, ok := v.Text()
	if !ok {
		return errors.New("must be the text of a query; values go in args")
	}
	*c = Code(text)
	return nil
}

// EncodeSetting implements [setting.Custom].
func (c Code) EncodeSetting() value.Value {
	if c == "" {
		return value.Null
	}
	return value.String(string(c))
}

// SettingType implements [setting.Custom].
func (Code) SettingType() string { return "SQL" }

// BoltInfo implements [topology.BoltConfig].
func (Config) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "sql", Doc: doc, Integration: "sql", Rows: true, Caches: true, Transacts: true, Concurrency: 4, MaxBatch: maxShared, Timeout: time.Minute}
}

// Streams implements [topology.BoltConfig].
func (c Config) Streams() []topology.Stream {
	if len(c.GroupBy) > 0 {
		return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"key", "rows"}}}
	}
	return []topology.Stream{{Name: topology.DefaultStream}}
}

// readings returns the query as each database that could run it would read it, since
// the integration's URL is not known until the bolt is opened.
func (c Config) readings() (queries []*query.Query, err error) {
	for _, dialect := range []query.Dialect{query.SQLite, query.MySQL, query.Postgres} {
		q, problem := query.Parse(string(c.Query), dialect)
		if err = problem; err == nil {
			queries = append(queries, q)
		}
	}
	if len(queries) > 0 {
		return queries, nil
	}
	return nil, err
}

// Writes implements [topology.Writer].
func (c Config) Writes() bool {
	queries, err := c.readings()
	return c.ChangesData || err != nil || slices.ContainsFunc(queries, func(q *query.Query) bool { return q.Writes })
}

// Adds implements [topology.Enricher].
func (c Config) Adds() string { return c.Into }

// Queries implements [topology.Querier].
func (c Config) Queries() bool { return c.Into == "" && !c.Writes() }

// Check implements [setting.Checker].
func (c Config) Check() (problems setting.Problems) {
	if c.Into != "" && len(c.GroupBy) > 0 {
		problems.Addf("into", "takes one row, so it cannot go with group_by")
	}
	for i, column := range c.GroupBy {
		if column == "" || slices.Index(c.GroupBy, column) < i {
			problems.Addf("group_by", "must name each column once")
			break
		}
	}
	queries, err := c.readings()
	if err != nil {
		problems.Addf("query", "%v", err)
		return problems
	}
	var misfits setting.Problems
	for _, q := range queries {
		if misfits = c.fit(q); len(misfits) == 0 {
			break
		}
	}
	return append(problems, misfits...)
}

// fit checks the other settings against the query.
func (c Config) fit(q *query.Query) (problems setting.Problems) {
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		if !slices.Contains(q.Names, name) {
			problems = append(problems, setting.Problem{Path: []string{"args", name}, Message: "is not used: the query has no :" + name + " outside quotes and comments"})
		}
	}
	if len(c.GroupBy) > 0 && (q.Writes || c.ChangesData) {
		problems.Addf("group_by", "is for a query that only reads")
	}
	return problems
}

// Open implements [topology.BoltConfig].
func (c Config) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	db, err := topology.Connected[*database.DB](task)
	if err != nil {
		return nil, err
	}
	q, err := db.Prepare(string(c.Query), c.ChangesData)
	if err != nil {
		return nil, fmt.Errorf("query: %w", err)
	}
	if problems := c.fit(q); len(problems) > 0 {
		return nil, problems
	}
	b := &bolt{config: c, task: task, db: db, query: q}
	if task.Receipts != nil {
		b.receipts = db.Receipts(task)
	}
	return b, nil
}
