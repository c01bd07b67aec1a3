//go:build unix

package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	tracing "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// postTraced sends one message with a traceparent, once the spout listens.
func postTraced(t *testing.T, address, traceparent, body string) {
	t.Helper()
	await.Until(t, "the spout takes a request", func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, strings.NewReader(body))
		check(t, err)
		request.Header.Set("traceparent", traceparent)
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusAccepted
	})
}

func TestTraceFollowsAMessageThroughAFleet(t *testing.T) {
	f, address := newFleet(newSite(t), true), fmt.Sprint("127.0.0.1:", testservice.Port(t))
	var tries sync.Map
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := tries.LoadOrStore(r.Header.Get("Idempotency-Key"), true); !again {
			w.WriteHeader(http.StatusInternalServerError)
		}
		if r.Header.Get("traceparent") != "" {
			t.Error("a trace that is only watched was passed on")
		}
	}))
	defer api.Close()
	f.join("a --label side=a", "b --label side=b")
	f.submit(fmt.Sprintf(`name: t
integrations: {api: {type: http, url: %q}}
spouts: {web: {type: http, listen: %q, placement: {side: a}}}
bolts:
  route: {type: filter, inputs: [web], placement: {side: a}, routes: [{stream: big, when: .body.total > 100}, {stream: small}]}
  rate: {type: jq, placement: {side: a}, query: "{rate: 2}"}
  price: {type: script, inputs: [route.big], placement: {side: b}, script: "const processRow = () => bolt.withName('rate').mono().result"}
  pair: {type: jq, inputs: [route.big, price], join: true, placement: {side: b}, query: .route.body}
  seen: {type: dedupe, inputs: [pair], key: .customer, placement: {side: b}}
  send: {type: http, integration: api, inputs: [{from: seen, durable: true}], method: POST, path: /, placement: {side: a}}
  odd: {type: jq, inputs: [route.small], query: '{n: (.body.customer * {})}', placement: {side: b}}
`, api.URL, address))
	f.fails(`t has no component "other"`, "trace", "t", "other")
	f.run(2, "trace", "t", "--where", ".n ==")
	// follow traces the first of some messages that a watcher is in time for. Each is of a new customer.
	follow := func(total int, flags ...string) string {
		p := f.start(append([]string{"trace", "t", "--limit", "1", "--where", fmt.Sprint(".body.total == ", total)}, flags...)...)
		p.logged("watching t")
		n := 0
		await.Until(t, "a trace is printed", func() bool {
			n++
			postTraced(t, address, "", `{"customer":"bob","total":777}`)
			postTraced(t, address, "", fmt.Sprintf(`{"customer":"c%d","total":%d}`, n, total))
			return p.stdout.String() != ""
		})
		p.wait(0)
		return p.stdout.String()
	}
	const times = ` +\S+s +\S+s +`
	printed := follow(500)
	for _, line := range []string{
		`(?m)^\S+  web  trace [0-9a-f]{32}\n\{"body":\{"customer":"c\d+","total":500\}`,
		`(?m)^web +a +-` + times + `0 +1 tuple on default\n  route +a +default` + times + `0 +1 tuple on big$`,
		`(?m)^    price +b +big` + times + `0 +1 tuple on default\n      call rate +a +-` + times + `0 +answered$`,
		`(?m)^ +join pair +b +\S+` + times + `0 +waited for its partners$`,
		`(?m)^ +join pair +b +\S+` + times + `0 +joined\n +pair +b `,
		`(?m)^ +seen +b +default` + times + `0 +went into the state of the key "c\d+"; 1 tuple on default\n +queue send +a .* stored in the durable input$`,
		`(?m)^ +send +a +default` + times + `1 +.*before that: .*500`,
	} {
		wantMatch(t, line, printed)
	}
	if strings.Contains(printed, "incomplete") {
		t.Errorf("the trace is incomplete:\n%s", printed)
	}
	wantMatch(t, `"component":"odd","worker":"b","stream":"small",.*"outcome":"failed","summary":"failed: .*cannot.*"complete":true\}\n$`, follow(5, "--json"))
}

