package sql_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/hosted"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func (r *rig) orders() {
	r.Exec(r.t, "CREATE TABLE orders (id INT, seller VARCHAR(9), day INT)",
		"INSERT INTO orders VALUES (1, 'b', 1), (2, 'b', 2), (3, 'a', 2), (4, NULL, 2), (5, 'b', 2)")
}

func TestArguments(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.orders()
		bolt := r.bolt("SELECT id, ':id' AS text /* :no */ FROM orders WHERE (id = :id OR id = :id + 1) AND day = :day ORDER BY id; -- :no",
			`"args":{"day":"{{ .body.day }}"}`)
		outcomes := r.run(bolt, `{"id":2,"day":1,"body":{"day":2}}`, `{"body":{"day":2}}`, `{"id":null}`, `{"id":1,"body":7}`)
		emits(t, outcomes[0], `{"id":2,"text":":id"}`, `{"id":3,"text":":id"}`)
		fails(t, outcomes[1].Err, topology.KindPermanent, `no field "id"`)
		emits(t, outcomes[2])
		fails(t, outcomes[3].Err, topology.KindPermanent, "args.day")
	})
}

func TestBadQueriesArePermanentAndHarmless(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.orders()
		cases := map[string]string{
			"SELECT id, day AS id FROM orders": `two columns are named "id"`,
			"SELECT FROM WHERE":                r.pick("42601", "42000", "syntax"),
			"SELECT id FROM nowhere":           "nowhere",
		}
		if r.kind != mysql {
			cases[`SELECT "idd" FROM orders`] = "idd"
		}
		for query, reason := range cases {
			fails(t, r.run(r.bolt(query), "{}")[0].Err, topology.KindPermanent, reason)
			r.gives(r.bolt("SELECT 1 AS n"), "{}", `{"n":1}`)
		}
	})
}

func TestQueryFollowsAChangeOfSchema(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.Exec(t, "CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1)")
		bolt := r.bolt("SELECT * FROM t WHERE a = :a")
		r.gives(bolt, `{"a":1}`, `{"a":1}`)
		r.Exec(t, "ALTER TABLE t ADD b INT DEFAULT 2")
		r.gives(bolt, `{"a":1}`, `{"a":1,"b":2}`)
	})
}

func TestInto(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.orders()
		r.numbers()
		bolt := r.bolt("SELECT id FROM orders WHERE seller = :seller ORDER BY id", `"into":"order"`)
		r.gives(bolt, `{"seller":"b","n":1.10}`, `{"seller":"b","n":1.10,"order":{"id":1}}`)
		r.gives(bolt, `{"seller":"z","order":1}`, `{"seller":"z","order":null}`)
		endless := r.bolt(endlessRows, `"into":"row"`)
		r.gives(endless, "{}", `{"row":{"n":7}}`)
		r.gives(r.bolt("DELETE FROM orders WHERE day = :day", `"into":"done"`), `{"day":2}`, `{"day":2,"done":{"rowsAffected":4}}`)
	})
}

func TestEachLookupOfABatchGetsItsOwnRowOrFailure(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.numbers()
		// The tuple 7 has more rows than are read.
		bolt := r.bolt("SELECT a.n FROM thousand AS a, thousand AS b WHERE a.n = :n AND b.n < :rows UNION ALL SELECT -1 FROM thousand WHERE :rows = 1000 ORDER BY 1 DESC", `"into":"row"`)
		var tuples []string
		for n := range 40 {
			tuples = append(tuples, fmt.Sprintf(`{"n":%d,"rows":1}`, n))
		}
		tuples[5], tuples[7], tuples[20], tuples[21] = `{"rows":1}`, `{"n":7,"rows":1000}`, `{"n":[1],"rows":1}`, `{"n":2000,"rows":1}`
		for n, o := range r.run(bolt, tuples...) {
			switch with := func(row string) string { return value.MustParse(tuples[n]).With("row", value.MustParse(row)).JSON() }; n {
			case 5, 20:
				fails(t, o.Err, topology.KindPermanent, ":n")
			case 21:
				emits(t, o, with("null"))
			default:
				emits(t, o, with(fmt.Sprintf(`{"n":%d}`, n)))
			}
		}
	})
}

