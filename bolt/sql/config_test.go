package sql_test

import (
	"strings"
	"testing"

	"github.com/galestream/gale/bolt/sql"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

func TestBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`{}`:                                             "query: is required",
		`{"query":{"jq":".sql"}}`:                        "values go in args",
		`{"query":"SELECT * FROM ${TABLE}"}`:             "not expanded",
		`{"query":"SELECT\n'{{ .name }}'"}`:              "query: in line 2, {{ }}",
		`{"query":"SELECT ':id'","args":{"id":1}}`:       "args.id: is not used",
		`{"query":"SELECT 1","into":"a","group_by":"b"}`: "cannot go with group_by",
		`{"query":"SELECT 1","group_by":["a","a"]}`:      "each column once",
		`{"query":"DELETE FROM t","group_by":"a"}`:       "only reads",
	} {
		env := func(string) (string, bool) { return "t", true }
		if _, problems := setting.Decode(value.MustParse(settings), &sql.Config{}, setting.Options{Env: env}); !strings.Contains(problems.Error(), want) {
			t.Errorf("%s gives %q, want %q", settings, problems, want)
		}
	}
}

func TestWritesUnlessEveryDatabaseWouldOnlyRead(t *testing.T) {
	for query, want := range map[sql.Code]bool{
		"SELECT 1":                         false,
		"SELECT 1 # it's MySQL's 'comment": false,
		"DELETE FROM t":                    true,
		`SELECT '\'; DELETE FROM t; --'`:   true,
		"SELECT 'unclosed":                 true,
	} {
		if got := (sql.Config{Query: query}).Writes(); got != want {
			t.Errorf("%s writes: %v", query, got)
		}
	}
	if !(sql.Config{Query: "SELECT f()", ChangesData: true}).Writes() {
		t.Error("writes: true was ignored")
	}
}

func TestOnlyGroupedWritesAndLookupsComeInBatches(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		for query, want := range map[string]int{"SELECT 1": 1, "VACUUM": 1, "DELETE FROM t": 500} {
			if got := r.bolt(query).(interface{ MaxBatch() int }).MaxBatch(); got != want {
				t.Errorf("%s takes %d tuples, want %d", query, got, want)
			}
		}
		if got := r.bolt("SELECT 1", `"into":"one"`).(topology.Batcher).MaxBatch(); got != 500 {
			t.Errorf("a lookup takes %d tuples", got)
		}
	}, sqlite)
}
