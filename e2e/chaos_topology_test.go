//go:build unix

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// chaosTopology differs for each revision, in a script and in a setting.
func chaosTopology(revision int) string {
	return fmt.Sprintf(`name: t
integrations:
  kafka: {type: kafka, brokers: ["${KAFKA_BROKER}"]}
  rabbit: {type: rabbitmq, url: "${AMQP_URL}"}
  sinks: {type: http, url: "${SINKS_URL}"}
  db: {type: sql, url: "${DB_URL}"}
spouts:
  log: {type: kafka, integration: kafka, topics: [events], group: events, parallelism: %[2]d, max_pending: %[3]d}
  queue: {type: rabbitmq, integration: rabbit, queue: events, id: "[.body.key, .body.n]", max_pending: %[3]d}
bolts:
  unwrap:
    type: jq
    parallelism: 2
    inputs: [{from: log, fields: [record.key]}, {from: queue, fields: [body.key]}]
    query: '(.body // .record.value) + {headers: (.record.headers // .headers.tags)}'
  route:
    type: filter
    parallelism: 2
    inputs: [{from: unwrap, fields: [key]}]
    routes: [{stream: deadly, when: .items}, {stream: kept, when: .n %% 10 != 9}]
  label: {type: script, inputs: [route.deadly], script: "const processRow = (n, row) => ({n: row.items.reduce(s => s + row.customer, '').trim().length})"}
  tariff: {type: jq, parallelism: 2, query: "{values}"}
  price:
    type: script
    parallelism: 3
    inputs: [{from: route, stream: kept, fields: [key]}]
    timeout: 5s
    script: |
      function processRow(n, row) { // revision %[1]d
        const answer = bolt.withName("tariff").withParameter("values", row.values).mono()
        if (!answer.ok) throw answer.error
        row.echo = answer.result.values
        row.notes.by = "price"
        return row
      }
  pair:
    type: jq
    parallelism: 2
    inputs: [{from: route, stream: kept, fields: [key]}, price]
    join: true
    query: ".route + {echo: .price.echo}"
  count:
    type: script
    parallelism: 2
    inputs: [{from: pair, fields: [key]}]
    script: |
      function processRow(n, row, context) {
        const {count, sum} = context.state.get() ?? {count: 0, sum: 0}
        context.state.set({count: count + 1, sum: sum + row.n})
        return {...row, ...context.state.get()}
      }
  direct: {type: http, integration: sinks, parallelism: 2, inputs: [{from: price, fields: [key]}], path: /direct, body: "{{ . }}", timeout: %[4]ds}
  counted: {type: http, integration: sinks, parallelism: 2, inputs: [{from: count, fields: [key], durable: true}], path: /counted, body: "{{ . }}"}
  seconds:
    {type: window, parallelism: 2, inputs: [route.kept], key: .key, size: 1s, lag: 100ms, idle: 300ms, aggregate: {ns: {collect: .n}}}
  rows: {type: http, integration: sinks, inputs: [seconds, seconds.late], path: /windows, body: {jq: "{key, ns: (.ns // [.n])}"}}
  copy:
    {type: kafka, integration: kafka, parallelism: 2, inputs: [{from: route, stream: kept, fields: [key]}], topic: copies,
     key: "{{ .key }} {{ .n }} 1", value: {jq: del(.pad)}}
  add: &add
    type: sql
    integration: db
    exactly_once: true
    parallelism: 2
    inputs: [route.kept]
    args: {sink: add}
    query: |
      INSERT INTO hits VALUES (:sink, :key, :n, 1) ON CONFLICT (sink, key, n) DO UPDATE SET times = hits.times + 1 RETURNING key, n, times
  add_plainly: {<<: *add, exactly_once: false, args: {sink: add_plainly}}
  once: {type: kafka, integration: kafka, exactly_once: true, parallelism: 2, inputs: [add], topic: once, key: "{{ .key }} {{ .n }} {{ .times }}"}
`, revision, chaosKafkaTasks, chaosPending, 30+revision)
}

var chaosBolts = []string{"unwrap", "route", "tariff", "price", "pair", "count", "direct", "counted", "seconds", "copy", "add", "once"}

// publish sends a source so many further messages of each key.
func (c *chaos) publish(source chaosSource, each int) []chaosMessage {
	messages := c.ledger.send(source, each)
	var records []*kgo.Record
	var publishings []amqp.Publishing
	for _, m := range messages {
		if body := []byte(m.body()); source == fromKafka {
			records = append(records, &kgo.Record{Topic: "events", Key: []byte(m.key), Value: body, Headers: []kgo.RecordHeader{
				{Key: "tag", Value: []byte("a")}, {Key: "tag", Value: []byte{0, 0xff}}, {Key: "tag"}, {Key: "tag", Value: []byte{}},
			}})
		} else {
			publishings = append(publishings, amqp.Publishing{Body: body, DeliveryMode: amqp.Persistent, Headers: amqp.Table{
				"tags": []any{int64(9007199254740993), []byte{0, 0xff}, amqp.Decimal{Scale: 2, Value: 1050}, nil, ""},
			}})
		}
	}
	if source == fromKafka {
		c.kafka.Produce(c.t, records...)
	} else {
		c.rabbit.PublishMessages(c.t, "events", publishings...)
	}
	return messages
}

// chaosEndpoint serves the HTTP sinks. What it has answered with 200 is delivered.
type chaosEndpoint struct {
	url string
	// pace is the longest that an answer takes. It varies, so that requests which are sent together change places.
	pace atomic.Int64
	// trouble, unless nil, sees each request first, and reports whether it has dealt with it.
	trouble atomic.Pointer[sinkTrouble]
}

type sinkTrouble func(sink string, w http.ResponseWriter, r *http.Request) bool

func newChaosEndpoint(t *testing.T, l *chaosLedger) *chaosEndpoint {
	e := new(chaosEndpoint)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sink := strings.TrimPrefix(r.URL.Path, "/")
		body, err := io.ReadAll(r.Body)
		if trouble := e.trouble.Load(); err != nil || trouble != nil && (*trouble)(sink, w, r) {
			return
		}
		time.Sleep(rand.N(time.Duration(e.pace.Load()) + 1))
		switch id := r.Header.Get("Idempotency-Key"); {
		case r.Context().Err() != nil:
		case sink == sinkWindows:
			l.arriveInWindow(id, body)
		default:
			l.arrive(sink, id, body)
		}
	}))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

// followCopies enters the Kafka sink's records in the ledger, through the broker's outages.
func (c *chaos) followCopies() {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.kafka.Addr), kgo.ConsumeTopics("copies"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 250 * time.Millisecond }))
	check(c.t, err)
	ctx, stop := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		for ctx.Err() == nil {
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { c.ledger.arrive(sinkCopy, "", r.Value) })
		}
	})
	c.t.Cleanup(func() {
		stop()
		following.Wait()
		client.Close()
	})
}
