package rabbitmq

import (
	"crypto/rand"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/topology"
)

// A quorum queue requeues the deliveries that are under way when their consumer is
// cancelled. That counts towards their delivery limit, and lets later messages
// overtake them. These are real times, since they wait for the network.
const (
	// A consumer is cancelled once it is full, or has had nothing for quietTime.
	quietTime = 50 * time.Millisecond
	// quietLimit ends that wait for a steady trickle.
	quietLimit = time.Second
	// requeueTime lets requeued messages get back to the head of their queue, which
	// the broker does not confirm.
	requeueTime = 250 * time.Millisecond
)

// consumer is one subscription, with a fixed prefetch.
type consumer struct {
	name     string
	prefetch int
	// Its deliveries have the tags above after.
	after uint64
	ended chan struct{}
}

// regulate starts, stops or replaces the consumer, as the room for messages demands.
func (s *session) regulate() error {
	s.mu.Lock()
	over, misfits := s.draining || s.caughtUp, s.window.misfits(s.ledger.held) || len(s.surplus) > 0
	s.mu.Unlock()
	switch {
	case over:
		return s.stop()
	case !misfits:
		return nil
	}
	defer s.releaseAcks()
	old := s.consumer
	if s.quieten() {
		// A full consumer gets nothing more, so its successor can start first. Then
		// the queue is never without one, which would delete an auto-delete queue.
		if err := s.start(); err != nil {
			return err
		}
		return s.cancel(old)
	}
	if err := s.cancel(old); err != nil {
		return err
	}
	s.releaseAcks()
	select {
	case <-time.After(time.Until(s.resumeAt)):
		return s.start()
	case <-s.closing.Done():
		return nil
	}
}

// stop ends the consumer, if there is one, and then sends the acks that are owed.
func (s *session) stop() error {
	defer s.releaseAcks()
	s.quieten()
	return s.cancel(s.consumer)
}

func (s *session) releaseAcks() {
	s.mu.Lock()
	s.holding = false
	s.mu.Unlock()
	s.sendAcks()
}

// quieten holds acks back and waits until no delivery seems to be under way. It
// reports whether that is certain, with none of them to give back.
func (s *session) quieten() (certain bool) {
	c := s.consumer
	if c == nil {
		return false
	}
	began := time.Now()
	lastTag, lastChange := uint64(0), began
	for {
		s.mu.Lock()
		s.holding = true
		full, surplus := s.open.above(c.after) >= c.prefetch, len(s.surplus) > 0
		if s.lastTag != lastTag {
			lastTag, lastChange = s.lastTag, time.Now()
		}
		s.mu.Unlock()
		if full && !surplus {
			return true
		}
		if full || time.Since(lastChange) > quietTime || !surplus && time.Since(began) > quietLimit {
			return false
		}
		time.Sleep(time.Millisecond)
	}
}

// cancel ends c, which may be nil, and gives back what it had no room for.
func (s *session) cancel(c *consumer) error {
	if c == nil {
		return nil
	}
	if err := s.ch.Cancel(c.name, false); err != nil {
		return err
	}
	<-c.ended
	if c != s.consumer {
		return nil
	}
	s.consumer, s.resumeAt = nil, time.Now().Add(requeueTime)

	s.wire.Lock()
	defer s.wire.Unlock()
	s.mu.Lock()
	s.window.prefetch, s.window.probing = 0, false
	surplus := s.surplus
	s.surplus = nil
	s.open.remove(surplus)
	s.mu.Unlock()
	return s.conn.Within(writeLimit, func() (err error) {
		for i := 0; i < len(surplus) && err == nil; i++ {
			err = s.ch.Nack(surplus[i], false, true)
		}
		return err
	})
}

// start makes a new consumer the session's, if there is room for one.
func (s *session) start() error {
	s.mu.Lock()
	prefetch, probing := s.window.room(s.ledger.held)
	if prefetch == 0 || s.draining {
		s.mu.Unlock()
		return nil
	}
	s.window.prefetch, s.window.probing = prefetch, probing
	c := &consumer{name: "gale-" + rand.Text(), prefetch: prefetch, after: s.lastTag, ended: make(chan struct{})}
	s.mu.Unlock()

	deliveries, err := s.consume(c.name, prefetch)
	if err != nil {
		return err
	}
	s.consumer = c
	s.receivers.Go(func() {
		defer close(c.ended)
		s.receive(deliveries)
	})
	return nil
}

func (s *session) consume(name string, prefetch int) (<-chan amqp.Delivery, error) {
	if err := s.ch.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return s.ch.Consume(s.config.Queue, name, false, false, false, false, nil)
}

// receive never waits for anything but a delivery, since the client buffers
// without limit behind it.
func (s *session) receive(deliveries <-chan amqp.Delivery) {
	dec := decoder{format: s.config.Format}
	parkAtCount := s.config.parkAtCount()
	overflowed := false // lasts, so that nothing overtakes what is given back
	for d := range deliveries {
		nearLimit := deliveryCount(&d) >= parkAtCount
		if overflowed && !nearLimit {
			s.refuse(&d)
			continue
		}
		fields, err := dec.fields(&d)
		e := &entry{Message: topology.Message{Fields: fields, Err: err}, arrived: s.task.Clock.Now(), tag: d.DeliveryTag}
		overflowed = s.admit(e, nearLimit) || overflowed
	}
}

func (s *session) admit(e *entry, nearLimit bool) (overflows bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, s.lastTag = append(s.open, e.tag), e.tag
	s.ledger.delivered(e, nearLimit)
	s.window.observe(e.Fields.Size())
	s.arrival.raise()
	if nearLimit || s.window.probing || s.window.outgrown(s.ledger.held) {
		s.attention.raise()
	}
	return s.window.overflows(s.ledger.held)
}

func (s *session) refuse(d *amqp.Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, s.lastTag = append(s.open, d.DeliveryTag), d.DeliveryTag
	s.surplus, s.lastRefused = append(s.surplus, d.DeliveryTag), d.DeliveryTag
	s.window.observe(len(d.Body))
	s.attention.raise()
}