func TestLookupsShareATransactionAndNoSession(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.Exec(t, `CREATE FUNCTION swap(n text) RETURNS text LANGUAGE plpgsql AS $$
			DECLARE before text := coalesce(current_setting('app.n', true), '');
			BEGIN PERFORM set_config('app.n', n, false); RETURN before; END $$`)
		tuples, starts := slices.Repeat([]string{`{"n":"a"}`}, 200), map[string]bool{}
		for _, o := range r.run(r.bolt("SELECT swap(:n) AS before, now() AS start", `"into":"row"`), tuples...) {
			if o.Err != nil || o.Emitted[0].Fields.Get("row").Get("before").JSON() != `""` {
				t.Fatalf("emitted %v with the error %v", o.Emitted, o.Err)
			}
			starts[o.Emitted[0].Fields.Get("row").Get("start").JSON()] = true
		}
		if len(starts) == len(tuples) {
			t.Error("each had a transaction of its own")
		}
	}, postgres)
}

func TestGroupBy(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.orders()
		r.gives(r.bolt("SELECT seller, id FROM orders WHERE id < 5 ORDER BY id", `"group_by":"seller"`), "{}",
			`{"key":"b","rows":[{"seller":"b","id":1},{"seller":"b","id":2}]}`, `{"key":"a","rows":[{"seller":"a","id":3}]}`,
			`{"key":null,"rows":[{"seller":null,"id":4}]}`)
		r.gives(r.bolt("SELECT seller, day FROM orders WHERE seller = 'b' ORDER BY day", `"group_by":["seller","day"]`), "{}",
			`{"key":{"seller":"b","day":1},"rows":[{"seller":"b","day":1}]}`,
			`{"key":{"seller":"b","day":2},"rows":[{"seller":"b","day":2},{"seller":"b","day":2}]}`)
		r.gives(r.bolt("SELECT id FROM orders WHERE id = 0", `"group_by":"id"`), "{}")
		fails(t, r.run(r.bolt("SELECT seller FROM orders ORDER BY id", `"group_by":"seller"`), "{}")[0].Err, topology.KindPermanent, `key "b" comes again`)
		fails(t, r.run(r.bolt("SELECT id, day FROM orders", `"group_by":"seller"`), "{}")[0].Err, topology.KindPermanent, "gives id, day")

		r.numbers()
		wide := r.pick("repeat('x', 20000)", "repeat('x', 20000)", "hex(zeroblob(10000))")
		fails(t, r.run(r.bolt("SELECT 1 AS k, "+wide+" AS v FROM thousand", `"group_by":"k"`), "{}")[0].Err, topology.KindPermanent, "16 MiB")
	})
}

func TestLargeReportIsSpilledGroupByGroup(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		const sellers, each, spillAt = 2000, 100, 50
		r.numbers()
		bolt := r.bolt(`SELECT (a.n * 200 + b.n) % 2000 AS seller, a.n * 200 + b.n AS id
			FROM thousand a, thousand b WHERE b.n < 200 ORDER BY seller, id`, `"group_by":"seller"`)
		var groups int64
		take := func(emissions []turn.Emission) {
			if len(emissions) > spillAt {
				t.Fatalf("%d groups were held at once", len(emissions))
			}
			for _, e := range emissions {
				var rows int64
				for _, row := range e.Fields.Get("rows").Elements() {
					if row.Get("id") != value.Int(rows*sellers+groups) {
						t.Fatalf("row %d of group %d is %v", rows, groups, row)
					}
					rows++
				}
				if key := e.Fields.Get("key"); key != value.Int(groups) || rows != each {
					t.Fatalf("group %d has the key %v and %d rows", groups, key, rows)
				}
				groups++
			}
		}
		results, rest := hosted.Execute(t.Context(), bolt, turn.Host{Spill: take, SpillAt: spillAt}, empty, empty)
		if take(rest); groups != sellers || results[0].Err != nil || results[1].Reached {
			t.Errorf("got %d groups, and the results %+v", groups, results)
		}
	})
}

