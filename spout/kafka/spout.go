package kafka

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/integration/kafka"
	"github.com/galestream/gale/topology"
)

const (
	// nextBytes ends the filling of one Next.
	nextBytes = 1 << 20
	// closeLimit is how long Close tries to commit.
	closeLimit = 5 * time.Second
)

// spout is the side that the engine calls. A session's goroutines fetch, commit and
// answer the group, because the engine may not call Next for hours.
type spout struct {
	config  Config
	start   start
	cluster *kafka.Cluster
	task    *topology.Task
	admin   *kgo.Client

	// These are Next's alone.
	codecs  *kafka.Codecs
	healthy bool

	// pin and goal are set once, before a session joins the group. goal has the ends
	// of the partitions at the start, which is how far catching up goes.
	pin  *pin
	goal layout

	mu sync.Mutex
	// changed is closed, and replaced, when anything below changes.
	changed chan struct{}
	ledger  ledger
	window  window
	session *session // nil before the first Next, and after one has failed
	ended   bool     // Next has returned io.EOF
	closing bool
	// catchingUp says that Next is to end, or to tell, when the group has reached the goal.
	catchingUp bool
	// rewinding says that some partition may have yet to be moved for the task's rewind.
	rewinding bool
	// fencings is when the task's seat was lately taken.
	fencings []time.Time
	tracked  bool      // Tracks has been called
	last     *standing // set by Close
}

// update makes a change under mu, and wakes all that await one.
func (s *spout) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await waits until met, which runs under mu, is true, and returns false if ctx ends first.
func (s *spout) await(ctx context.Context, met func() bool) bool {
	for {
		s.mu.Lock()
		ok, changed := met(), s.changed
		s.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (s *spout) awaitWithin(ctx context.Context, limit time.Duration, met func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.await(ctx, met)
}

// Next implements [topology.Spout]. Only it starts a session, so a worker that has
// lost its lease does not take back the seat of the task that replaced its own.
func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	for ctx.Err() == nil {
		if s.session == nil {
			s.update(func() { s.session = newSession(s) })
		}
		var o offer
		s.await(ctx, func() bool {
			o = s.session.offer(len(buf))
			return len(o.records) > 0 || o.err != nil || o.idle && !s.healthy
		})
		switch {
		case o.fatal:
			s.session.stop()
			s.update(func() { s.session = nil })
			fallthrough
		case o.err != nil:
			s.healthy = false
			return 0, o.err
		case len(o.records) > 0:
			if n, err := s.deliver(ctx, o, buf); n > 0 || err != nil {
				s.healthy = n > 0
				return n, err
			}
		case o.idle:
			s.healthy = true
			s.task.Report.Healthy()
		}
	}
	return 0, ctx.Err()
}

// offer is what a session has for Next.
type offer struct {
	records []*kgo.Record
	// revocations is the session's count, which changes if records are no longer the task's.
	revocations int
	// idle says that all is well, but there is nothing to give.
	idle bool
	err  error
	// fatal says that err has ended the session.
	fatal bool
}

// offer is called with mu held.
func (s *session) offer(most int) offer {
	if s.failure != nil {
		return offer{err: s.failure, fatal: true}
	}
	uncommitted, _, _ := s.ledger.load()
	ready := s.ready()
	if ready && s.caughtUp() {
		if !s.task.UntilCaughtUp {
			s.catchingUp = false
			return offer{err: topology.ErrCaughtUp}
		}
		s.ended = true
		return offer{err: io.EOF}
	}
	if n := min(most, s.window.size(time.Now())-uncommitted, len(s.backlog)); ready && n > 0 {
		return offer{records: s.backlog[:n], revocations: s.revocations}
	}
	if err := cmp.Or(s.surveyErr, s.groupErr, s.commitErr, s.stallErr); err != nil {
		return offer{err: s.cluster.Unavailable(err)}
	}
	return offer{idle: ready}
}

// deliver decodes offered records, which may wait on a registry, and only then takes
// those that it could from the backlog.
func (s *spout) deliver(ctx context.Context, o offer, buf []topology.Message) (n int, err error) {
	decoded, bytes := 0, 0
	for _, r := range o.records {
		if lost, ok := r.Context.(deletion); ok {
			buf[n] = lost.message(r)
			n++
		} else if !r.Attrs.IsControl() {
			fields, failure := s.codecs.Decode(ctx, r)
			if failure != nil && (ctx.Err() != nil || topology.Classify(failure).Kind != topology.KindPermanent) {
				err = failure
				break
			}
			buf[n] = topology.Message{Fields: fields, Err: failure, Time: max(r.Timestamp.UnixMilli(), 0), Traceparent: kafka.Traceparent(r)}
			n, bytes = n+1, bytes+fields.Size()
		}
		decoded++
		if bytes >= nextBytes {
			break
		}
	}
	s.update(func() { n = s.session.take(o, decoded, buf) })
	if n > 0 {
		return n, nil
	}
	return 0, err
}

// take enters the first records of an offer in the ledger, gives their messages refs, ids
// and positions, and returns how many messages that is. mu is held.
func (s *session) take(o offer, count int, buf []topology.Message) (n int) {
	if o.revocations != s.revocations {
		return 0
	}
	var p *partition
	for _, r := range o.records[:count] {
		if at := (place{r.Topic, r.Partition}); p == nil || p.place != at {
			p = s.ledger.byPlace[at]
		}
		switch {
		case r.Offset < p.next.Offset: // the broker lost records, and gave their offsets to others
			s.ledger.restart(p.place, p.topicID, position{Epoch: -1, Offset: r.Offset})
			return n
		case r.Attrs.IsControl():
			p.pass(r)
		default:
			buf[n].Ref, buf[n].ID = p.give(r), p.id.Child(topology.ID{}, uint64(r.Offset))
			buf[n].Track, buf[n].Position = p.track(), uint64(r.Offset)+1
			buf[n].Place, buf[n].Number = p.offsets(), uint64(r.Offset)
			n++
		}
		s.backlog = s.backlog[1:]
	}
	return n
}

// Ack implements [topology.Spout]. The commit follows, and Next reports its failure.
func (s *spout) Ack(_ context.Context, refs []uint64) error {
	s.update(func() { s.ledger.finish(refs) })
	return nil
}

// Close implements [topology.Spout].
func (s *spout) Close() error {
	s.update(func() { s.closing = true })
	if s.session != nil {
		s.session.finish()
	}
	s.admin.Close()
	s.codecs.Close()
	return nil
}
