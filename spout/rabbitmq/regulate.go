package rabbitmq

import (
	"fmt"
	"time"

	"github.com/galestream/gale/integration/rabbitmq"
	"github.com/galestream/gale/topology/beat"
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

// consuming reports whether the session has a consumer that takes messages.
func (s *session) consuming() bool { return s.consumer != nil && s.consumer.role == worker }

// regulate starts, stops or replaces the consumer, as the room for messages demands.
func (s *session) regulate() error {
	s.mu.Lock()
	over, misfits := s.draining || s.caughtUp, s.misfits()
	s.mu.Unlock()
	if over || !misfits && !s.consuming() {
		if err := s.stop(over); err != nil {
			return err
		}
		return s.renewPlaceholder()
	} else if !misfits {
		return nil
	}
	defer s.releaseAcks()
	full := s.consuming() && s.quieten()
	s.mu.Lock()
	misfits = s.misfits() // what arrived meanwhile may have taken the room
	s.mu.Unlock()
	if !misfits {
		return nil
	}
	// A full consumer gets nothing more, so its successor need not wait for requeued messages.
	if !full || s.room() == 0 {
		if err := s.suspend(false); err != nil {
			return err
		}
		s.releaseAcks()
		if !beat.Sleep(s.closing, time.Until(s.resumeAt)) {
			return nil
		}
	}
	if s.room() == 0 {
		return nil
	}
	return s.start()
}

// misfits reports whether the consumer, or the lack of one, should be replaced. The caller holds mu.
func (s *session) misfits() bool {
	return s.window.misfits(s.ledger.held) || len(s.surplus) > 0 || s.outranks()
}

// room returns the prefetch that a new consumer would get.
func (s *session) room() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return 0
	}
	prefetch, _ := s.window.room(s.ledger.held)
	return prefetch
}

// stop ends the flow of messages, and then sends the acks that are owed. leaving says
// that it is not expected to start again.
func (s *session) stop(leaving bool) error {
	defer s.releaseAcks()
	if s.consuming() {
		s.quieten()
	}
	return s.suspend(leaving)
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
	began := time.Now()
	lastTag, lastChange := uint64(0), began
	for {
		s.mu.Lock()
		s.holding = true
		full, surplus := s.open.above(s.after) >= s.window.prefetch, len(s.surplus) > 0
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

// suspend leaves the session with a placeholder, or with no consumer if it needs none,
// and gives back what found no room.
func (s *session) suspend(leaving bool) (err error) {
	needed := s.needsPlaceholder(leaving)
	if s.consumer == nil || needed && !s.consuming() {
		return nil
	}
	var next *consumer
	if needed {
		s.mu.Lock()
		priority := s.standing.priority(placeholder)
		s.mu.Unlock()
		if next, err = s.subscribe(placeholder, 1, priority); err != nil {
			return err
		}
	}
	if err := s.handOver(next); err != nil {
		return err
	}
	s.resumeAt = time.Now().Add(requeueTime)
	s.mu.Lock()
	s.window.prefetch, s.window.probing, s.prioritized, s.overflowed = 0, false, false, false
	s.mu.Unlock()
	return s.giveBack(&s.surplus)
}

// start makes a new consumer the session's, in place of a full one, a placeholder or none.
func (s *session) start() error {
	if err := s.makeWay(); err != nil {
		return err
	}
	s.mu.Lock()
	prefetch, probing := s.window.room(s.ledger.held)
	prefetch = max(prefetch, 1) // what made way may have taken the last room
	priority := s.standing.priority(worker)
	watched := s.standing.maybeSole() && prefetch > 1
	s.window.prefetch, s.window.probing, s.prioritized, s.after = prefetch, probing, priority > 0, s.lastTag
	s.mu.Unlock()

	if watched {
		prefetch--
	}
	next, err := s.subscribe(worker, prefetch, priority)
	if err == nil {
		err = s.handOver(next)
	}
	if err == nil && watched {
		s.witness, err = s.subscribe(witness, 1, priority)
	}
	return err
}

// makeWay prepares the consumer, if there is one, for a successor that takes messages.
func (s *session) makeWay() error {
	c := s.consumer
	s.mu.Lock()
	first := s.window.probing && s.standing.maybeSole()
	if c != nil {
		c.refusing, s.holding = false, true
	}
	s.mu.Unlock()
	if first {
		return s.callWitness()
	} else if c != nil {
		// A placeholder's delivery goes back to the head of the queue, and so comes first.
		return s.giveBack(&c.refused)
	}
	return nil
}

// handOver cancels the session's consumers in favour of next, which may be nil. The
// witness goes first, or it would be next in line.
func (s *session) handOver(next *consumer) error {
	for _, c := range [...]*consumer{s.witness, s.consumer} {
		if err := s.cancel(c); err != nil {
			return err
		}
	}
	s.consumer, s.witness = next, nil
	return nil
}

// catchUp stops the consumer once the queue has no ready message. What the
// queue sent before it said so is ahead of the cancellation on the same channel, and
// so is in the ledger when that is confirmed. Later messages need not be read.
//
// What another task has taken is that task's to finish or to take again, since it
// ends only by this same test.
func (s *session) catchUp() error {
	s.mu.Lock()
	refused, busy := s.lastRefused, len(s.surplus) > 0 || s.draining || !s.catchingUp
	s.mu.Unlock()
	// Messages that were given back may not count as ready before resumeAt.
	if busy || !s.consuming() || time.Now().Before(s.resumeAt) {
		return nil
	}
	queue, err := s.config.counts(s.ch)
	if err != nil {
		return fmt.Errorf("counting its messages: %w", rabbitmq.Explain(err))
	}
	// A quorum queue without a leader answers with zeros, which leave out this consumer.
	if queue.Messages > 0 || queue.Consumers == 0 {
		return nil
	}
	if err := s.stop(false); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A channel that has closed may have dropped deliveries.
	s.caughtUp = s.lastRefused == refused && !s.ch.IsClosed()
	s.arrival.Raise()
	return nil
}
