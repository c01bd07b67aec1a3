//go:build unix

package e2e

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// chaos is three workers on three NATS nodes, with brokers of their own, under load.
// One goroutine feeds, watches and harms it.
type chaos struct {
	*fleet
	cluster  *cluster
	js       jetstream.JetStream
	kafka    *testservice.Broker
	rabbit   *testservice.Rabbit
	db       *testservice.Database
	endpoint *chaosEndpoint
	ledger   *chaosLedger

	toBroker map[chaosSource]*chaosProxy
	toDB     *chaosProxy
	toNATS   map[string][]*chaosProxy // by worker
	everyone []*process               // that was ever a worker
	revision int

	feeding  map[chaosSource]bool
	watched  time.Time
	crashes  int // in all rounds
	poisoned int // how often a worker has logged the dead letter of a tuple that ends workers
	onDisk   int // the most bytes of state that a worker had there
	peak     int // the largest resident memory of a worker

	// These are of the round.
	upsets     upsets // that its faults have caused on purpose
	harsh      bool   // it has a fault that is not gentle
	harmsNATS  bool
	afterwards func() // if set, it is called once the round has settled
}

// spilling are the workers that have so little memory for state that most of it is on disk.
var spilling = abc[:2]

func (c *chaos) cacheOf(worker string) string { return filepath.Join(c.dir, "cache-"+worker) }

func newChaos(t *testing.T, binary string) *chaos {
	c := &chaos{
		fleet: &fleet{site: newSite(t), workers: map[string]*process{}, args: map[string][]string{}},
		kafka: testservice.Kafka(t), rabbit: testservice.RabbitMQ(t), ledger: newChaosLedger(),
		toNATS: map[string][]*chaosProxy{}, feeding: map[chaosSource]bool{},
	}
	c.binary, c.endpoint = binary, newChaosEndpoint(t, c.ledger)
	c.kafka.CreateTopic(t, "events", 4)
	c.kafka.CreateTopic(t, "copies", 1)
	c.rabbit.Declare(t, "events", amqp.Table{"x-queue-type": "quorum"})
	c.followCopies()
	c.prepareOnce()
	c.toBroker = map[chaosSource]*chaosProxy{
		fromRabbit: newChaosProxy(t, c.rabbit.Addr, nil),
		fromKafka: newChaosProxy(t, c.kafka.Addr, func(p *chaosProxy) (old, replacement []byte) {
			return kafkaAddress(c.kafka.Addr), kafkaAddress(p.addr)
		}),
	}
	c.setenv("KAFKA_BROKER", c.toBroker[fromKafka].addr)
	c.setenv("AMQP_URL", strings.Replace(c.rabbit.URL, c.rabbit.Addr, c.toBroker[fromRabbit].addr, 1))
	c.setenv("SINKS_URL", c.endpoint.url)

	c.cluster = newCluster(c.site)
	nc, err := nats.Connect(c.cluster.peers(), nats.Token(clusterToken), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	check(t, err)
	t.Cleanup(nc.Close)
	c.js, err = jetstream.New(nc)
	check(t, err)
	for _, name := range abc {
		var urls []string
		for _, address := range c.cluster.addresses {
			p := newChaosProxy(t, address, func(*chaosProxy) (old, replacement []byte) { return []byte(`"connect_urls"`), []byte(`"connect_none"`) })
			c.toNATS[name], urls = append(c.toNATS[name], p), append(urls, p.addr)
		}
		c.args[name] = []string{"worker", "--name", name, "--nats", strings.Join(urls, ","), "--cache", c.cacheOf(name)}
		if slices.Contains(spilling, name) {
			c.args[name] = append(c.args[name], "--state-memory", "1KiB")
		}
	}
	c.restart(abc...)
	c.submit(chaosTopology(0))
	return c
}

// kafkaAddress is a host and port as Kafka's protocol has them.
func kafkaAddress(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// restart starts workers, and keeps the load up until they have joined.
func (c *chaos) restart(names ...string) {
	for _, name := range names {
		c.workers[name] = c.start(c.args[name]...)
		c.everyone = append(c.everyone, c.workers[name])
	}
	for _, name := range names {
		c.until("worker "+name+" has joined", func() bool { return strings.Contains(c.workers[name].stderr.String(), "joined the fleet") })
	}
}

// chaosLead is how far each source is filled ahead of sinkDirect: more than may be pending.
var chaosLead = map[chaosSource]int{fromKafka: (chaosKafkaTasks + 1) * chaosPending, fromRabbit: 2 * chaosPending}

// until waits for a condition. Meanwhile it feeds the sources and watches the workers.
func (c *chaos) until(what string, condition func() bool) {
	c.t.Helper()
	await.Until(c.t, what, func() bool {
		for _, source := range chaosSources {
			if _, _, due := c.ledger.progress(source, sinkDirect); c.feeding[source] && due < chaosLead[source] {
				c.publish(source, 2+(chaosLead[source]-due)/chaosKeys)
			}
		}
		if time.Since(c.watched) > time.Second {
			c.watch(100 * time.Millisecond)
		}
		return condition()
	})
}

// pass lets time go by under load.
func (c *chaos) pass(d time.Duration) {
	end := time.Now().Add(d)
	c.until("the time is up", func() bool { return time.Now().After(end) })
}

// untilSeen is until for a condition that is costly to look at.
func (c *chaos) untilSeen(what string, condition func() bool) {
	c.t.Helper()
	var looked time.Time
	c.until(what, func() bool {
		if time.Since(looked) < 200*time.Millisecond {
			return false
		}
		defer func() { looked = time.Now() }()
		return condition()
	})
}

func (c *chaos) awaitRunning() {
	c.untilSeen("all workers have tasks", func() bool { running, _ := c.watch(time.Second); return running })
}

func (c *chaos) awaitExit(p *process) {
	c.until(fmt.Sprint(p.command.Args[1:], " has exited"), func() bool {
		select {
		case <-p.exited:
			return true
		default:
			return false
		}
	})
}

var (
	chaosMetricsURL = regexp.MustCompile(`/readyz \{"url": "(.*?)"`)
	chaosSeries     = regexp.MustCompile(`^(\w+)(?:\{component="(\w+)".*\})? (\S+)$`)
)

// scrape returns a worker's metrics by name, and by name and component. It returns nil if there is no answer.
func (c *chaos) scrape(p *process, patience time.Duration) map[string]int {
	url := chaosMetricsURL.FindStringSubmatch(p.stderr.String())
	if url == nil {
		return nil
	}
	response, err := (&http.Client{Timeout: patience}).Get(url[1] + "/metrics")
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return nil
	}
	metrics := map[string]int{}
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.Contains(line, "_bucket{") {
			continue
		}
		if series := chaosSeries.FindStringSubmatch(line); series != nil {
			n, err := strconv.ParseFloat(series[3], 64)
			check(c.t, err)
			metrics[series[1]] += int(n)
			metrics[series[1]+" "+series[2]] = int(n)
		}
	}
	return metrics
}

