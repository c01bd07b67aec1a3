package sql_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	database "github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/internal/testkit/hosted"
	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/receipt"
	"github.com/galestream/gale/topology/value"
)

var onceRun = topology.NewID()

// once returns a bolt that adds each tuple's n to a total, and emits the new total. It is of the start with that number.
func (r *rig) once(round uint64) (topology.Bolt, *receipt.Book) {
	own := *r
	own.task = new(*r.task)
	own.task.Receipts = receipt.NewBook(receipt.Writer{Run: onceRun, Round: round}, r.task.Clock)
	return own.bolt("UPDATE totals SET total = total + :n; SELECT total FROM totals"), own.task.Receipts
}

func (r *rig) makeTotals() {
	r.Exec(r.t, "CREATE TABLE totals (total INT CHECK (total < 1000))", "INSERT INTO totals VALUES (0)")
}

func idOf(n int) topology.ID { return onceRun.Child(topology.ID{}, uint64(n)) }

// add runs a tuple for each number, whose id goes by that number. It returns the totals that are emitted, and the last error.
func (r *rig) add(bolt topology.Bolt, numbers ...int) (totals string, err error) {
	var tuples []topology.Tuple
	for _, n := range numbers {
		tuples = append(tuples, topology.Tuple{ID: idOf(n), Fields: value.Object(value.Field("n", value.Int(int64(n))))})
	}
	results, emissions := hosted.Execute(r.t.Context(), bolt, turn.Host{}, tuples...)
	for i, result := range results {
		if result.Err != nil {
			err = result.Err
		}
		for _, e := range emissions {
			if e.Input == i {
				totals += " " + e.Fields.Get("total").JSON()
			}
		}
	}
	return strings.TrimSpace(totals), err
}

func (r *rig) adds(bolt topology.Bolt, want string, numbers ...int) {
	r.t.Helper()
	if got, err := r.add(bolt, numbers...); got != want || err != nil {
		r.t.Fatalf("adding %v emitted %q with the error %v, want %q", numbers, got, err, want)
	}
}

func TestARepeatAfterACrashEmitsItsRowsAndWritesNothing(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.makeTotals()
		crashed, _ := r.once(1)
		r.adds(crashed, "1 3", 1, 2)
		next, book := r.once(2)
		r.adds(next, "3 7 1", 2, 4, 1)
		r.holds("SELECT total FROM totals", "7")

		// The first only seemed to have crashed, and wakes when its tuples are done and their receipts gone.
		book.Release([]topology.ID{idOf(1), idOf(2), idOf(4)})
		r.adds(next, "15", 8)
		r.holds("SELECT COUNT(*) FROM gale_receipts", "2") // the writer, and the last receipt
		for range 2 {
			_, err := r.add(crashed, 4)
			fails(t, err, topology.KindUnavailable, "a later start")
		}
		r.holds("SELECT total FROM totals", "15")
	})
}

func TestARefusedTupleHasNoReceipt(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.makeTotals()
		bolt, book := r.once(1)
		if totals, err := r.add(bolt, 1, 5000, 2); totals != "1 3" || err == nil || topology.Classify(err).Kind != topology.KindPermanent {
			t.Errorf("it emitted %q, with the error %v", totals, err)
		}
		if _, found := book.Find(idOf(5000)); found {
			t.Error("the refused tuple counts as written")
		}
	})
}

func TestACommitWithoutAnAnswerIsSettledByItsReceipt(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.makeTotals()
		u, err := url.Parse(r.URL + "?sslmode=disable")
		if err != nil {
			t.Fatal(err)
		}
		u.Host = relay(t, u.Host, "UPDATE totals")
		bolt, _ := r.with(database.Config{URL: u.String()}).once(1)
		_, err = r.add(bolt, 1, 2)
		fails(t, err, topology.KindUnavailable, "lost")
		r.adds(bolt, "1 3 7", 1, 2, 4)
		r.holds("SELECT total FROM totals", "7")
	}, postgres, mysql)
}

func TestAMissingPermissionNamesTheStatementsThatMendIt(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.makeTotals()
		user := testservice.Name()
		u, err := url.Parse(r.URL)
		if err != nil {
			t.Fatal(err)
		}
		u.User = url.UserPassword(user, testservice.DatabasePassword)
		r.Exec(t, fmt.Sprintf(r.pick(`CREATE USER "%s" PASSWORD '%s'`, "CREATE USER `%s` IDENTIFIED BY '%s'", ""), user, testservice.DatabasePassword),
			fmt.Sprintf(r.pick(`GRANT SELECT, UPDATE ON totals TO "%s"`, "GRANT SELECT, UPDATE ON totals TO `%s`", ""), user))
		bolt, _ := r.with(database.Config{URL: u.String()}).once(1)
		_, err = r.add(bolt, 1)
		fails(t, err, topology.KindUnavailable, "have an administrator run")
		r.Exec(t, regexp.MustCompile(`run: (.*?); (.*?);`).FindStringSubmatch(err.Error())[1:]...)
		r.adds(bolt, "1", 1)
	}, postgres, mysql)
}

func TestReceiptsStayInTheirSchemaWhateverTheQuerySets(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.Exec(t, "CREATE SCHEMA tenant", "CREATE TABLE tenant.totals (total INT)")
		r.task.Receipts = receipt.NewBook(receipt.Writer{Run: onceRun}, r.task.Clock)
		r.adds(r.bolt("SELECT set_config('search_path', 'tenant', true); INSERT INTO totals VALUES (:n) RETURNING total"), "1", 1)
		r.holds("SELECT COUNT(*) FROM public.gale_receipts", "2")
	}, postgres)
}
