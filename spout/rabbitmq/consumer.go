package rabbitmq

import (
	"crypto/rand"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/topology"
)

// role is what a consumer is for. place.go explains the last two.
type role uint8

const (
	worker role = iota
	witness
	placeholder
)

// consumer is one subscription, with a fixed prefetch.
type consumer struct {
	name     string
	role     role
	priority int32
	ended    chan struct{}

	// The spout's mu guards the rest, which only a placeholder uses.
	refusing  bool
	refused   []uint64
	refusedAt time.Time
}

// subscribe starts a consumer, and a goroutine that receives its deliveries.
func (s *session) subscribe(r role, prefetch int, priority int32) (*consumer, error) {
	c := &consumer{name: "gale-" + rand.Text(), role: r, priority: priority, refusing: r == placeholder, ended: make(chan struct{})}
	if err := s.ch.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	var arguments amqp.Table
	if priority != 0 {
		arguments = amqp.Table{"x-priority": priority}
	}
	deliveries, err := s.ch.Consume(s.config.Queue, c.name, false, false, false, false, arguments)
	if err != nil {
		return nil, err
	}
	s.receivers.Go(func() {
		defer close(c.ended)
		s.receive(c, deliveries)
	})
	return c, nil
}

// cancel ends c, which may be nil, and gives back what it has refused as a placeholder.
func (s *session) cancel(c *consumer) error {
	if c == nil {
		return nil
	}
	if err := s.ch.Cancel(c.name, false); err != nil {
		return err
	}
	<-c.ended
	return s.giveBack(&c.refused)
}

// giveBack requeues the deliveries in a list that mu guards, and empties it.
func (s *session) giveBack(list *[]uint64) error {
	s.wire.Lock()
	defer s.wire.Unlock()
	s.mu.Lock()
	unwanted := *list
	*list = nil
	s.open.remove(unwanted)
	s.mu.Unlock()
	return s.conn.Within(writeLimit, func() (err error) {
		for i := 0; i < len(unwanted) && err == nil; i++ {
			err = s.ch.Nack(unwanted[i], false, true)
		}
		return err
	})
}

// receive never waits for anything but deliveries, since the client buffers
// without limit behind it.
func (s *session) receive(c *consumer, deliveries <-chan amqp.Delivery) {
	dec := decoder{format: s.config.Format}
	parkAtCount, queue := s.config.parkAtCount(), &topology.Place{Name: "queue " + s.config.Queue}
	for d := range deliveries {
		e := &entry{arrived: s.task.Clock.Now(), tag: d.DeliveryTag}
		e.Place = queue
		e.Traceparent, _ = d.Headers[topology.TraceHeader].(string)
		if e.Err = s.conn.CheckHeaders(&d); e.Err != nil {
			e.Fields = undecoded(&d)
		} else {
			e.Fields, e.Err = dec.fields(&d)
		}
		count := deliveryCount(&d)
		s.sort(c, e, count > 0, count >= parkAtCount)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn.Broadcast() // if the channel has closed, a delivery that another waits for is gone
}

// sort admits a delivery to the ledger, or notes it to be given back. counted says that
// a quorum queue has taken it back before.
func (s *session) sort(c *consumer, e *entry, counted, nearLimit bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Consumers overlap, and their tags give the order in which the queue served them.
	for e.tag != s.lastTag+1 {
		if s.ch.IsClosed() {
			return
		}
		s.turn.Wait()
	}
	s.open, s.lastTag = append(s.open, e.tag), e.tag
	s.turn.Broadcast()
	s.window.observe(e.Fields.Size())
	s.standing.served, s.standing.quorum = true, s.standing.quorum || counted || nearLimit
	s.standing.repeating = counted
	if c.role == witness {
		s.standing.shared = true
		s.witnessed.Raise()
	}

	switch {
	case !nearLimit && c.refusing && (!counted || s.overflowed):
		c.refused, c.refusedAt = append(c.refused, e.tag), e.arrived
		return
	case !nearLimit && s.overflowed && c.role != placeholder:
		s.surplus, s.lastRefused = append(s.surplus, e.tag), e.tag
		s.attention.Raise()
		return
	}
	s.ledger.delivered(e, nearLimit)
	s.overflowed = s.overflowed || c.role != placeholder && s.window.overflows(s.ledger.held)
	s.arrival.Raise()
	if nearLimit || c.role != worker || s.window.probing || s.window.outgrown(s.ledger.held) {
		s.attention.Raise()
	}
}