// watch shows the ledger what the workers have pending. It reports whether all three
// have tasks, and whether those are idle.
func (c *chaos) watch(patience time.Duration) (running, idle bool) {
	running, idle = true, true
	for _, p := range c.workers {
		m := c.scrape(p, patience)
		for _, spout := range []string{"log", "queue"} {
			c.ledger.pending(spout, m["gale_tasks "+spout], m["gale_pending_messages "+spout])
		}
		c.peak, c.onDisk = max(c.peak, m["process_resident_memory_bytes"]), max(c.onDisk, m["gale_state_disk_bytes"])
		running = running && m["gale_tasks"] > 0 && m["gale_worker_lease_healthy"] == 1
		idle = idle && m["gale_pending_messages"]+m["gale_pending_outputs"]+m["gale_queued_tuples"]+m["gale_held_tuples"] == 0
	}
	c.watched = time.Now()
	return running, idle
}

// queueIsAtRest reports whether RabbitMQ has noticed the connections that are gone, and has given their messages again.
func (c *chaos) queueIsAtRest() (resting bool) {
	c.rabbit.Channel(c.t, func(ch *amqp.Channel) error {
		queue, err := ch.QueueDeclarePassive("events", true, false, false, false, nil)
		resting = queue.Consumers == 1 && queue.Messages == 0
		return err
	})
	return resting
}

// storeIsAtRest reports whether every stream has its three replicas, and none holds a tuple that is parked or queued.
func (c *chaos) storeIsAtRest() bool {
	ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
	defer cancel()
	streams, found, resting := c.js.ListStreams(ctx), false, true
	for s := range streams.Info() {
		found = true
		resting = resting && s.Cluster != nil && s.Cluster.Leader != "" && len(s.Cluster.Replicas) == 2 &&
			!slices.ContainsFunc(s.Cluster.Replicas, func(p *jetstream.PeerInfo) bool { return p.Offline || !p.Current }) &&
			(s.State.Msgs == 0 || !chaosQueues.MatchString(s.Config.Name))
	}
	return streams.Err() == nil && found && resting
}

var chaosQueues = regexp.MustCompile(`~(resume~|durable-|queue-)`)

// logged counts a phrase in the logs of all workers, past and present.
func (c *chaos) logged(phrase string) (n int) {
	for _, p := range c.everyone {
		n += strings.Count(p.stderr.String(), phrase)
	}
	return n
}
