package kafka

import (
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/galestream/gale/internal/testservice"
	"github.com/galestream/gale/topology"
)

func TestBrokerCrashLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	broker := testservice.Kafka(t)
	s := newSource(t, broker.Cluster, 2)
	s.fill(t, 0, 100, 2)
	r := s.open(t, "")
	held := r.take(100)
	broker.Kill(t)
	r.ack(held[:50]...)
	r.awaitOutage("the Kafka cluster at " + s.Addr)
	broker.Start(t)
	r.awaitHealthy()
	r.ack(held[50:]...)
	s.fill(t, 100, 110, 2)
	expect(t, r.take(10), 100, 110)
	s.awaitCommitted(t, 100)
}

func TestMissingAndRecreatedTopic(t *testing.T) {
	t.Parallel()
	cluster, fake := testservice.FakeKafka(t)
	s := source{cluster, "late", "group"}
	r := s.open(t, `"start":"latest"`)
	r.awaitOutage(`topic "late" does not exist`)
	s.CreateTopic(t, s.topic, 1)
	s.fill(t, 0, 5, 1)
	before := r.take(5)
	r.ack(before...)
	s.awaitCommitted(t, 5)

	must(t, fake.DeleteTopic(s.topic))
	r.awaitOutage(`topic "late" does not exist`)
	s.CreateTopic(t, s.topic, 1)
	s.fill(t, 5, 15, 1)
	after := r.take(10)
	expect(t, after, 5, 15)
	if before[0].ID == after[0].ID {
		t.Error("the new topic's first record has the id of the old one's")
	}
}

func TestRefusedCommitsStopTheReading(t *testing.T) {
	t.Parallel()
	cluster, fake := testservice.FakeKafka(t)
	s := newSource(t, cluster, 1)
	s.fill(t, 0, 20, 1)
	r := s.open(t, "", pending(10), catchUp)
	held := r.take(10)
	var mended atomic.Bool
	fake.ControlKey(int16(kmsg.OffsetCommit), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetCommitResponse)
		for _, topic := range request.(*kmsg.OffsetCommitRequest).Topics {
			response.Topics = append(response.Topics, kmsg.OffsetCommitResponseTopic{
				Topic: topic.Topic, TopicID: topic.TopicID,
				Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.GroupAuthorizationFailed.Code}},
			})
		}
		return response, nil, !mended.Load()
	})
	r.ack(held...)
	r.awaitOutage("GROUP_AUTHORIZATION_FAILED")
	mended.Store(true)
	expect(t, r.rest(), 10, 20)
}

func TestReadsOnAfterRetention(t *testing.T) {
	t.Parallel()
	cluster, fake := testservice.FakeKafka(t)
	s := newSource(t, cluster, 2)
	s.fill(t, 0, 4, 2)
	expect(t, s.open(t, "", catchUp).rest(), 0, 4)
	s.fill(t, 4, 9, 2)
	must(t, fake.DeleteRecords(s.topic, 0, 4))
	must(t, fake.DeleteRecords(s.topic, 1, 4))
	expect(t, s.open(t, "", catchUp).rest(), 8, 9)
	s.awaitCommitted(t, 9)
}

func TestWaitingSpoutOpenedInAnOutageGoesByTime(t *testing.T) {
	t.Parallel()
	cluster, fake := testservice.FakeKafka(t)
	s := newSource(t, cluster, 1)
	s.Produce(t, &kgo.Record{Topic: s.topic, Value: []byte("0"), Timestamp: time.Now().Add(-time.Hour)})
	var mended atomic.Bool
	fake.ControlKey(int16(kmsg.Metadata), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return nil, io.EOF, !mended.Load()
	})
	r := s.open(t, `"start":"latest"`, catchUp, func(task *topology.Task) { task.Waits = true })
	mended.Store(true)
	s.fill(t, 1, 3, 1)
	expect(t, r.rest(), 1, 3)
}
