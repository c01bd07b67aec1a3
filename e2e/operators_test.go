//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// operatorsTopology gives the same events to each operator, and turns what they emit into lines of
// text. A crash may repeat a tuple with its id. The window "tally" leaves such repeats out, as all
// state does, so a line that it counts twice was emitted twice. The arguments are the broker, the
// topic, the operators' parallelism, and further settings of the spout.
const operatorsTopology = `name: t
integrations: {kafka: {type: kafka, brokers: [%q]}}
spouts:
  in: {type: kafka, integration: kafka, topics: [%s], group: %[2]s, max_pending: 100, %[4]s}
bolts:
  events: {type: jq, inputs: [{from: in, fields: [record.key]}], query: .record.value}
  kinds: {type: filter, inputs: [{from: events, fields: [key]}], routes: [{stream: a, when: .kind == "a"}, {stream: b}]}

  dedupe: {type: dedupe, parallelism: %[3]d, inputs: [kinds.a, kinds.b], key: "[.key, .kind]"}
  throttle: {type: throttle, parallelism: %[3]d, inputs: [kinds.a, kinds.b], key: .key, limit: 7, per: 1h}
  delay: {type: delay, parallelism: %[3]d, inputs: [kinds.a, kinds.b], key: .key, until: .due, cancel: kinds.b}
  match: {type: match, parallelism: %[3]d, inputs: [kinds.a, kinds.b], key: .key, within: 30s, idle: 1h, optional: [kinds.a, kinds.b]}
  clock:
    type: script
    parallelism: %[3]d
    inputs: [{from: events, fields: [key]}]
    script: |
      function processRow(rowNo, row, context) {
        const waiting = context.state.get() ?? {}
        if (row.kind == "a") {
          context.timers.set("" + row.n, row.due)
          context.state.set({...waiting, [row.n]: true})
        } else {
          Object.keys(waiting).forEach(name => context.timers.clear(name))
          context.state.set({})
        }
        return null
      }
      function onTimer(name, context) {
        const {[name]: waited, ...rest} = context.state.get()
        context.state.set(rest)
        return {line: "clock " + name + " " + waited}
      }
  minutes:
    type: script
    parallelism: %[3]d
    inputs: [{from: events, fields: [key]}]
    state: {time: .at, lag: 10s, idle: 1h}
    script: |
      function processRow(rowNo, row, context) {
        const counts = context.state.get() ?? {}, minute = Math.floor(row.at / 60000)
        context.state.set({...counts, [minute]: (counts[minute] ?? 0) + 1})
        context.timers.set("" + minute, (minute + 1) * 60000)
        return null
      }
      function onTimer(minute, context) {
        const {[minute]: n, ...rest} = context.state.get()
        context.state.set(rest)
        return {line: ["minutes", context.state.key, minute, n].join(" ")}
      }

  first: {type: jq, inputs: [dedupe], query: '{line: "first \(.n)"}'}
  duplicate: {type: jq, inputs: [dedupe.duplicate], query: '{line: "duplicate \(.n)"}'}
  passed: {type: jq, inputs: [throttle], query: '{line: "passed \(.n)"}'}
  suppressed: {type: jq, inputs: [throttle.suppressed], query: '{line: "suppressed \(.n)"}'}
  due: {type: jq, inputs: [delay], query: '{line: "due \(.n)"}'}
  cancelled: {type: jq, inputs: [delay.cancelled], query: '{line: "cancelled \(.n)"}'}
  pair: {type: jq, inputs: [match], query: '{line: "pair \(.a.n) \(.b.n)"}'}
  tally:
    type: window
    inputs: &lines [first, duplicate, passed, suppressed, due, cancelled, pair, clock, minutes]
    key: .line
    count: 1000
    aggregate: {n: {count: .}}
  progress: {type: file, inputs: *lines, path: progress.txt, value: "{{ .line }}"}
  out: {type: file, inputs: [tally], path: out.txt, format: text, value: "{{ .key }} x{{ .n }}"}
`

// operatorEvent is an event of the kind "a" or "b". A "b" cancels the earlier "a"s of its key.
type operatorEvent struct {
	n, key    int
	kind      string
	at        time.Time
	cancelled bool
}

