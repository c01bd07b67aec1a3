//go:build linux

package wide

import (
	"database/sql"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/testkit/testservice"
)

// database is a kind of them. The floor uses its driver through database/sql, with a prepared statement.
type database struct {
	name, driver string
	create       func(testing.TB) *testservice.Database
	source       func(*url.URL) string
	upsert       string
}

func sqlTrials() (all []trial) {
	const onConflict = "ON CONFLICT (id) DO UPDATE SET price = excluded.price"
	for _, db := range []database{
		{"SQLite", "sqlite", testservice.SQLite, func(u *url.URL) string { return u.Path + "?_pragma=journal_mode(wal)" }, onConflict},
		{"PostgreSQL", "pgx", testservice.Postgres, (*url.URL).String, onConflict},
		{"MySQL", "mysql", testservice.MySQL, func(u *url.URL) string { return fmt.Sprintf("%s@tcp(%s)%s?tls=preferred", u.User, u.Host, u.Path) }, "ON DUPLICATE KEY UPDATE price = VALUES(price)"},
	} {
		all = append(all, db.writes("insert", ""), db.writes("upsert", db.upsert), db.lookups(), db.rows())
	}
	return all
}

const ordersTable = "CREATE TABLE orders (id integer PRIMARY KEY, email varchar(100), price double precision, note varchar(200))"

// trial has the table orders, filled with as many rows as rows says.
func (db database) trial(name string, rows func(*run) int, output string) trial {
	return trial{name: db.name + ": " + name, shapes: smallFlat, integration: "{type: sql, url: '<url>'}", prepare: func(t testing.TB, r *run) func() []string {
		d := db.create(t)
		r.URL = d.URL
		statements := []string{ordersTable}
		for first := 0; first < rows(r); first += 5000 {
			var values []string
			for id := first; id < min(first+5000, rows(r)); id++ {
				values = append(values, fmt.Sprintf("(%d, 'u%[1]d@shop.example', %[1]d.25, 'It has shipped')", id))
			}
			statements = append(statements, "INSERT INTO orders VALUES "+strings.Join(values, ","))
		}
		d.Exec(t, statements...)
		if output == "" {
			return nil
		}
		return func() []string { return d.Column(t, output) }
	}}
}

// open also gives a query the driver's own parameters.
func (db database) open(r *run, query string) (*sql.DB, *sql.Stmt) {
	n := 0
	query = regexp.MustCompile(`:\w+`).ReplaceAllStringFunc(query, func(string) string {
		if n++; db.driver == "pgx" {
			return fmt.Sprint("$", n)
		}
		return "?"
	})
	pool := must(sql.Open(db.driver, db.source(must(url.Parse(r.URL)))))
	return pool, must(pool.Prepare(query))
}

// writes has 500 rows in a transaction, as the bolt does. Half of an upsert's rows are there already.
func (db database) writes(name, suffix string) trial {
	query := "INSERT INTO orders VALUES (:id, :email, :price, :note) " + suffix
	c := db.trial(name, func(r *run) int { return min(len(suffix), 1) * r.N / 2 }, "SELECT concat(id, email, price, note) FROM orders")
	c.bolts = "it: {type: sql, integration: to, inputs: [in], query: '" + query +
		`', args: {id: "{{ .body.id }}", email: "{{ .body.email }}", price: "{{ .body.price }}", note: "{{ .body.text }}"}}`
	c.floor = func(r *run) {
		pool, prepared := db.open(r, query)
		tx := must(pool.Begin())
		statement := tx.Stmt(prepared)
		for o := range r.orders() {
			if must(statement.Exec(o.ID, o.Email, o.Price, o.Text)); o.ID%500 == 499 {
				check(tx.Commit())
				tx = must(pool.Begin())
				statement = tx.Stmt(prepared)
			}
		}
		check(tx.Commit())
	}
	return c
}

type customer struct {
	Email string  `json:"email"`
	Price float64 `json:"price"`
}

func (db database) lookups() trial {
	const query = "SELECT email, price FROM orders WHERE id = :id"
	c := db.trial("lookup", func(*run) int { return 100 }, "")
	c.bolts = "it: {type: sql, integration: to, inputs: [in], query: '" + query + `', args: {id: "{{ .body.counts[0] }}"}, into: found}`
	c.out = `inputs: [it], value: ["{{ .body.id }}", "{{ .found }}"]`
	c.floor = func(r *run) {
		_, prepared := db.open(r, query)
		for o := range r.orders() {
			var found customer
			check(prepared.QueryRow(o.Counts[0]).Scan(&found.Email, &found.Price))
			r.write([]any{o.ID, found})
		}
	}
	return c
}

func (db database) rows() trial {
	const query = "SELECT email, price FROM orders"
	c := db.trial("a report's rows", func(r *run) int { return r.N }, "")
	c.spout, c.bolts, c.out = "{type: start}", "it: {type: sql, integration: to, inputs: [in], query: '"+query+"'}", "inputs: [it]"
	c.floor = func(r *run) {
		_, prepared := db.open(r, query)
		rows := must(prepared.Query())
		for rows.Next() {
			var found customer
			check(rows.Scan(&found.Email, &found.Price))
			r.write(found)
		}
		check(rows.Err())
	}
	return c
}