func TestEveryMessageThatEntersAJoinGetsAWholeTrace(t *testing.T) {
	s, address := newSite(t), fmt.Sprint("127.0.0.1:", testservice.Port(t))
	s.write("t.yaml", fmt.Sprintf(`name: t
spouts: {web: {type: http, listen: %q}}
bolts:
  side: {type: filter, inputs: [web], routes: [{stream: left, when: .body.left}, {stream: right}]}
  a: {type: jq, inputs: [side.left], query: .body}
  b: {type: jq, inputs: [side.right], query: .body}
  pair: {type: discard, inputs: [a, b], join: {key: .k, within: 1s}}
`, address))
	s.start("run", "t.yaml").logged("running")
	p := s.start("trace", "t", "--json")
	p.logged("watching t")
	n, pace := 0, rate.Sometimes{Interval: time.Second / 2} // slowly enough for every message to be picked
	for _, want := range []string{
		`"summary":"joined; goes on with another message, in trace [0-9a-f]{32}"\}\],"complete":true`,
		`"summary":"failed: .*null.*"complete":true`,
		`"summary":"unmatched: .*within 1s.*"complete":true`,
	} {
		await.Until(t, "a trace matches "+want, func() bool {
			pace.Do(func() {
				n++
				for _, body := range []string{`{"left":true,"k":%d}`, `{"k":%d}`, `{"n":%d}`, `{"k":-%d}`} {
					postTraced(t, address, "", fmt.Sprintf(body, n))
				}
			})
			return regexp.MustCompile(want).MatchString(p.stdout.String())
		})
	}
}

// collector is an OTLP receiver.
type collector struct {
	mu    sync.Mutex
	spans []*tracing.Span
	raw   []byte
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var data tracing.TracesData
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &data) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw = append(c.raw, body...)
	for _, process := range data.ResourceSpans {
		for _, scope := range process.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
}

// edges returns "parent > child" for each span, sorted. outside is the id of the span that the request names.
func (c *collector) edges(t *testing.T, traceID, outside string) (edges []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := map[string]string{outside: "client"}
	for _, s := range c.spans {
		worker := s.Attributes[slices.IndexFunc(s.Attributes, func(a *common.KeyValue) bool { return a.Key == "gale.worker" })]
		names[hex.EncodeToString(s.SpanId)] = s.Name + " on " + worker.Value.GetStringValue()
		if got := hex.EncodeToString(s.TraceId); got != traceID {
			t.Fatalf("the span %q is of the trace %s", s.Name, got)
		}
	}
	for _, s := range c.spans {
		edges = append(edges, names[hex.EncodeToString(s.ParentSpanId)]+" > "+names[hex.EncodeToString(s.SpanId)])
	}
	slices.Sort(edges)
	return edges
}