// operatorEvents makes an event for each second, up to five seconds out of order. Keys come and go,
// so that each operator has new keys and old ones all the time.
func operatorEvents(total int) []operatorEvent {
	random := rand.New(rand.NewPCG(1, 2))                          //nolint:gosec // seeded on purpose
	began := time.Now().Add(-24 * time.Hour).Truncate(time.Minute) // Kafka deletes records that are a week old
	events := make([]operatorEvent, total)
	for n := range events {
		kind, at := []string{"a", "a", "b"}[random.IntN(3)], began.Add(time.Duration(n-random.IntN(6))*time.Second)
		events[n] = operatorEvent{n: n, key: n/12 + random.IntN(40), kind: kind, at: at}
	}
	for n, e := range events {
		events[n].cancelled = slices.ContainsFunc(events[n:], func(later operatorEvent) bool { return later.key == e.key && later.kind == "b" })
	}
	return events
}

// operatorModel returns the lines that operatorsTopology must give.
func operatorModel(events []operatorEvent) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)+" x1") }
	byKey := map[int][]operatorEvent{}
	for _, e := range events {
		byKey[e.key] = append(byKey[e.key], e)
	}
	for key, ofKey := range byKey {
		seen, minutes := map[string]bool{}, map[int64]int{}
		for i, e := range ofKey {
			if seen[e.kind] {
				add("duplicate %d", e.n)
			} else {
				add("first %d", e.n)
			}
			seen[e.kind] = true
			if i < 7 {
				add("passed %d", e.n)
			} else {
				add("suppressed %d", e.n)
			}
			if e.kind == "a" && e.cancelled {
				add("cancelled %d", e.n)
			} else if e.kind == "a" {
				add("due %d", e.n)
				add("clock %d true", e.n)
			}
			partners := slices.DeleteFunc(slices.Clone(ofKey), func(other operatorEvent) bool {
				return other.kind == e.kind || other.at.Sub(e.at).Abs() > 30*time.Second
			})
			switch {
			case len(partners) == 0 && e.kind == "a":
				add("pair %d null", e.n)
			case len(partners) == 0:
				add("pair null %d", e.n)
			case e.kind == "a":
				for _, other := range partners {
					add("pair %d %d", e.n, other.n)
				}
			}
			minutes[e.at.Unix()/60]++
		}
		for minute, n := range minutes {
			add("minutes %d %d %d", key, minute, n)
		}
	}
	return lines
}

func TestOperatorsAgreeWithTheirModelThroughKillsAndRescaling(t *testing.T) {
	f, kafka := newFleet(newSite(t), false), testservice.SharedKafka(t)
	topic, events := kafka.Topic(t, 3), operatorEvents(scale(2400, 20_000))
	want, quarters := operatorModel(events), slices.Collect(slices.Chunk(events, len(events)/4))
	// feed produces a quarter of the events, and returns when the operators are at work on them.
	// What is to be cancelled waits for a day, so that no result depends on the machine's speed. The
	// rest comes due within three seconds, and so before, during and after the next fault.
	feed := func(quarter int) {
		var batch []*kgo.Record
		for _, e := range quarters[quarter] {
			due := time.Now().Add(time.Duration(e.n%30) * 100 * time.Millisecond)
			if e.cancelled {
				due = due.Add(24 * time.Hour)
			}
			event := fmt.Appendf(nil, `{"n":%d,"key":%d,"kind":%q,"at":%d,"due":%d}`, e.n, e.key, e.kind, e.at.UnixMilli(), due.UnixMilli())
			batch = append(batch, &kgo.Record{Topic: topic, Key: fmt.Append(nil, e.key), Value: event, Timestamp: e.at})
		}
		kafka.Produce(t, batch...)
		f.awaitLines("progress.txt", len(want)*quarter/4+len(want)/16)
	}
	replace := func(name string) {
		f.workers[name].kill()
		f.join(name)
	}
	f.join("a", "b")
	f.submit(fmt.Sprintf(operatorsTopology, kafka.Addr, topic, 2, ""))
	f.awaitTasksOn("t", "a", "b")
	feed(0)
	replace("a")
	feed(1)
	f.submit(fmt.Sprintf(operatorsTopology, kafka.Addr, topic, 3, ""))
	f.awaitTasksOn("t", "a", "b")
	feed(2)
	replace("b")
	feed(3)
	f.submit(fmt.Sprintf(operatorsTopology, kafka.Addr, topic, 3, "until: {caught_up: true}"))
	f.awaitLines("out.txt", 1)
	f.awaitStatus("t", "has finished", func(t inspect.Topology) bool { return t.State == "finished" })

	if dead := f.dead("t"); len(dead) > 0 {
		t.Errorf("%d dead letters, the first: %+v", len(dead), dead[0])
	}
	tally(t, "the tally", want, f.lines("out.txt"))
	t.Logf("the kills repeated %d of %d lines", len(f.lines("progress.txt"))-len(want), len(want))
}
