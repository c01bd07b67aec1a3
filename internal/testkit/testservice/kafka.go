package testservice

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Broker is a running Kafka broker. Its topic helpers are safe for concurrent use.
type Broker struct {
	Cluster
	server
}

// Kafka starts a broker for this test alone, which takes some seconds. Each conf is
// a line of server.properties, such as "message.max.bytes=10000". It may have the
// broker's address as %[1]s, and the controller's as %[2]s.
func Kafka(t testing.TB, conf ...string) *Broker {
	t.Helper()
	return startKafka(t, ownSite(t, "kafka"), conf)
}

var sharedKafka shared[Broker]

// SharedKafka returns the one broker that the tests of a package share. It starts
// on first use and ends with the test binary. Tests must not stop it, and keep out
// of each other's way with [Cluster.Topic], and [Name] for groups.
func SharedKafka(t testing.TB) *Broker {
	t.Helper()
	return sharedKafka.get(t, "kafka", startKafka)
}

const kafkaProperties = `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.cleaner.dedupe.buffer.size=4000000
log.cleaner.backoff.ms=200
broker.heartbeat.interval.ms=200
broker.session.timeout.ms=3000
`

func startKafka(t testing.TB, s *site, conf []string) *Broker {
	t.Helper()
	java := []string{
		s.program("java"), "-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.io.tmpdir=" + s.dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info", "-cp", filepath.Join(s.prefix, "libs", "*"),
	}
	b := &Broker{Cluster{Addr: loopback(s.port(t))}, server{
		site: s, env: []string{"LANG=C.UTF-8"}, argv: slices.Concat(java, []string{"kafka.Kafka", "server.properties"}), ready: logged("Kafka Server started"),
	}}
	properties := fmt.Sprintf(kafkaProperties+strings.Join(conf, "\n"), b.Addr, loopback(s.port(t)), s.path("data"))
	must(t, os.WriteFile(s.path("server.properties"), []byte(properties), 0o600))
	s.run(t, b.env, slices.Concat(java, []string{
		"kafka.tools.StorageTool", "format", "--cluster-id", "Z2FsZS10ZXN0LWthZmthMA", "--config", "server.properties",
	})...)
	b.Start(t)
	return b
}

// Start starts a stopped broker again, with the same port and data.
func (b *Broker) Start(t testing.TB) {
	t.Helper()
	b.server.Start(t)
	// The first question about a group creates or loads the topic of offsets.
	b.Committed(t, "gale", "gale")
}

// Kcat runs kcat, a client that shares no code with Gale, and returns its output.
func (b *Broker) Kcat(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, Program(t, "kcat", "kcat"), append([]string{"-b", b.Addr}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return outputOf(t, cmd)
}