func TestOneTraceGoesThroughWorkersACallAndEveryBroker(t *testing.T) {
	const traceID, client = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	s, address, otlp := newSite(t), fmt.Sprint("127.0.0.1:", testservice.Port(t)), new(collector)
	kafka, rabbit, bus := testservice.SharedKafka(t), testservice.SharedRabbitMQ(t), testservice.NATS(t)
	bus.AddStream(t, "HOPS", "hop")
	receiver, passedOn := httptest.NewServer(otlp), make(chan string, 8)
	defer receiver.Close()
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { passedOn <- r.Header.Get("traceparent") }))
	defer api.Close()
	s.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
	s.setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off")
	s.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
	s.setenv("AMQP_URL", rabbit.URL)
	s.setenv("BUS_URL", bus.URL)
	f := newFleet(s, true)
	f.join("a --label side=a", "b --label side=b")
	f.submit(fmt.Sprintf(`name: t
integrations:
  api: {type: http, url: %q}
  kafka: {type: kafka, brokers: [%q]}
  rabbit: {type: rabbitmq, url: "${AMQP_URL}"}
  bus: {type: nats, url: "${BUS_URL}"}
spouts:
  web: {type: http, listen: %q, placement: &a {side: a}}
  log: {type: kafka, integration: kafka, topics: [%[4]s], group: %[4]s, placement: *a}
  queue: {type: rabbitmq, integration: rabbit, queue: %[5]s, placement: *a}
  hops: {type: nats, integration: bus, subject: hop, placement: *a}
bolts:
  rate: {type: jq, placement: *a, query: "{rate: 2}"}
  price: {type: script, inputs: [web], placement: &b {side: b}, script: "const processRow = (n, row) => ({...row.body, ...bolt.withName('rate').mono().result})"}
  toLog: {type: kafka, integration: kafka, inputs: [price], topic: %[4]s, placement: *b}
  toQueue: {type: rabbitmq, integration: rabbit, inputs: [log], routing_key: %[5]s, placement: *b}
  toHops: {type: nats, integration: bus, inputs: [queue], subject: hop, placement: *b}
  send: {type: http, integration: api, inputs: [hops], method: POST, path: /, placement: *b}
  fail: {type: jq, inputs: [price], query: 'error(.card)', placement: *b}
`, api.URL, kafka.Addr, address, kafka.Topic(t, 1), rabbit.Queue(t, amqp.Table{})))
	postTraced(t, address, "00-"+strings.Repeat("1", 32)+"-"+client+"-00", `{"card":"unsampled"}`)
	postTraced(t, address, "not a traceparent", `{"card":"damaged"}`)
	postTraced(t, address, "00-"+traceID+"-"+client+"-01", `{"card":"4111-secret"}`)
	want := []string{
		"client > receive web on a", "process price on b > call rate on a", "process price on b > process fail on b", "process price on b > process toLog on b",
		"process toHops on b > receive hops on a", "process toLog on b > receive log on a", "process toQueue on b > receive queue on a",
		"receive hops on a > process send on b", "receive log on a > process toQueue on b", "receive queue on a > process toHops on b",
		"receive web on a > process price on b",
	}
	await.Until(t, "all spans and requests have come", func() bool { return len(otlp.edges(t, traceID, client)) >= len(want) && len(passedOn) == 3 })
	if got := otlp.edges(t, traceID, client); !slices.Equal(got, want) {
		t.Errorf("the trace is\n%s", strings.Join(got, "\n"))
	}
	wantMatch(t, "^00-"+traceID+"-[0-9a-f]{16}-01$", <-passedOn+<-passedOn+<-passedOn)
	otlp.mu.Lock()
	defer otlp.mu.Unlock()
	if strings.Contains(string(otlp.raw), "4111") {
		t.Error("a span has data of the tuple")
	}
	wantMatch(t, `source +web\n`, f.run(0, "dead", "show", "t"))
}

func TestARunEndsThoughItsCollectorNeverAnswers(t *testing.T) {
	s, asked, over := newSite(t), make(chan struct{}, 1), make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-over
	}))
	defer silent.Close()
	defer close(over)
	s.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", silent.URL)
	s.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
	s.setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
	s.setenv("OTEL_TRACES_SAMPLER", "always_on")
	s.write("in.jsonl", strings.Join(numbered(`{"n":%d}`, 5000), "\n")) // more spans than the SDK's queue holds
	s.write("t.yaml", "{name: t, spouts: {in: {type: file, path: in.jsonl}}, bolts: {out: {type: file, inputs: [in], path: out.jsonl}}}")
	s.run(0, "run", "t.yaml")
	if len(s.lines("out.jsonl")) != 5000 || len(asked) == 0 {
		t.Errorf("%d lines were written, and the collector was asked %d times", len(s.lines("out.jsonl")), len(asked))
	}
	s.setenv("OTEL_TRACES_SAMPLER", "sometimes")
	p := s.start("run", "t.yaml")
	p.wait(1)
	p.logged(`OTEL_TRACES_SAMPLER is "sometimes"`)
}
