//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func TestIncrementsHappenOnceThroughKills(t *testing.T) {
	for name, fresh := range map[string]func(testing.TB) *testservice.Database{"sqlite": testservice.SQLite, "mysql": testservice.MySQL} {
		t.Run(name, func(t *testing.T) {
			s, db, total := newSite(t), fresh(t), scale(1500, 30_000)
			db.Exec(t, "CREATE TABLE totals (n INT)", "INSERT INTO totals VALUES (0)")
			s.setenv("DB_URL", db.URL)
			s.write("in.jsonl", strings.Join(numbered(`{"n":%d}`, total), "\n"))
			s.write("t.yaml", `name: t
integrations: {db: {type: sql, url: "${DB_URL}"}}
spouts: {in: {type: file, path: in.jsonl, max_pending: 300}}
bolts:
  add: {type: sql, integration: db, inputs: [in], parallelism: 2, rate_limit: 2000, exactly_once: true, query: "UPDATE totals SET n = n + 1; SELECT n FROM totals"}
  out: {type: file, inputs: [add], path: out.jsonl}
`)
			for part := 1; part <= 3; part++ {
				p := s.start("run", "t.yaml")
				await.Until(t, "more rows are out", func() bool { return len(s.lines("out.jsonl")) >= part*total/5 })
				p.kill()
			}
			s.run(0, "run", "t.yaml")
			// Each increment has emitted the total that it made, so none of them is lost or doubled.
			if got := db.Column(t, "SELECT n FROM totals")[0]; got != fmt.Sprint(total) || distinct(s.lines("out.jsonl")) != total {
				t.Errorf("the total is %s, and %d totals were emitted, for %d lines", got, distinct(s.lines("out.jsonl")), total)
			}
			if rows := len(db.Column(t, "SELECT name FROM gale_receipts")); rows > 60 {
				t.Errorf("gale_receipts has %d rows", rows)
			}
		})
	}
}

// The ordinary way to recover is to mend the topology after a crash, run it, and replay its dead letters.
func TestMendingAfterACrashWritesNothingTwice(t *testing.T) {
	for name, prep := range map[string]string{
		"a tuple fails": `query: 'if .body.n %% 10 == %d then error("bad") end'`,
		"a row fails":   `query: ., checks: ['.body.n %% 10 != %d']`,
	} {
		t.Run(name, func(t *testing.T) {
			const total = 2000
			s, db := newSite(t), testservice.SQLite(t)
			db.Exec(t, "CREATE TABLE hits (n INT)")
			s.setenv("DB_URL", db.URL)
			s.write("in.jsonl", strings.Join(numbered(`{"n":%d}`, total), "\n"))
			version := func(failing int, changes ...string) {
				s.write("t.yaml", strings.NewReplacer(changes...).Replace(`name: t
integrations: {db: {type: sql, url: "${DB_URL}"}}
spouts: {in: {type: file, path: in.jsonl, max_pending: 300}}
bolts:
  prep: {type: jq, inputs: [in], `+fmt.Sprintf(prep, failing)+`}
  add: {type: sql, integration: db, inputs: [prep], exactly_once: true, query: "INSERT INTO hits VALUES (:n)", args: {n: "{{ .body.n }}"}}
`))
			}
			version(0, "exactly_once", "rate_limit: 200, exactly_once")
			p := s.start("run", "t.yaml")
			await.Until(t, "rows are written", func() bool { return len(db.Column(t, "SELECT n FROM hits")) >= 100 })
			p.kill()

			p = s.start("dead", "replay", "t")
			p.wait(1)
			p.logged("the last run of t crashed")
			for want, change := range map[string][]string{
				`no longer leads from prep.default to add`: {"prep", "prepare"},
				`"plus" has exactly_once under another`:    {"add:", "plus:"},
				`"add" has exactly_once under another`:     {"[prep]", "[{from: prep, fields: [body.n]}]"},
			} {
				version(11, change...)
				p = s.start("run", "t.yaml")
				p.wait(1)
				p.logged(want)
			}

			version(11)
			<-s.start("run", "t.yaml").exited // with 3 if letters are left of the messages that were acknowledged
			s.run(0, "dead", "replay", "t")
			if rows := db.Column(t, "SELECT n FROM hits"); len(rows) != total || distinct(rows) != total {
				t.Errorf("%d rows, of which %d differ, for %d lines", len(rows), distinct(rows), total)
			}
		})
	}
}

