package file

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/gammazero/deque"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// batchBytes is where Next stops adding messages.
const batchBytes = 1 << 20

// spout reads one file to its end, or a pipe.
type spout struct {
	task *topology.Task
	// journal and disk are nil for a pipe, and size zero.
	journal *journal
	disk    *disk
	size    int64

	// These belong to Next.
	*reader
	// delivered is a record to pass over, which an earlier run acknowledged.
	delivered topology.ID
	fault     error
	text      []byte
	batch     []emitted

	mu      sync.Mutex
	pending deque.Deque[emitted]
	// length is that of the whole input, once Next has reached its end.
	length int64
}

// emitted is a message that is not yet acknowledged.
type emitted struct {
	place
	// offset is about where it ends in the input, and end where in spout.text.
	offset int64
	end    int
}

func newSpout(task *topology.Task) *spout {
	s := &spout{task: task}
	// A deque that may shrink would be reallocated at each large Ack.
	s.pending.SetBaseCap(2 * min(task.MaxPending, 1<<16))
	return s
}

func newStream(c Config, task *topology.Task, name string, p *pipe) (_ topology.Spout, err error) {
	s := newSpout(task)
	s.reader, err = newReader(c, name, p, place{ID: topology.NewID()})
	return s, err
}

// Volatile implements topology.Volatile. Only a regular file has a journal.
func (s *spout) Volatile() bool { return s.journal == nil }

func (s *spout) Next(ctx context.Context, buf []topology.Message) (int, error) {
	for draining := false; s.fault == nil; {
		if s.journal != nil && ctx.Err() != nil {
			return 0, ctx.Err() // a file gives the rest again
		}
		switch n := s.gather(buf, draining); {
		case n > 0:
			return n, nil
		case s.fault != nil:
		case s.in.ended:
			s.reachEnd()
			return 0, io.EOF
		case draining:
			if cut := s.in.waiting() - len(s.in.lines()); cut > 0 {
				s.task.Log.Warn("stopped within a line, whose beginning is dropped", zap.String("input", s.name), zap.Int("bytes", cut))
			}
			return 0, ctx.Err()
		default:
			err := s.fill(ctx)
			if draining = err != nil; draining && !errors.Is(err, ctx.Err()) {
				return 0, err
			}
		}
	}
	if s.journal != nil {
		return 0, errors.Join(s.fault, s.journal.awaitRepair(ctx))
	}
	return 0, s.fault
}

// gather fills buf from the input at hand. The messages' fields are parts of one
// string, so a batch costs one allocation. It stops at a fault, and records it.
func (s *spout) gather(buf []topology.Message, last bool) int {
	s.text, s.batch = s.text[:0], s.batch[:0]
	scale := s.scale()
	for len(s.batch) < len(buf) && len(s.text) < batchBytes {
		var rec record
		s.fault = s.next(&rec, last)
		if rec.raw == nil {
			break
		}
		if s.at.ID == s.delivered {
			continue
		}
		if rec.doubt != nil {
			s.fault = s.errorAt(rec.line, rec.doubt)
			break
		}
		var err error
		s.text, err = s.appendFields(s.text, &rec)
		buf[len(s.batch)] = topology.Message{ID: s.at.ID, Ref: s.at.Ref, Place: s.lines, Number: uint64(rec.line), Err: err}
		s.batch = append(s.batch, emitted{s.at, int64(float64(s.in.taken) * scale), len(s.text)})
	}
	text, start := string(s.text), 0
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, e := range s.batch {
		buf[i].Fields, start = value.Indexed(text[start:e.end]), e.end
		s.pending.PushBack(e)
	}
	return len(s.batch)
}

// consumed returns how many bytes of the input have been read, as they are before any unpacking.
func (s *spout) consumed() int64 {
	if s.disk != nil {
		return s.disk.offset
	}
	return s.in.fed
}

// scale turns bytes taken from the buffer into bytes of input. It is an estimate where unpacking or decoding changes the length.
func (s *spout) scale() float64 {
	return float64(s.consumed()) / float64(max(s.in.taken+int64(s.in.waiting()), 1))
}

func (s *spout) reachEnd() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.length = s.consumed()
	if s.pending.Len() == 0 {
		s.report(s.length)
	}
}

func (s *spout) Ack(ctx context.Context, refs []uint64) error {
	if len(refs) == 0 {
		return nil
	}
	n, upTo := s.findPending(refs[len(refs)-1])
	if n == 0 {
		return nil
	}
	if s.journal != nil {
		if err := s.journal.update(ctx, func(c *checkpoint) { c.Acked = upTo.place }); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for range n {
		s.pending.PopFront()
	}
	if s.pending.Len() == 0 {
		upTo.offset = max(upTo.offset, s.length)
	}
	s.report(upTo.offset)
	return nil
}

// findPending returns the pending message with that ref, and how many there are
// up to and including it.
func (s *spout) findPending(ref uint64) (int, emitted) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending.Len() == 0 || ref < s.pending.Front().Ref || ref > s.pending.Back().Ref {
		return 0, emitted{}
	}
	i := int(ref - s.pending.Front().Ref)
	return i + 1, s.pending.At(i)
}

func (s *spout) report(done int64) {
	if s.journal == nil {
		s.task.Report.Read(done, 0)
	} else {
		s.task.Report.Read(done, max(s.size, done))
	}
}

func (s *spout) Close() error { return s.source.Close() }
