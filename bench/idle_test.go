//go:build linux

package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/galestream/gale/internal/testkit/testservice"
)

const (
	idleTopologies = 20
	idleFor        = 30 * time.Second
)

// idle measures a worker, with its embedded server, whose topologies get no message.
func idle(t testing.TB) {
	rabbit, broker := testservice.RabbitMQ(t), testservice.Kafka(t)
	broker.CreateTopic(t, "lines", partitions)
	idleWith(t, rabbit, broker, "http", "cron")
	idleWith(t, rabbit, broker, "rabbitmq", "kafka", "http", "cron")
}

func idleWith(t testing.TB, rabbit *testservice.Rabbit, broker *testservice.Broker, spouts ...string) {
	s := newSite(t)
	data := "--data=" + s.path("data")
	worker := s.start(s.gale(), "worker", data, "--name", "idle")
	worker.printed("joined")
	for i := range idleTopologies {
		spout := map[string]string{
			"rabbitmq": "{type: rabbitmq, integration: rabbit, declare: {}, queue: " + testservice.Name() + "}",
			"kafka":    "{type: kafka, integration: kafka, topics: [lines]}",
			"http":     fmt.Sprintf("{type: http, listen: '127.0.0.1:%d', path: /lines}", testservice.Port(t)),
			"cron":     "{type: cron, schedule: '0 0 29 2 *'}",
		}[spouts[i%len(spouts)]]
		bolt := []string{
			"{type: filter, routes: [{stream: default}]", "{type: jq, query: .",
			"{type: script, script: 'function processRow(n, row) { return row }'", "{type: filter, routes: [{stream: default}]",
			"{type: window, size: 1m, aggregate: {n: {count: .}}",
		}[i%5]
		check(t, os.WriteFile(s.path("idle.yaml"), fmt.Appendf(nil, `name: idle%d
integrations: {rabbit: {type: rabbitmq, url: %q}, kafka: {type: kafka, brokers: [%q]}}
spouts: {in: %s}
bolts:
  step: %s, parallelism: 2, inputs: [in]}
  out: {type: discard, inputs: [step]}
`, i, rabbit.URL, broker.Addr, spout, bolt), 0o600))
		s.start(s.gale(), "submit", s.path("idle.yaml"), data).wait(1)
	}
	if measuring(t) {
		time.Sleep(10 * time.Second) // for the consumers to settle
		before := worker.used()
		time.Sleep(idleFor)
		used := worker.used()
		percent := 100 * (used.cpu - before.cpu).Seconds() / idleFor.Seconds()
		fmt.Printf("\nAn idle worker with %d topologies, of spouts %s: %.2f%% of a core, %.0f MiB\n", idleTopologies, spouts, percent, used.peakMiB)
	}
	worker.stop()
}