func TestExactlyOnceIsRefusedWhereItCannotHold(t *testing.T) {
	s := newSite(t)
	const head = `name: t
integrations: {db: {type: sql, url: "sqlite:x.db"}, rabbit: {type: rabbitmq, url: "amqp://127.0.0.1"}}
spouts:
  lines: {type: file, path: in.jsonl}
  queue: {type: rabbitmq, integration: rabbit, queue: q}
  named: {type: rabbitmq, integration: rabbit, queue: q, id: .body.id}
bolts:
  rest: {type: discard, inputs: [queue, named]}
  batch: {type: script, inputs: [lines], script: "function process(n, rows) { return rows }"}
  prep: {type: jq, query: .}
  loop: {type: script, inputs: [lines], script: "function process(rows) { rows.forEach(() => bolt.withName('prep').execute()) }"}
  rows: {type: window, inputs: [batch, queue], size: 1m, aggregate: {n: {count: .}}}
  add: `
	const add = `{type: sql, integration: db, exactly_once: true, query: "DELETE FROM t", inputs: `
	for bolt, want := range map[string]string{
		add + "[lines, named, rows]}":           "",
		add + "[queue]}":                        `spout "queue" gives a message a new id .* such as id: `,
		add + "[rows.late]}":                    `spout "queue" gives a message a new id`,
		add + "[batch]}":                        `function process of "batch" .* use processRow`,
		add + "[prep]}":                         `function process of "loop"`,
		add + "[]}":                             `has no inputs`,
		add + "[{from: lines, grouping: all}]}": `with the all grouping`,
		"{type: log, exactly_once: true}":       `a bolt of type log has no transaction`,
		strings.Replace(add, "DELETE", "SELECT 1", 1) + "[lines]}": `only reads`,
	} {
		s.write("t.yaml", head+bolt+"\n")
		p := s.start("validate", "t.yaml")
		<-p.exited
		if said := p.stdout.String() + p.stderr.String(); p.command.ProcessState.Success() != (want == "") {
			t.Errorf("%s: %s", bolt, said)
		} else {
			wantMatch(t, want, said)
		}
	}
}

func TestDeadLettersNameTheirSourceAndAreMendedByAnEdit(t *testing.T) {
	s, kafka := newSite(t), testservice.SharedKafka(t)
	topic := kafka.Topic(t, 2)
	kafka.Produce(t, &kgo.Record{Topic: topic, Partition: 1, Value: []byte(`{"total":1}`)}, &kgo.Record{Topic: topic, Partition: 1, Value: []byte(`{"total":"7"}`)})
	s.write("in.csv", "total,note\n2,\"two\nlines\"\n\nten,\n")
	s.write("t.yaml", fmt.Sprintf(`name: t
integrations: {kafka: {type: kafka, brokers: [%q]}}
spouts:
  log: {type: kafka, integration: kafka, topics: [%[2]s], group: %[2]s, until: {caught_up: true}}
  rows: {type: file, path: in.csv, format: csv}
bolts:
  unwrap: {type: jq, inputs: [log, rows], query: '.record.value // (.body | .total |= (tonumber? // .)) | {total}'}
  seen: {type: dedupe, inputs: [unwrap], key: .total}
  double: {type: jq, inputs: [{from: seen, durable: true}], query: '{total: (.total + 100)}'}
  out: {type: file, inputs: [double], path: out.jsonl}
`, kafka.Addr, topic))
	s.run(3, "run", "t.yaml")
	shown := s.run(0, "dead", "show", "t")
	wantMatch(t, `source +log: topic `+topic+`, partition 1, offset 1\n`, shown)
	wantMatch(t, `source +rows: \S*in.csv, line 5\n`, shown)

	s.run(2, "dead", "replay", "t", "--edit", ".total |=")
	for edit, want := range map[string]string{".total |= tonumber": "ten", ".total": "a tuple is an object", "., .": "several results"} {
		p := s.start("dead", "replay", "t", "--edit", edit)
		p.wait(1)
		p.logged("nothing was replayed: the edit of .*" + want)
	}
	s.run(3, "dead", "replay", "t", "--edit", ".total |= (tonumber? // .)")
	wantMatch(t, `"source": ?"rows: \S*in.csv, line 5"`, s.run(0, "dead", "list", "t", "--json"))
	s.run(0, "dead", "replay", "t", "--edit", ".total = 10")
	wantOnce(t, "out", []string{`{"total":101}`, `{"total":102}`, `{"total":107}`, `{"total":110}`}, s.lines("out.jsonl"))
}