// running counts this database's other statements that mention the table thousand.
func (r *rig) running() string {
	return r.pick(
		"SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE '%thous' || 'and%' AND backend_type = 'client backend'",
		"SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND INFO LIKE CONCAT('%thous', 'and%')", "SELECT 0")
}

const endlessJoin = "FROM thousand a, thousand b, thousand c, thousand d"

// Without the hint, MySQL takes half a minute over the first row.
const endlessRows = "SELECT /*+ NO_BNL() */ 7 AS n " + endlessJoin

// The results here never end, so only a bolt that streams can emit any of them.
func TestCancellingStopsAStream(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.numbers()
		cases := map[topology.Bolt]int{r.bolt(endlessRows): 100}
		cases[r.bolt("WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c WHERE n < "+r.pick("1e15", "999", "1e15")+") SELECT n FROM c", `"group_by":"n"`)] = 100
		for bolt, spillAt := range cases {
			ctx, cancel := context.WithCancel(t.Context())
			spills := 0
			results, _ := hosted.Execute(ctx, bolt, turn.Host{SpillAt: spillAt, Spill: func([]turn.Emission) { spills++; cancel() }}, empty)
			if fails(t, results[0].Err, topology.KindRetry, "stopped"); spills != 1 || !errors.Is(results[0].Err, context.Canceled) {
				t.Errorf("%d spills, and then %v", spills, results[0].Err)
			}
			r.await(r.running(), "0")
		}
		r.gives(r.bolt("SELECT 1 AS n"), "{}", `{"n":1}`)
	})
}

func TestTimeoutStopsTheSearchForALaterRow(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.numbers()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		// The delay lets the search begin. If it has not, the result is the same.
		host := turn.Host{SpillAt: 1, Spill: func([]turn.Emission) { time.AfterFunc(50*time.Millisecond, cancel) }}
		results, _ := hosted.Execute(ctx, r.bolt("SELECT 0 AS n UNION ALL SELECT COUNT(*) "+endlessJoin), host, empty)
		fails(t, results[0].Err, topology.KindRetry, "stopped")
	}, sqlite)
}

func TestCancellingStopsASilentQueryAtTheServer(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.numbers()
		r.Exec(t, "CREATE TABLE t (n BIGINT)")
		const slow = "SELECT SUM(a.n % (b.n + c.n + d.n + 1)) AS n " + endlessJoin
		for _, query := range []string{slow, "INSERT INTO t " + slow} {
			ctx, cancel := context.WithCancel(t.Context())
			bolt, ended := r.bolt(query), make(chan error, 1)
			go func() {
				results, _ := hosted.Execute(ctx, bolt, turn.Host{}, empty)
				ended <- results[0].Err
			}()
			r.await(r.running(), "1")
			cancel()
			fails(t, <-ended, topology.KindRetry, "stopped")
			r.await(r.running(), "0")
		}
	}, postgres, mysql)
}

func TestReadCannotWriteThroughAFunction(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.Exec(t, "CREATE TABLE t (n INT)")
		r.gives(r.bolt(r.pick(
			"CREATE FUNCTION sneak() RETURNS INT LANGUAGE sql AS $$ INSERT INTO t VALUES (1); SELECT 1 $$",
			"CREATE FUNCTION sneak() RETURNS INT BEGIN INSERT INTO t VALUES (1); RETURN 1; END", "")), "{}", `{"rowsAffected":0}`)
		fails(t, r.run(r.bolt("SELECT sneak() AS n"), "{}")[0].Err, topology.KindPermanent, "writes: true")
		r.gives(r.bolt("SELECT sneak() AS n", `"writes":true`), "{}", `{"n":1}`)
		r.holds("SELECT n FROM t", "1")
	}, postgres, mysql)
}
