//go:build linux

package wide

import (
	"context"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/internal/testkit/testservice"
)

func brokerTrials() (all []trial) {
	for _, f := range formats {
		all = append(all, kafkaSpout(f), kafkaBolt(f))
	}
	return append(all, rabbitSpout(), rabbitBolt())
}

// newTopic makes the run's topic. A test takes a broker in its own process, which starts at once.
func newTopic(t testing.TB, r *run) (cluster testservice.Cluster) {
	if _, measuring := t.(*testing.B); measuring {
		cluster = testservice.SharedKafka(t).Cluster
	} else {
		cluster, _ = testservice.FakeKafka(t)
	}
	r.URL = cluster.Addr
	cluster.CreateTopic(t, r.Name, 1)
	return cluster
}

const kafkaIntegration = "{type: kafka, brokers: ['<url>']}"

func kafkaSpout(f format) trial {
	return trial{name: "kafka spout: " + f.name, integration: kafkaIntegration, out: `inputs: [in], value: "{{ .record.value }}"`,
		spout: "{type: kafka, integration: to, topics: [<name>], group: '<name>', until: {records: <n>}, " + f.settings + "}",
		prepare: func(t testing.TB, r *run) func() []string {
			newTopic(t, r)
			produce(r, f)
			return nil
		},
		floor: func(r *run) {
			_, decode := f.open(r)
			client := must(kgo.NewClient(kgo.SeedBrokers(r.URL), kgo.ConsumeTopics(r.Name), kgo.ConsumerGroup(r.Name)))
			defer client.Close()
			for left := r.N; left > 0; {
				fetches := client.PollFetches(context.Background())
				check(fetches.Err())
				fetches.EachRecord(func(record *kgo.Record) { r.writeLine(decode(record.Value)) })
				left -= fetches.NumRecords()
			}
		}}
}

func produce(r *run, f format) {
	encode, _ := f.open(r)
	client := must(kgo.NewClient(kgo.SeedBrokers(r.URL), kgo.DefaultProduceTopic(r.Name), kgo.ProducerBatchCompression(kgo.NoCompression())))
	defer client.Close()
	for line := range r.lines() {
		client.Produce(context.Background(), &kgo.Record{Value: encode(line)}, func(_ *kgo.Record, err error) { check(err) })
	}
	check(client.Flush(context.Background()))
}

func kafkaBolt(f format) trial {
	return trial{name: "kafka bolt: " + f.name, integration: kafkaIntegration, floor: func(r *run) { produce(r, f) },
		bolts: `it: {type: kafka, integration: to, inputs: [in], topic: '<name>', value: "{{ .body }}", ` + f.settings + "}",
		prepare: func(t testing.TB, r *run) func() []string {
			cluster := newTopic(t, r)
			_, decode := f.open(r)
			return func() (lines []string) {
				for _, record := range cluster.Consume(t, r.Name) {
					lines = append(lines, string(decode(record.Value)))
				}
				return lines
			}
		}}
}

func newQueue(t testing.TB, r *run) *testservice.Rabbit {
	rabbit := testservice.SharedRabbitMQ(t)
	r.URL = rabbit.URL
	rabbit.Declare(t, r.Name, nil)
	return rabbit
}

const rabbitIntegration = "{type: rabbitmq, url: '<url>'}"

// consume acknowledges every 500 messages at once.
func consume(r *run, use func(body []byte)) {
	conn := must(amqp.Dial(r.URL))
	defer conn.Close()
	channel := must(conn.Channel())
	check(channel.Qos(2000, 0, false))
	deliveries := must(channel.Consume(r.Name, "", false, false, false, false, nil))
	for left := r.N - 1; left >= 0; left-- {
		d := <-deliveries
		if use(d.Body); left%500 == 0 {
			check(d.Ack(true))
		}
	}
}

// publish sends persistent messages, and waits for the broker to confirm every 1,000.
func publish(r *run) {
	conn := must(amqp.Dial(r.URL))
	defer conn.Close()
	channel := must(conn.Channel())
	check(channel.Confirm(false))
	var unconfirmed []*amqp.DeferredConfirmation
	wait := func() {
		if slices.ContainsFunc(unconfirmed, func(c *amqp.DeferredConfirmation) bool { return !c.Wait() }) {
			panic("a message was refused")
		}
		unconfirmed = unconfirmed[:0]
	}
	for line := range r.lines() {
		message := amqp.Publishing{Body: line, DeliveryMode: amqp.Persistent}
		if unconfirmed = append(unconfirmed, must(channel.PublishWithDeferredConfirm("", r.Name, true, false, message))); len(unconfirmed) == 1000 {
			wait()
		}
	}
	wait()
}

func rabbitSpout() trial {
	c := copying("rabbitmq spout", "{type: rabbitmq, integration: to, queue: '<name>', until: {records: <n>}}")
	c.integration, c.floor = rabbitIntegration, func(r *run) { consume(r, r.writeLine) }
	c.prepare = func(t testing.TB, r *run) func() []string {
		newQueue(t, r)
		publish(r)
		return nil
	}
	return c
}

func rabbitBolt() trial {
	return trial{name: "rabbitmq bolt", integration: rabbitIntegration, floor: publish,
		bolts: `it: {type: rabbitmq, integration: to, inputs: [in], routing_key: '<name>', value: "{{ .body }}"}`,
		prepare: func(t testing.TB, r *run) func() []string {
			rabbit := newQueue(t, r)
			return func() (lines []string) {
				if ready := rabbit.Ready(t, r.Name); ready != r.N {
					t.Fatalf("the queue has %d messages, not %d", ready, r.N)
				}
				consume(r, func(body []byte) { lines = append(lines, string(body)) })
				return lines
			}
		}}
}
