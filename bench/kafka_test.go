//go:build linux

package bench

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/internal/testkit/testservice"
)

const partitions = 4

// kafkaWithLines starts a broker whose topic lines has that many messages.
func (s *site) kafkaWithLines(messages int) (*testservice.Broker, *kadm.Client) {
	broker := testservice.Kafka(s.t, "log.segment.delete.delay.ms=0")
	s.setenv("KAFKA", broker.Addr)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	check(s.t, err)
	s.t.Cleanup(client.Close)
	broker.CreateTopic(s.t, "lines", partitions)
	promises := kgo.AbortingFirstErrPromise(client)
	for id := range messages {
		client.Produce(s.t.Context(), &kgo.Record{Topic: "lines", Value: appendLine(nil, id)}, promises.Promise())
	}
	check(s.t, promises.Err())
	return broker, kadm.NewClient(client)
}

func routeKafka(t testing.TB) {
	s, messages := newSite(t), size(t, 2_000_000)
	broker, admin := s.kafkaWithLines(messages)

	// Each run has a group and two topics of its own. A copy writes all to the first.
	watch := func(routed bool) func(start func() *process) measure {
		return func(start func() *process) measure {
			group, topics := testservice.Name(), []string{broker.Topic(t, partitions), broker.Topic(t, partitions)}
			s.setenv("GROUP", group)
			s.setenv("EMAIL", topics[0])
			s.setenv("SMS", topics[1])
			written := func() (sum int) {
				ends, _ := admin.ListEndOffsets(t.Context(), topics...) // a failure counts as none
				ends.Each(func(o kadm.ListedOffset) { sum += int(o.Offset) })
				return sum
			}
			m := start().until(messages, func() bool { return written() >= messages })
			if n := written(); n != messages {
				t.Fatalf("%d records were written, not %d", n, messages)
			}
			if committed := broker.Committed(t, group, "lines"); committed == 0 {
				t.Fatal("the group committed nothing")
			}
			verifyTopics(t, broker, topics, messages, routed)
			deleted, err := admin.DeleteTopics(t.Context(), topics...)
			check(t, errors.Join(err, deleted.Error()))
			return m
		}
	}
	const bare = "franz-go, bare copy"
	copying := entrant{bare, func() measure {
		return watch(false)(func() *process { return s.start(s.build("./bare"), "kafka", broker.Addr) })
	}}
	if measuring(t) {
		copying.run() // warms the broker up
	}
	r := contest(t, "Route from Kafka to Kafka",
		entrant{synced, func() measure { return watch(true)(func() *process { return s.run("kafka", true) }) }},
		s.bento("kafka", watch(true)), copying)
	r.ratio("rate", rate, synced, bare)
	r.ratio("rate", rate, synced, bento)
}

func verifyTopics(t testing.TB, broker *testservice.Broker, topics []string, messages int, routed bool) {
	y, kind := newTally(t, messages), map[string]string{}
	if routed {
		kind = map[string]string{topics[0]: kinds[0], topics[1]: kinds[1]}
	}
	broker.Client(t, func(ctx context.Context, client *kgo.Client) error {
		for y.left > 0 {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { y.add(kind[r.Topic], r.Value) })
		}
		return nil
	}, kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
}
