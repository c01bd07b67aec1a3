package kafka

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/internal/testkit/hosted"
	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/receipt"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

// openOnce opens a task with exactly_once, of the start with that number. The topic also names its topology.
func openOnce(t *testing.T, addr, topic string, round uint64, index int) (*bolt, *receipt.Book) {
	task := topologytest.NewTask(t, kafka.Config{Brokers: []string{addr}})
	task.Topology, task.Receipts = topic, receipt.NewBook(receipt.Writer{Run: topology.ID{Lo: 1}, Round: round, Task: index}, task.Clock)
	config := topologytest.Config[Config](t, fmt.Sprintf(`{"topic":%q,"value":"{{ .n }}"}`, topic))
	return topologytest.OpenBolt(t, config, task).(*bolt), task.Receipts
}

func wantCommitted(t *testing.T, k testservice.Cluster, topic, want string) {
	t.Helper()
	if got := values(k.Consume(t, topic)); got != want {
		t.Errorf("the topic has %.200s, want %s", got, want)
	}
}

func TestARepeatAfterACrashEmitsItsRecordAndWritesNothing(t *testing.T) {
	k := shared(t)
	topic, all := k.Topic(t, 1), tuples(0, 5)
	crashed, _ := openOnce(t, k.Addr, topic, 1, 7)
	deliver(t, crashed, all[:1])
	_, first := hosted.Execute(t.Context(), crashed, turn.Host{}, all[1])

	next, book := openOnce(t, k.Addr, topic, 2, 0)
	deliver(t, next, all[:3])
	if _, again := hosted.Execute(t.Context(), next, turn.Host{}, all[1]); len(again) != 1 || again[0].Fields.JSON() != first[0].Fields.JSON() {
		t.Errorf("it emitted %v, and then %v", first, again)
	}

	// The first only seemed to have crashed, and wakes when its tuples are done and their receipts gone.
	book.Release([]topology.ID{all[0].ID, all[1].ID, all[2].ID})
	deliver(t, next, all[3:4])
	fails(t, crashed, time.Minute, all[2:3], "the Kafka cluster")
	fails(t, crashed, time.Minute, all[2:3], "a later start")
	wantCommitted(t, k.Cluster, topic, "0 1 2 3")
	left := map[string]bool{}
	for _, r := range k.Consume(t, next.producer.receipts.name) {
		left[string(r.Key)] = r.Value != nil
	}
	for key, stored := range left {
		if stored && strings.Count(key, ".") > 2 && !strings.HasSuffix(key, ".2.0.2") {
			t.Errorf("the receipt %s was not deleted", key)
		}
	}
}

func TestAnOpenTransactionOfAnEarlierStartIsAborted(t *testing.T) {
	k := shared(t)
	topic, all := k.Topic(t, 1), tuples(0, 2)
	frozen, book := openOnce(t, k.Addr, topic, 1, 7)
	deliver(t, frozen, all[:1])
	client, proof := frozen.producer.client, book.Begin()
	proof.Add(all[1].ID, nil)
	must(t, client.BeginTransaction())
	must(t, frozen.producer.writeAll(t.Context(), client, []*message{
		{record: kgo.Record{Topic: topic, Value: []byte("1")}},
		{record: kgo.Record{Topic: frozen.producer.receipts.name, Key: []byte(proof.Key), Value: proof.Data}},
	}))

	next, _ := openOnce(t, k.Addr, topic, 2, 0)
	if again, reason := try(t, next, transactionTimeout/2, all); len(again) > 0 {
		t.Fatal(reason)
	}
	if client.EndTransaction(t.Context(), kgo.TryCommit) == nil {
		t.Error("the frozen task could commit")
	}
	wantCommitted(t, k.Cluster, topic, "0 1")
}

func TestARefusedRecordFailsAloneInATransaction(t *testing.T) {
	k := shared(t)
	topic, all := k.Topic(t, 1, "max.message.bytes=2000"), tuples(0, 6)
	all[2].Fields = value.Object(value.Field("n", value.String(strings.Repeat("x", 1990)))) // only the broker can tell
	bolt, _ := openOnce(t, k.Addr, topic, 1, 0)
	deliver(t, bolt, all[:1])
	results, _ := hosted.Execute(t.Context(), bolt, turn.Host{}, all[1:]...)
	for i, r := range results {
		if got := describe(r.Err); i == 1 && !strings.Contains(got, "permanent: the record") || i != 1 && got != "done" {
			t.Errorf("tuple %d: %s", i+1, got)
		}
	}
	wantCommitted(t, k.Cluster, topic, "0 1 3 4 5")
}

func TestAKeylessRecordForACompactedTopicTakesBackOnlyItself(t *testing.T) {
	k := shared(t)
	topic, all := k.Topic(t, 1, "cleanup.policy=compact"), tuples(0, 4)
	bolt, _ := openOnce(t, k.Addr, topic, 1, 0)
	bolt.config.Key = topologytest.Config[Config](t, `{"topic":"t","key":{"jq":"if .n == 2 then null else .n end"}}`).Key
	deliver(t, bolt, all[:1])
	results, _ := hosted.Execute(t.Context(), bolt, turn.Host{}, all[1:]...)
	for i, r := range results {
		if got := describe(r.Err); i == 1 && !strings.Contains(got, "has no key") || i != 1 && got != "done" {
			t.Errorf("tuple %d: %s", i+1, got)
		}
	}
	wantCommitted(t, k.Cluster, topic, "0 1 3")
}

func TestACommitWithoutAnAnswerIsSettledByItsReceipt(t *testing.T) {
	t.Parallel()
	var mute atomic.Bool
	k, fake := testservice.FakeKafka(t, kfake.ListenFn(func(network, addr string) (net.Listener, error) {
		listener, err := net.Listen(network, addr)
		return muted{listener, &mute}, err
	}))
	topic, all := k.Topic(t, 1), tuples(0, 4)
	bolt, book := openOnce(t, k.Addr, topic, 1, 0)
	deliver(t, bolt, all[:1])
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	fake.ControlKey(int16(kmsg.EndTxn), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.DropControl()
		mute.Store(true)
		giveUp()
		return nil, nil, false
	})
	results, _ := hosted.Execute(ctx, bolt, turn.Host{}, all[1:3]...)
	if got := describe(results[0].Err); !strings.Contains(got, "may have acted") {
		t.Fatalf("the commit gave: %s", got)
	}
	mute.Store(false)
	repeats := 0
	book.OnRepeat = func() { repeats++ }
	deliver(t, bolt, all[1:])
	if wantCommitted(t, k, topic, "0 1 2 3"); repeats != 2 {
		t.Errorf("%d tuples were found to be written, so the commit did not happen", repeats)
	}
}

func TestAMissingPermissionNamesTheCommandThatMendsIt(t *testing.T) {
	t.Parallel()
	k, fake := testservice.FakeKafka(t)
	topic := k.Topic(t, 1)
	fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: request.(*kmsg.CreateTopicsRequest).Topics[0].Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, nil, true
	})
	bolt, _ := openOnce(t, k.Addr, topic, 1, 0)
	fails(t, bolt, time.Minute, tuples(0, 1), "--create --topic gale.receipts."+topic+".subject --partitions 1 --config cleanup.policy=compact")
	fake.ControlKey(int16(kmsg.InitProducerID), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.InitProducerIDResponse)
		response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return response, nil, true
	})
	fails(t, bolt, time.Minute, tuples(0, 1), "--transactional-id gale."+topic+".subject. --resource-pattern-type prefixed")
}
