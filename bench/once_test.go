//go:build linux

package bench

import (
	"errors"
	"fmt"
	"testing"

	"github.com/galestream/gale/internal/testkit/testservice"
)

// exactlyOnce times each sink with and without that setting.
func exactlyOnce(t testing.TB) {
	s, rows := newSite(t), size(t, 200_000)
	s.writeInput(rows)
	for _, product := range []struct {
		name  string
		fresh func(testing.TB) *testservice.Database
	}{{"SQLite", testservice.SQLite}, {"PostgreSQL", testservice.Postgres}, {"MySQL", testservice.MySQL}} {
		s.withAndWithout("Inserts into "+product.name, "once-sql", rows, func() (verify func()) {
			db := product.fresh(t)
			db.Exec(t, "CREATE TABLE messages (id INT, name TEXT, body TEXT)")
			s.setenv("DB_URL", db.URL)
			return func() {
				if got := db.Column(t, "SELECT COUNT(*) FROM messages UNION ALL SELECT COUNT(DISTINCT id) FROM messages"); fmt.Sprint(got) != fmt.Sprint([]int{rows, rows}) {
					t.Fatalf("the table has %s rows with %s ids, not %d", got[0], got[1], rows)
				}
			}
		})
	}

	records := size(t, 4_000_000)
	broker, admin := s.kafkaWithLines(records)
	s.withAndWithout("From Kafka to Kafka", "once-kafka", records, func() (verify func()) {
		topic := broker.Topic(t, partitions)
		s.setenv("GROUP", testservice.Name())
		s.setenv("TOPIC", topic)
		return func() {
			verifyTopics(t, broker, []string{topic}, records, false)
			deleted, err := admin.DeleteTopics(t.Context(), topic)
			check(t, errors.Join(err, deleted.Error()))
		}
	})
}

// withAndWithout runs a topology with both values of its variable once. prepare comes before each run.
func (s *site) withAndWithout(workload, topology string, messages int, prepare func() (verify func())) {
	const without, with = "Gale", "Gale, exactly_once"
	run := func(once bool) func() measure {
		return func() measure {
			defer prepare()()
			defer s.remove("data")
			return s.start(s.gale(), "run", "topologies/"+topology+".yaml", "--data", s.path("data"), "--set", fmt.Sprint("once=", once)).wait(messages)
		}
	}
	contest(s.t, workload, entrant{without, run(false)}, entrant{with, run(true)}).ratio("rate", rate, with, without)
}
