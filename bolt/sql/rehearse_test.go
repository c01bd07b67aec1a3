package sql_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/galestream/gale/bolt/sql"
	database "github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func rehearse(t *testing.T, integration topology.IntegrationConfig, settings string, answers ...string) (*topologytest.Rehearsal, topologytest.Outcome) {
	t.Helper()
	r := topologytest.Rehearse(t, topologytest.Config[sql.Config](t, settings), integration, answers...)
	return r, topologytest.Execute(t.Context(), r, `{"a":null,"n":2}`)[0]
}

func TestRehearsalEmitsWhatTheDatabaseWould(t *testing.T) {
	r := newRig(t, sqlite, fresh[sqlite](t))
	r.Exec(t, "CREATE TABLE t (k INT, v INT)", "INSERT INTO t VALUES (1, 1), (1, 2), (2, 3)")
	const all, rows = `"query": "SELECT * FROM t ORDER BY v"`, `{"rows": [{"k":1,"v":1}, {"k":1,"v":2}, {"k":2,"v":3}]}`
	for _, c := range [][2]string{
		{all, rows},
		{all + `, "group_by": "k"`, rows},
		{all + `, "into": "found"`, rows},
		{`"query": "SELECT * FROM t WHERE k = :a", "into": "found"`, `null`},
		{`"query": "UPDATE t SET k = k WHERE k = :n"`, `null`},
		{`"query": "UPDATE t SET k = k", "into": "done"`, `{"rowsAffected": 3}`},
		{`"query": "UPDATE t SET k = k WHERE k = :n RETURNING v"`, `{"rows": [{"v":3}]}`},
	} {
		settings := "{" + c[0] + "}"
		var want []string
		for _, e := range r.run(topologytest.OpenBolt(t, topologytest.Config[sql.Config](t, settings), r.task), `{"a":null,"n":2}`)[0].Emitted {
			want = append(want, e.Fields.JSON())
		}
		if len(want) == 0 {
			t.Fatalf("%s gave nothing", settings)
		}
		_, outcome := rehearse(t, nil, settings, c[1])
		emits(t, outcome, want...)
	}
}

func TestRehearsalBindsByTheDialect(t *testing.T) {
	const settings = `{"query": "INSERT INTO t SELECT :a, :b, x[:n]", "args": {"b": "{{ .n + 1 }}"}}`
	r, _ := rehearse(t, nil, settings)
	r.Expect(t, `[{"query": "INSERT INTO t SELECT :a, :b, x[:n]", "args": {"a": null, "b": 3, "n": 2}}]`)

	path := filepath.Join(t.TempDir(), "new.db")
	r, _ = rehearse(t, database.Config{URL: "sqlite:" + path, Create: true}, settings)
	r.Expect(t, `[{"query": "INSERT INTO t SELECT :a, :b, x[:n]", "args": {"a": null, "b": 3}}]`)
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the database's file: %v", err)
	}

	r, outcome := rehearse(t, nil, `{"query": "SELECT :missing"}`)
	r.Expect(t, `[]`)
	fails(t, outcome.Err, topology.KindPermanent, "no field")
}

func TestBadAnswers(t *testing.T) {
	for query, answers := range map[string][]string{
		"SELECT 1":      {`[]`, `{"row": []}`, `{"rows": {}}`, `{"rows": [1]}`, `{"rowsAffected": 1}`},
		"DELETE FROM t": {`{"rowsAffected": -1}`, `{"rowsAffected": "1"}`, `{"rows": [], "rowsAffected": 1}`},
	} {
		for _, answer := range answers {
			if _, outcome := rehearse(t, nil, `{"query": "`+query+`"}`, answer); !errors.Is(outcome.Err, topology.ErrBadAnswer) {
				t.Errorf("%s with %s: got %v", query, answer, outcome.Err)
			}
		}
	}
}
