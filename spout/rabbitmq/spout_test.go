package rabbitmq

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func TestBrokerRestart(t *testing.T) {
	t.Parallel()
	broker := testservice.RabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, nil)}
	broker.Publish(t, s.queue, numbered(0, 1000)...)
	r := s.start(t)
	wantRange(t, r.process(400), 0, 400)
	old := r.read(100)
	broker.AwaitCounts(t, s.queue, 0, 600)

	broker.Stop(t)
	// The broker may hang up before the client has answered its goodbye, and the
	// client then reports either its reason or the failed answer.
	r.unavailable("shutdown|the connection was lost: write")
	r.unavailable("connection refused")
	broker.Start(t)

	again := r.read(600)
	wantRange(t, numbersOf(again), 400, 1000)
	if r.healthy.Load() != 2 {
		t.Errorf("reported health %d times, want once for each connection", r.healthy.Load())
	}
	// The new channel has the same tags, for other messages.
	r.ack(old...)
	r.ack(again[599])
	broker.AwaitCounts(t, s.queue, 0, 599)

	// Acks that a silent broker may not have seen are not passed off as safe.
	broker.Freeze(t)
	r.ack(again[:599]...)
	if err := r.Close(); !errors.Is(err, errUnconfirmed) {
		t.Errorf("closing gave %v", err)
	}
}

func TestFields(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, nil)}
	// A queue whose messages expire at once sends them on with an x-death header.
	expiring := broker.Queue(t, amqp.Table{"x-message-ttl": int32(0), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": s.queue})
	broker.PublishMessages(t, expiring, amqp.Publishing{Body: []byte(`{"n": 18446744073709551617}`), MessageId: "m", Headers: amqp.Table{
		"long": int64(1 << 60), "int": int32(1), "at": time.Unix(0, 0), "price": amqp.Decimal{Scale: 2, Value: 1234}, "raw": []byte{0, 255}, "void": nil,
	}})
	m := s.start(t).read(1)[0]
	must(t, m.Err)
	for path, want := range map[string]string{
		"body.n": "18446744073709551617", "routingKey": `"` + s.queue + `"`,
		"headers.long": "1152921504606846976", "headers.at": `{"$timestamp":"1970-01-01T00:00:00Z"}`,
		"headers.price": `{"$decimal":"12.34"}`, "headers.raw": `{"$bytes":"AP8="}`,
		"headers.x-death.0.reason": `"expired"`, "headers.x-death.0.count": "1",
		"properties": `{"messageId":"m","headerTypes":{"int":"int32"}}`,
	} {
		if got := value.MustParse(m.Fields.JSON()).Get(strings.Split(path, ".")...).JSON(); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	if void, ok := m.Fields.Get("headers").Lookup("void"); !ok || !void.IsNull() {
		t.Errorf("the void header is missing from %s", m.Fields)
	}
}

func TestUndecodableMessageBetweenGoodOnes(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, nil)}
	broker.PublishMessages(t, s.queue, amqp.Publishing{Body: []byte(`1`)}, amqp.Publishing{Body: []byte(`{"a":`)}, amqp.Publishing{Body: []byte(`3`)})
	r := s.start(t)
	got := r.read(3)
	for i, body := range []string{`1`, `"{\"a\":"`, `3`} {
		want := fmt.Sprintf(`{"body":%s,"headers":{},"routingKey":%q,"properties":{}}`, body, s.queue)
		if got[i].Fields.JSON() != want || (got[i].Err != nil) != (i == 1) {
			t.Errorf("got %s, %v; want %s", got[i].Fields, got[i].Err, want)
		}
	}
	r.ack(got...)
	must(t, r.Close())
	broker.AwaitCounts(t, s.queue, 0, 0)
}

func TestEachDeliveryHasItsOwnID(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, nil)}
	ids := map[topology.ID]bool{}
	for range 2 {
		broker.PublishMessages(t, s.queue, slices.Repeat([]amqp.Publishing{{Body: []byte("1"), MessageId: "same"}}, 10)...)
		r := s.start(t)
		for _, m := range r.read(10) {
			ids[m.ID] = true
			r.ack(m)
		}
		must(t, r.Close())
	}
	if len(ids) != 20 {
		t.Errorf("20 messages had %d ids", len(ids))
	}
}

