package sql

import (
	"context"
	"errors"
	"fmt"

	database "github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const answerForm = "{rows: [...]}, or for a query that writes {rowsAffected, lastInsertId}"

// Rehearse implements [topology.Rehearser]. If the database is not known, it reads the
// query as the first one that would accept it.
func (c Config) Rehearse(_ context.Context, task *topology.Task, integration topology.IntegrationConfig, outside topology.Outside) (_ topology.Bolt, err error) {
	dialects := []query.Dialect{query.Postgres, query.MySQL, query.SQLite}
	if config := topology.Configured[database.Config](integration); config != nil {
		if dialect, err := config.Dialect(); err == nil {
			dialects = []query.Dialect{dialect}
		}
	}
	for _, dialect := range dialects {
		q, problem := query.Parse(string(c.Query), dialect)
		if problem != nil {
			err = fmt.Errorf("query: %w", problem)
		} else if problems := c.fit(q); len(problems) > 0 {
			err = problems
		} else {
			q.Writes = q.Writes || c.ChangesData
			return &bolt{config: c, task: task, query: q, outside: outside}, nil
		}
	}
	return nil, err
}

// rehearse returns the rows that the stand-in gives for one run of the query.
func (b *bolt) rehearse(ctx context.Context, t *topology.Tuple, args []value.Value) ([]value.Value, error) {
	if err := b.query.Check(args); err != nil {
		return nil, err
	}
	bound := make([]value.Member, len(args))
	for i, name := range b.query.Names {
		bound[i] = value.Field(name, args[i])
	}
	answer, err := b.outside(ctx, t, topology.Request(
		value.Field("query", value.String(string(b.config.Query))),
		value.Field("args", value.Object(bound...)),
	))
	if err != nil {
		return nil, err
	}
	rows, err := rowsOf(answer, b.query.Writes)
	if err != nil {
		return nil, topology.BadAnswer(err, answerForm)
	}
	return rows, nil
}

func rowsOf(answer value.Value, writes bool) (rows []value.Value, _ error) {
	if err := topology.CheckMembers(answer, "rows", "rowsAffected", "lastInsertId"); err != nil {
		return nil, err
	}
	list, hasRows := answer.Lookup("rows")
	summary := value.Object(value.Field("rowsAffected", value.Int(1)))
	for name, v := range answer.Members() {
		switch n, _ := v.Float(); {
		case name == "rows":
			continue
		case !writes:
			return nil, fmt.Errorf("it has %s, but the query only reads", name)
		case hasRows:
			return nil, fmt.Errorf("it has both rows and %s", name)
		case !v.IsInteger() || n < 0:
			return nil, fmt.Errorf("%s must be a whole number from 0, not %.60s", name, v)
		}
		summary = summary.With(name, v)
	}
	switch {
	case writes && !hasRows:
		return []value.Value{summary}, nil
	case !list.IsNull() && list.Kind() != value.KindArray:
		return nil, errors.New("rows must be a list")
	}
	for i, row := range list.Elements() {
		if row.Kind() != value.KindObject {
			return nil, fmt.Errorf("rows.%d must be a map of columns, not %.60s", i, row)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
