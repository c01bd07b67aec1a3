package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/galestream/gale/integration/child"
)

// protocol is one way to talk with a child. All methods but converse are called with the bolt's mu held.
type protocol interface {
	// converse reads the child's output and acts on it, until that ends or makes no sense.
	converse() error
	// compose appends what is to be written next, if anything is.
	compose(out []byte) []byte
	// owed says what the child has yet to write, or is empty.
	owed() string
	// look is called about once a second, and when Gale begins to hurry.
	look()
}

// session is the life of one child. It has three goroutines: one reads, one writes, and one watches for silence.
type session struct {
	*bolt
	process  *child.Process
	protocol protocol

	// The bolt's mu guards the rest.
	open map[uint64]*job // written, and not yet finished
	// lastWritten and lastRead are ids. The child is known to have read all up to the second.
	lastWritten, lastRead uint64
	// trial is the suspect that the child has been given alone, or nil.
	trial *job
	// quiet is how long the child has owed something without writing anything. It does not grow while the reader is held up.
	quiet  time.Duration
	heldUp bool
	over   bool
}

func newSession(b *bolt, process *child.Process) *session {
	s := &session{bolt: b, process: process, open: map[uint64]*job{}}
	if b.config.Protocol == child.Multilang {
		s.protocol = newStorm(s)
	} else {
		s.protocol = &lines{session: s}
	}
	return s
}

// unread returns how many jobs are written that the child may not have read. s may be nil.
func (s *session) unread() int {
	if s == nil {
		return 0
	}
	return int(s.lastWritten - s.lastRead)
}

// run is as [bolt.runChild].
func (s *session) run() (open []*job, worked bool, err error) {
	s.setOver(false)
	ctx, cancel := context.WithCancel(context.Background())
	var written int64
	var helpers sync.WaitGroup
	helpers.Go(func() { written = s.write() })
	helpers.Go(func() { s.watch(ctx) })
	if err := s.protocol.converse(); !errors.Is(err, io.EOF) {
		s.process.Kill(err)
	}
	s.setOver(true)
	cancel()
	exit := s.process.End()
	helpers.Wait()
	open = slices.SortedFunc(maps.Values(s.open), func(a, b *job) int { return cmp.Compare(a.id, b.id) })
	return open, s.lastWritten > 0 && written > exit.Unread, exit.Err
}

func (s *session) setOver(over bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over, s.session = over, s
	if over {
		s.session = nil
	}
	s.changed.Signal()
}

// write returns how many bytes it has written, from the first job on.
func (s *session) write() (written int64) {
	var out []byte
	for {
		s.mu.Lock()
		for out = out[:0]; len(out) == 0 && !s.over; {
			if out = s.protocol.compose(out); len(out) == 0 {
				s.changed.Wait()
			}
		}
		over, counts := s.over, s.lastWritten > 0
		s.mu.Unlock()
		if over {
			return written
		}
		n, err := s.process.Write(out)
		if counts {
			written += int64(n)
		}
		if err != nil { // the child has ended, which the reader finds too
			return written
		}
	}
}

// writeSize is about the most that is written at once.
const writeSize = 32 << 10

// next takes the job that is to be written next, or returns nil. The caller holds mu.
func (s *session) next() *job {
	if s.queue.Len() == 0 || s.trial != nil {
		return nil
	}
	j := s.queue.PopFront()
	s.lastWritten++
	j.id, s.open[s.lastWritten] = s.lastWritten, j
	if j.deaths > 0 {
		s.trial = j
	}
	return j
}

// noteRead notes that the child has read all jobs up to an id. The caller holds mu.
func (s *session) noteRead(id uint64) {
	if id <= s.lastRead {
		return
	}
	s.window.observe(int(id - s.lastRead))
	if s.lastRead = id; 2*(s.queue.Len()+s.unread()) <= s.window.size() {
		s.offerRoom()
	}
}

// endTrial lets further jobs be written. The caller holds mu.
func (s *session) endTrial() {
	s.trial = nil
	s.changed.Signal()
}

// linger lets the output of a quick child gather for a moment, while it has plenty to work on. Otherwise each
// line that it writes would have to wake the reader, which can take the child longer than the line itself.
func (s *session) linger() {
	const plenty, longest = 64, 2 * time.Millisecond
	if s.process.Buffered() {
		return
	}
	s.mu.Lock()
	unread, each := s.unread(), s.window.timeForEach()
	s.mu.Unlock()
	if unread >= plenty {
		time.Sleep(min(time.Duration(unread/8)*each, longest))
	}
}

// watch kills a child that is silent for too long, or that does not exit when the bolt is closed.
func (s *session) watch(ctx context.Context) {
	limit := s.plan.Timeout
	period := min(cmp.Or(limit/4, time.Second), time.Second)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for hurry, closing := s.task.Hurry, s.closing.Done(); ; {
		var passed time.Duration
		select {
		case <-ctx.Done():
			return
		case <-closing:
			closing = nil
			s.process.CloseInput()
			defer time.AfterFunc(time.Second, func() { s.process.Kill(context.Canceled) }).Stop()
		case <-hurry:
			hurry = nil
		case <-ticker.C:
			passed = period
		}
		if owed, quiet := s.listen(passed); limit > 0 && quiet > limit {
			s.process.Kill(fmt.Errorf("it wrote nothing for %v, which is its timeout, while it owed %s", limit, owed))
		}
	}
}

func (s *session) listen(passed time.Duration) (owed string, quiet time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if owed = s.protocol.owed(); owed == "" || s.heldUp {
		s.quiet = 0
	} else {
		s.quiet += passed
	}
	s.protocol.look()
	return owed, s.quiet
}