func TestSlowMessageHoldsBackNoOthers(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments), maxPending: 10}
		broker.Publish(t, s.queue, numbered(0, 300)...)
		r := s.start(t)
		r.read(1)
		broker.AwaitCounts(t, s.queue, 290, 10)
		wantRange(t, r.process(299), 1, 300)
		must(t, r.Close())
		wantRange(t, s.start(t).process(1), 0, 1)
		broker.AwaitCounts(t, s.queue, 0, 0)
	})
}

func TestAcksBehindASlowMessageAreSentThoughNoMoreFollow(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, nil)}
	broker.Publish(t, s.queue, numbered(0, 6)...)
	r := s.start(t)
	messages := r.read(6)
	eventually(t, "the end of the change of consumer, which sends all acks", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return !r.session.holding
	})
	// The second and third come while the first is left to wait, one above it and one below.
	r.ack(messages[3])
	r.ack(messages[5])
	r.ack(messages[1])
	broker.AwaitCounts(t, s.queue, 0, 3)
	// A cumulative ack overtakes one that waits, which must then not be sent.
	r.ack(messages[2])
	r.ack(messages[0])
	must(t, r.Close())
	wantRange(t, s.start(t).process(1), 4, 5)
}

func TestStopsRepeatAndReorderNothing(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		const runs, each = 6, 900
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments)}
		broker.Publish(t, s.queue, numbered(0, runs*each)...)
		for i := range runs {
			r := s.start(t)
			messages := r.read(each)
			wantRange(t, numbersOf(messages), i*each, (i+1)*each)
			if extra := r.drain(); len(extra) > 0 {
				t.Fatalf("the drain took %d messages that the broker still had", len(extra))
			}
			r.awaitNoConsumer()
			// A quorum queue counts a cancelled consumer while it has messages.
			if arguments["x-queue-type"] == "classic" && consumers(t, broker, s.queue) != 0 {
				t.Error("the drain left the consumer running")
			}
			for _, m := range slices.Backward(messages) { // each needs an ack of its own
				r.ack(m)
			}
			must(t, r.Close())
			// Another run that began sooner could get later messages first.
			eventually(t, "the requeue", func() bool { return broker.Ready(t, s.queue) >= (runs-i-1)*each })
		}
		broker.AwaitCounts(t, s.queue, 0, 0)
	})
}

func consumers(t *testing.T, broker *testservice.Rabbit, queue string) (n int) {
	broker.Channel(t, func(ch *amqp.Channel) error {
		q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		n = q.Consumers
		return err
	})
	return n
}

// The later runs take fewer messages than the first has given back.
func TestShortRunsAfterALongerOneReorderNothing(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		const total, runs, each = 100, 4, 2
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments), maxPending: 50}
		broker.Publish(t, s.queue, numbered(0, total)...)
		var seen []int
		for run := range runs {
			r := s.start(t)
			seen = append(seen, r.process(each)...)
			eventually(t, "a full prefetch", func() bool { return run > 0 || r.held().count >= s.maxPending-each })
			must(t, r.Close())
			must(t, r.task.Queue.(io.Closer).Close()) // as the engine does, which saves what is done
			eventually(t, "the requeue", func() bool { _, unacked := broker.Counts(t, s.queue); return unacked == 0 })
			s.maxPending = unprobed
		}
		wantRange(t, append(seen, s.start(t).process(total-len(seen))...), 0, total)
	})
}

func TestQueueMissingThenDeletedAndDeclaredAgain(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		// A probe would have the spout replace its consumer just as the queue is deleted, which the broker answers in several ways.
		s := &setup{url: broker.URL, queue: testservice.Name(), maxPending: unprobed}
		r := s.start(t)
		r.unavailable("no queue")
		if r.healthy.Load() != 0 {
			t.Error("healthy without a queue")
		}
		broker.Declare(t, s.queue, arguments)
		broker.Publish(t, s.queue, "0", "1")
		old := r.read(2)

		broker.Delete(t, s.queue)
		r.unavailable("the broker cancelled the consumer")
		r.unavailable("no queue")
		broker.Declare(t, s.queue, arguments)
		r.connect()
		broker.Publish(t, s.queue, "2", "3")
		wantRange(t, numbersOf(r.read(2)), 2, 4)
		r.ack(old...)
		must(t, r.Close())
		broker.AwaitCounts(t, s.queue, 2, 0)
	})
}

