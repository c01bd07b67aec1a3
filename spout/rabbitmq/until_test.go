package rabbitmq

import (
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/topology"
)

func untilCaughtUp(task *topology.Task) { task.UntilCaughtUp = true }

// processAll acknowledges each message until the spout ends, and returns their numbers.
func (r *run) processAll() (seen []int) {
	r.t.Helper()
	for {
		messages, err := r.next(256)
		if errors.Is(err, io.EOF) && topology.Classify(err).Kind != topology.KindUnavailable {
			return seen
		}
		must(r.t, err)
		r.ack(messages...)
		seen = append(seen, numbersOf(messages)...)
	}
}

func (r *run) awaitCaughtUp() {
	r.t.Helper()
	eventually(r.t, "the end of the backlog", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.session != nil && r.session.caughtUp
	})
}

func TestCaughtUp(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments), maxPending: 50, prepare: untilCaughtUp}
		wantRange(t, s.start(t).processAll(), 0, 0)

		broker.Publish(t, s.queue, numbered(0, 500)...)
		r := s.start(t)
		// A consumer that is full gets nothing, though the backlog is not read.
		held := r.read(50)
		time.Sleep(3 * requeueTime) // in which it must not end
		r.ack(held...)
		wantRange(t, r.processAll(), 50, 500)

		broker.Publish(t, s.queue, "500")
		wantRange(t, r.processAll(), 0, 0)
		must(t, r.Close())
		broker.AwaitCounts(t, s.queue, 1, 0)
	})
}

func TestCaughtUpOverSeveralTasks(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		queue := broker.Queue(t, arguments)
		broker.Publish(t, queue, numbered(0, 2000)...)
		task := func() *run {
			return (&setup{url: broker.URL, queue: queue, maxPending: 100, prepare: untilCaughtUp}).start(t)
		}
		slow, others := task(), []*run{task(), task()}
		held := slow.read(10)
		seen := make([][]int, len(others))
		var tasks sync.WaitGroup
		for i, r := range others {
			tasks.Go(func() { seen[i] = r.processAll() })
		}
		tasks.Wait()
		slow.ack(held...)
		all := slices.Concat(seen[0], seen[1], numbersOf(held), slow.processAll())
		slices.Sort(all)
		wantRange(t, all, 0, 2000)
		must(t, errors.Join(slow.Close(), others[0].Close(), others[1].Close()))
		broker.AwaitCounts(t, queue, 0, 0)
	})
}

func TestCaughtUpDespiteNewMessages(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments), prepare: untilCaughtUp}
		broker.Publish(t, s.queue, numbered(0, 100)...)
		r, published, ended := s.start(t), 100, make(chan struct{})
		var seen []int
		go func() {
			defer close(ended)
			seen = r.processAll()
		}()
		for running := true; running; published++ {
			broker.Publish(t, s.queue, numbered(published, published+1)...)
			select {
			case <-ended:
				running = false
			case <-time.After(10 * time.Millisecond):
			}
		}
		must(t, r.Close())
		wantRange(t, seen, 0, max(len(seen), 100))
		broker.AwaitCounts(t, s.queue, published-len(seen), 0)
	})
}

func TestNotCaughtUpWithoutTheBroker(t *testing.T) {
	t.Parallel()
	broker := testservice.RabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, quorum), prepare: untilCaughtUp}
	broker.Publish(t, s.queue, numbered(0, 20)...)
	r := s.start(t)
	r.connect()
	r.awaitCaughtUp()

	// What it had received and not handed over goes with the connection.
	broker.Stop(t)
	eventually(t, "the loss of the messages", func() bool { return r.held().count == 0 })
	r.unavailable("")
	r.unavailable("connection refused")
	broker.Start(t)
	broker.AwaitCounts(t, s.queue, 20, 0)
	wantRange(t, r.processAll(), 0, 20)
}

func TestMessagesPastTheLastRecordStayInTheQueue(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments)}
		broker.Publish(t, s.queue, numbered(0, 100)...)
		r := s.start(t)
		taken := r.read(30)
		r.ack(taken[5:10]...)
		r.ack(taken[:5]...)
		must(t, r.Close())
		broker.AwaitCounts(t, s.queue, 90, 0)
		rest := s.start(t).process(90)
		slices.Sort(rest)
		wantRange(t, rest, 10, 100)
	})
}

func TestCloseParksWhatIsNearTheDeliveryLimit(t *testing.T) {
	t.Parallel()
	broker := testservice.SharedRabbitMQ(t)
	s := &setup{url: broker.URL, queue: broker.Queue(t, quorum), settings: `"delivery_limit":2`, maxPending: unprobed}
	broker.Publish(t, s.queue, numbered(0, unprobed)...)
	r := s.start(t)
	r.read(unprobed)
	must(t, r.Close())
	broker.AwaitCounts(t, s.queue, unprobed, 0)

	// The run ends before it has parked them on arrival.
	store := &failingQueue{}
	store.broken.Store(true)
	s.prepare = func(task *topology.Task) {
		store.Queue, task.Queue, task.Clock = task.Queue, store, clockwork.NewFakeClock()
	}
	r = s.start(t)
	r.ack(r.read(unprobed)[0])
	eventually(t, "a try at parking", func() bool { return store.failures.Load() > 0 })
	store.broken.Store(false)
	must(t, r.Close())
	broker.AwaitCounts(t, s.queue, 0, 0)

	s.prepare = untilCaughtUp
	wantRange(t, s.start(t).processAll(), 1, unprobed)
}

func TestTellsThatItIsCaughtUpAndReadsOn(t *testing.T) {
	bothQueueTypes(t, func(t *testing.T, arguments amqp.Table) {
		broker := testservice.SharedRabbitMQ(t)
		s := &setup{url: broker.URL, queue: broker.Queue(t, arguments), maxPending: 50, prepare: func(task *topology.Task) { task.TellCaughtUp = true }}
		broker.Publish(t, s.queue, numbered(0, 200)...)
		r := s.start(t)
		wantRange(t, r.process(200), 0, 200)
		if _, err := r.next(1); !errors.Is(err, topology.ErrCaughtUp) {
			t.Fatalf("after the backlog, Next returned %v", err)
		}
		broker.Publish(t, s.queue, numbered(200, 300)...)
		wantRange(t, r.process(100), 200, 300)
	})
}
