//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/topology"
)

// says runs a command that must end with that code and message.
func (s *site) says(code int, want string, args ...string) {
	s.t.Helper()
	p := s.start(args...)
	p.wait(code)
	p.logged(want)
}

func TestTableEnrichesEveryClickAlsoAfterAPurge(t *testing.T) {
	const users, clicks = 50_000, 2000
	f, kafka := newFleet(newSite(t), true), testservice.SharedKafka(t)
	userTopic, clickTopic := kafka.Topic(t, 3), kafka.Topic(t, 2)
	var rows []*kgo.Record
	for n := range users {
		rows = append(rows, &kgo.Record{Topic: userTopic, Key: fmt.Appendf(nil, "u%d", n), Value: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	kafka.Produce(t, rows...)
	f.join("a --label at=a", "b --label at=b")
	var want []string
	for round := range 2 {
		var values []string
		for n := users - 1 - round; len(values) < clicks; n -= users / clicks {
			values, want = append(values, fmt.Sprintf(`{"user":"u%d"}`, n)), append(want, fmt.Sprintf(`["u%d",%[1]d]`, n))
		}
		kafka.Produce(t, records(clickTopic, values)...)
		f.submit(`name: t
integrations: {kafka: {type: kafka, brokers: ["` + kafka.Addr + `"]}}
spouts:
  clicks: {type: kafka, integration: kafka, topics: [` + clickTopic + `], group: ` + clickTopic + `, placement: {at: a}}
  users: {type: kafka, integration: kafka, topics: [` + userTopic + `], group: ` + userTopic + `, start: latest, parallelism: 2, placement: {at: b}}
bolts:
  with_user:
    type: table
    inputs: [{from: users, fields: [record.key]}, {from: clicks, fields: [record.value.user]}]
    rows: users
    value: .record.value
    into: user
    parallelism: 2
  out: {type: file, inputs: [with_user], path: out.txt, value: {jq: "[.record.value.user, .user.n]"}}
`)
		f.awaitLines("out.txt", len(want))
		f.run(0, "kill", "t", "--purge")
		wantOnce(t, "out.txt", want, f.lines("out.txt"))
	}
}

func TestANewGroupIsRefusedAndRewindReadsAgain(t *testing.T) {
	const hours, each = 4, 25
	f, kafka := newFleet(newSite(t), true), testservice.SharedKafka(t)
	topic, began := kafka.Topic(t, 2), time.Now().Add(-24*time.Hour).Truncate(time.Hour).UTC()
	var sent []*kgo.Record
	for n := range hours * each {
		at := began.Add(time.Duration(n+1)*time.Hour/each - time.Millisecond) // so that the last window closes as soon as the topic is idle
		sent = append(sent, &kgo.Record{Topic: topic, Key: fmt.Append(nil, n), Value: []byte("{}"), Timestamp: at})
	}
	kafka.Produce(t, sent...)
	file := `name: t
integrations: {kafka: {type: kafka, brokers: ["` + kafka.Addr + `"]}}
spouts:
  in: {type: kafka, integration: kafka, topics: [` + topic + `], group: ` + topic + `}
bolts:
  total:
    type: script
    inputs: [{from: in, grouping: global}]
    script: "function processRow(_, row, context) { const n = (context.state.get() ?? 0) + 1; context.state.set(n); return {n} }"
  hourly: {type: window, inputs: [in], size: 1h, idle: 200ms, lag: 0s, aggregate: {n: {count: .}}}
  totals: {type: file, inputs: [total], path: totals.txt, value: {jq: .n}}
  hours: {type: file, inputs: [hourly], path: hours.txt, value: {jq: .n}}
`
	f.join("a", "b")
	f.submit(file)
	var totals, rows int
	expect := func(last, hours int) {
		t.Helper()
		totals, rows = totals+hours*each, rows+hours
		f.awaitLines("totals.txt", totals)
		f.awaitLines("hours.txt", rows)
		if got := f.lines("totals.txt"); len(got) != totals || got[totals-1] != fmt.Sprint(last) {
			t.Errorf("the total is %s after %d lines, want %d after %d", got[len(got)-1], len(got), last, totals)
		}
		if got := f.lines("hours.txt"); !slices.Equal(got, slices.Repeat([]string{fmt.Sprint(each)}, rows)) || len(f.dead("t")) > 0 {
			t.Errorf("the hours are %v, and the dead letters %v", got, f.dead("t"))
		}
	}
	expect(hours*each, hours)

	f.write("t.yaml", strings.Replace(file, "group: ", "group: new-", 1))
	f.fails(`(?s)into state a second time.*has the group "new-.*gale rewind t in`, "submit", "t.yaml")
	f.write("t.yaml", strings.Replace(file, "group: ", "start: 2020-01-01, group: ", 1))
	f.says(0, `the new start of .*in.* has no effect`, "submit", "t.yaml", "--dry-run")
	f.says(2, `state of "total" and "hourly"; add --reset-state`, "rewind", "t", "in", "--to", "2d")
	f.says(2, "has no offset from UTC", "rewind", "t", "in", "--to", "2020-01-01T10:00")
	f.says(2, `has no spout "total"`, "rewind", "t", "total", "--to", "earliest")

	f.run(0, "rewind", "t", "in", "--to", "2d", "--reset-state")
	expect(hours*each, hours)

	f.run(0, "pause", "t")
	f.run(0, "rewind", "t", "in", "--to", began.Add(3*time.Hour).Format(time.RFC3339), "--reset-state")
	f.awaitStatus("t", "is still paused", func(t inspect.Topology) bool { return t.Paused })
	f.run(0, "resume", "t")
	expect(each, 1)
}

func TestRewindOfARunReloadsItsTable(t *testing.T) {
	s := newSite(t)
	s.write("users.jsonl", `{"id":1,"name":"Ada"}`+"\n")
	s.write("clicks.jsonl", `{"id":1}`+"\n")
	s.write("t.yaml", `name: t
spouts:
  users: {type: file, path: users.jsonl}
  clicks: {type: file, path: clicks.jsonl}
  never: {type: cron, schedule: "@every 1000h"}
  inbox: {type: http, listen: "127.0.0.1:0", path: /users}
bolts:
  all: {type: jq, inputs: [users, never, inbox], query: .}
  named: {type: table, inputs: [all, clicks], key: .body.id, rows: all, value: .body.name, into: name}
  out: {type: file, inputs: [named], path: out.txt, value: {jq: .name}}
`)
	gale := s.start("run", "t.yaml")
	s.awaitLines("out.txt", 1)
	s.says(1, "is running under `gale run`", "rewind", "t", "clicks", "--to", "earliest")
	gale.terminate()
	s.says(2, "cannot be rewound", "rewind", "t", "never", "--to", "earliest")
	s.says(2, "can only be rewound --to earliest", "rewind", "t", "clicks", "--to", "1h")

	t.Run("a reset that was interrupted", func(t *testing.T) { // whose end closes the store
		_, err := runstate.Rewind{ID: topology.NewID(), Resetting: true}.Save(t.Context(), storetest.At(t, filepath.Join(s.dir, ".gale")), "t", "users")
		check(t, err)
	})
	s.says(1, "repeat `gale rewind t users`", "run", "t.yaml")
	if out := s.run(0, "rewind", "t", "users", "--to", "earliest", "--reset-state"); !strings.Contains(out, `deleted the state of "named" (1 value)`) {
		t.Errorf("it said %q", out)
	}
	s.run(0, "rewind", "t", "clicks", "--to", "earliest")
	gale = s.start("run", "t.yaml")
	s.awaitLines("out.txt", 2)
	gale.terminate()
	if got := s.lines("out.txt"); len(got) != 2 || got[0] != got[1] || !strings.Contains(got[1], "Ada") {
		t.Errorf("it wrote %q", got)
	}
}

func TestAFileIsCountedAgainOnlyOnPurpose(t *testing.T) {
	s := newSite(t)
	s.write("in.jsonl", "{}\n{}\n")
	const unfinished = `name: t
spouts:
  lines: {type: file, path: in.jsonl}
  never: {type: cron, schedule: "@every 1000h"}
bolts:
  total: {type: window, inputs: [lines], emit: each, aggregate: {n: {count: .}}}
  out: {type: file, inputs: [total], path: out.txt, value: {jq: .n}}
`
	runUntil := func(want ...string) {
		t.Helper()
		gale := s.start("run", "t.yaml")
		s.awaitLines("out.txt", len(want))
		gale.terminate()
		if got := s.lines("out.txt"); !slices.Equal(got, want) {
			t.Fatalf("the totals are %v, want %v", got, want)
		}
	}
	s.write("t.yaml", unfinished)
	runUntil("1", "2")
	s.run(0, "rewind", "t", "lines", "--to", "earliest", "--keep-state")
	runUntil("1", "2", "3", "4")

	s.write("t.yaml", strings.ReplaceAll(unfinished, "lines", "renamed"))
	s.says(1, "into state a second time", "run", "t.yaml")

	finishing := strings.Replace(unfinished, "  never:", "  # never:", 1)
	s.write("t.yaml", finishing)
	s.run(0, "run", "t.yaml")
	s.run(0, "run", "t.yaml")
	s.write("t.yaml", strings.ReplaceAll(finishing, "lines", "renamed"))
	s.run(0, "run", "t.yaml") // a run that finished leaves nothing to count twice
}

func TestATableIsLoadedByAQueryAtTheStartAndAtARewind(t *testing.T) {
	s, db := newSite(t), testservice.SQLite(t)
	db.Exec(t, "CREATE TABLE users (id INTEGER, name TEXT)", "INSERT INTO users VALUES (1, 'Ada')")
	s.write("clicks.jsonl", `{"id":1}`+"\n")
	s.write("t.yaml", `name: t
integrations: {db: {type: sql, url: "`+db.URL+`"}}
spouts:
  begin: {type: start}
  clicks: {type: file, path: clicks.jsonl}
  never: {type: cron, schedule: "@every 1000h"}
bolts:
  users: {type: sql, integration: db, inputs: [begin, never], query: "SELECT id, name FROM users"}
  named: {type: table, inputs: [{from: users, fields: [id]}, {from: clicks, fields: [body.id]}], rows: users, value: .name, into: name}
  out: {type: file, inputs: [named], path: out.txt, format: text, value: {jq: .name}}
`)
	gale := s.start("run", "t.yaml")
	s.awaitLines("out.txt", 1)
	gale.terminate()

	db.Exec(t, "UPDATE users SET name = 'Eve'")
	s.run(0, "rewind", "t", "begin", "--to", "earliest", "--keep-state")
	s.run(0, "rewind", "t", "clicks", "--to", "earliest")
	gale = s.start("run", "t.yaml")
	s.awaitLines("out.txt", 2)
	gale.terminate()
	if got := s.lines("out.txt"); !slices.Equal(got, []string{"Ada", "Eve"}) {
		t.Errorf("it wrote %q", got)
	}
}

func TestACaseHasItsRowsFirst(t *testing.T) {
	s := newSite(t)
	s.write("t.yaml", `name: t
spouts:
  clicks: {type: file, path: clicks.jsonl}
  users: {type: file, path: users.jsonl}
bolts:
  named: {type: table, inputs: [users, clicks], key: .body.id, rows: users, value: .body.name, into: name}
  minutes: {type: window, inputs: [named], size: 1m, time: '.body.at // "2029-01-01"', aggregate: {n: {count: .}}}
`)
	s.write("t_test.yaml", `cases:
  the spout of the rows holds no window open:
    steps:
      - given: {clicks: [{body: {id: 1, at: "2029-01-01T00:00:00Z"}}], users: [{body: {id: 1, name: Ada}}]}
      - given: {clicks: [{body: {id: 1, at: "2029-01-01T00:05:00Z"}}]}
      - wait: 2s
    end: false
    expect: {streams: {minutes: [{n: 1}]}}
  in one step:
    steps:
      - given: {clicks: [{body: {id: 1}}], users: [{body: {id: 1, name: Ada}}]}
      - given: {clicks: [{body: {id: 1}}], users: [{body: {id: 1, name: Eve}}]}
    expect: {streams: {named: [{name: Ada}, {name: Eve}]}, ordered: true}
  without rows:
    given: {clicks: [{body: {id: 1}}]}
    end: false
    expect: {streams: {named: [{name: null}]}}
`)
	s.run(0, "test", "t.yaml")
}