func TestDeclareAndBind(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	queue := testservice.Name()
	r := (&setup{url: broker.URL, queue: queue, settings: fmt.Sprintf(`"format":"text",
		"declare":{"type":"quorum","arguments":{"x-max-length":50}},
		"bindings":[{"exchange":"amq.topic","routing_key":"%s.#"},{"exchange":"amq.headers","arguments":{"for":%[1]q}}]`, queue)}).start(t)
	r.connect()
	broker.Declare(t, queue, amqp.Table{"x-queue-type": "quorum", "x-max-length": 50}) // fails unless it is the same
	broker.Channel(t, func(ch *amqp.Channel) error {
		must(t, ch.Publish("amq.topic", queue+".a", false, false, amqp.Publishing{Body: []byte("0 by topic")}))
		return ch.Publish("amq.headers", "", false, false, amqp.Publishing{Body: []byte("1 by header"), Headers: amqp.Table{"for": queue}})
	})
	wantRange(t, r.process(2), 0, 2)

	(&setup{url: broker.URL, queue: queue, settings: `"declare":{"type":"classic"}`}).start(t).unavailable("declaring it: PRECONDITION_FAILED")
	(&setup{url: broker.URL, queue: queue, settings: `"bindings":[{"exchange":"nowhere"}]`}).start(t).unavailable(`exchange "nowhere": NOT_FOUND`)
}

func TestBadLogin(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	(&setup{url: "amqp://guest:wrong@" + broker.Addr, queue: "q"}).start(t).unavailable(broker.Addr + ": username or password not allowed")
}

// The spout changes its consumer after the first message, which these must not notice.
func TestQueuesThatWatchTheirConsumers(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	autoDelete := testservice.Name()
	broker.Channel(t, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(autoDelete, true, true, false, false, nil)
		return err
	})
	for _, queue := range []string{autoDelete, broker.Queue(t, amqp.Table{"x-queue-type": "quorum", "x-single-active-consumer": true})} {
		r := (&setup{url: broker.URL, queue: queue}).start(t)
		broker.Publish(t, queue, "0")
		wantRange(t, r.process(1), 0, 1)
		broker.Publish(t, queue, numbered(1, 100)...)
		wantRange(t, numbersOf(r.read(99)), 1, 100)
	}
}

// The tests of memory scale the messages and the budget down alike.
const mebibyte = 16 << 10

func padded(from, to, size int) []string {
	bodies := numbered(from, to)
	for i := range bodies {
		bodies[i] += strings.Repeat(" ", size)
	}
	return bodies
}

func TestLargeMessagesStayInTheQueue(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, nil), settings: `"format":"text"`}
	broker.Publish(t, s.queue, padded(0, 30, 10*mebibyte)...)
	r := s.start(t)
	r.window.budget = 64 * mebibyte
	r.connect()
	broker.AwaitCounts(t, s.queue, 24, 6)
	wantRange(t, r.process(30), 0, 30)
}

func TestMessagesThatSuddenlyGrowAreGivenBack(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		const count, size = 200, 4 * mebibyte
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments), settings: `"format":"text"`}
		broker.Publish(t, s.queue, append(numbered(0, 1), padded(1, count, size)...)...)
		r := s.start(t)
		r.window.budget = 64 * mebibyte
		r.connect()
		r.awaitNoConsumer()
		held := r.held()
		if held.bytes > 128*mebibyte+2*size {
			t.Fatalf("the spout holds %+v", held)
		}
		eventually(t, "the queue to have all the rest, but for the placeholder's", func() bool {
			return broker.Ready(t, s.queue) >= count-held.count-1
		})
		wantRange(t, r.process(count), 0, count)
		must(t, r.Close())
		broker.AwaitCounts(t, s.queue, 0, 0)
	})
}
