package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gammazero/deque"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/topology/value"
)

const (
	lookEvery = 250 * time.Millisecond
	// A followed file stays open for this long after its last change, and at most this many do.
	keepOpenFor, maxOpen = time.Hour, 64
	// leavingGrace is how long a program may go on writing to a file that was rotated away.
	leavingGrace = 5 * time.Second
	// longestCopy is how long a file that keeps changing is taken for a copy that rotation is making.
	longestCopy = time.Minute
)

// folder is the spout for a pattern, and for any path that is followed. It reads the first of its files, in the order of their
// names, that has anything to give. look.go finds the files, and memory.go remembers how far each is done.
type folder struct {
	config Config
	task   *topology.Task

	// These belong to Next.
	batch     batch
	lookedAt  time.Time
	unsettled map[string]time.Time // the new files that are not read while they change, and since when
	tellsEnd  bool                 // that it has caught up
	refs      uint64

	saving sync.Mutex // it is taken before mu
	mu     sync.Mutex
	// members are in the order in which they are read. Only Next changes the list.
	members []*member
	pending deque.Deque[sent]
	// settled says that no file is waiting for its turn, so that the watermark may move.
	settled bool
	// unsaved says that the checkpoint lacks a member, or has one too many.
	unsaved bool
}

// sent is a message that is not yet acknowledged.
type sent struct {
	ref uint64
	of  *member
	at  mark
}

func openFolder(ctx context.Context, c Config, task *topology.Task) (topology.Spout, error) {
	f := &folder{config: c, task: task, tellsEnd: task.TellCaughtUp}
	if err := f.load(ctx); err != nil {
		return nil, fmt.Errorf("loading the saved places in %s: %w", c.Path, err)
	}
	if files, err := list(c.Path); err != nil {
		return nil, fmt.Errorf("path: %w", err)
	} else if len(files)+len(f.members) == 0 && !c.Follow {
		return nil, fmt.Errorf("path: no file matches %s; to wait for files, set follow: true", c.Path)
	}
	return f, nil
}

// follows reports whether the spout goes on after it has caught up.
func (f *folder) follows() bool { return f.config.Follow && !f.task.UntilCaughtUp }

func (f *folder) Next(ctx context.Context, buf []topology.Message) (int, error) {
	for ctx.Err() == nil {
		looked := time.Since(f.lookedAt) >= lookEvery+time.Duration(len(f.members))*100*time.Microsecond
		if looked {
			if err := f.look(ctx); err != nil {
				return 0, topology.Unavailable(err)
			}
			f.task.Report.Healthy()
		}
		waits := len(f.unsettled) > 0
		for _, m := range f.members {
			if waits && !f.config.Follow { // a file that will end holds back those after it
				break
			}
			n, complete, err := f.read(ctx, m, buf)
			if n > 0 || err != nil {
				return n, err
			}
			waits = waits || !complete
		}
		switch {
		case !looked && !waits && !f.follows(): // one more look, for the files that have come meanwhile
			f.lookedAt = time.Time{}
			continue
		case !waits && !f.follows():
			return 0, io.EOF
		case !waits && f.tellsEnd:
			f.tellsEnd = false
			return 0, topology.ErrCaughtUp
		}
		f.update(func() { f.settled = f.follows() && len(f.unsettled) == 0 })
		beat.Sleep(ctx, lookEvery/5)
	}
	return 0, ctx.Err()
}

func (f *folder) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// read gives a file's next messages. Without any, it says whether the file is read as far as it need be for now.
func (f *folder) read(ctx context.Context, m *member, buf []topology.Message) (n int, complete bool, err error) {
	if m.cursor == nil && m.read == m.now {
		return 0, true, nil
	}
	f.batch.reset(buf)
	complete, err = f.advance(ctx, m, len(buf))
	switch {
	case err == nil || len(f.batch.messages) > 0: // a fault is met again at the next call
	case ctx.Err() != nil:
		return 0, false, ctx.Err()
	case errors.Is(err, errOtherFile), errors.Is(err, errRewritten), errors.Is(err, fs.ErrNotExist):
		f.lose(m)
		return 0, false, nil
	case isOfTheSystem(err):
		f.shut(m)
		return 0, false, topology.Unavailable(err)
	case f.config.Follow && errors.Is(err, errCutShort):
		f.task.Log.Warn("a packed file is incomplete; the rest is read when it changes", zap.String("file", m.Path))
		f.finish(m)
		complete = true
	default:
		f.refuse(m, err)
	}
	return f.send(m), complete, nil
}

// isOfTheSystem reports whether a file could not be opened or read, as against having the wrong content.
func isOfTheSystem(err error) bool {
	_, is := errors.AsType[*fs.PathError](err)
	return is
}

// advance reads until the batch has messages, or the file has nothing more for now.
func (f *folder) advance(ctx context.Context, m *member, most int) (complete bool, err error) {
	if m.cursor == nil {
		f.makeRoom()
		if err := m.open(ctx, f.config, m.Path); err != nil {
			return false, err
		}
		f.update(func() { m.active, m.read = true, version{} })
	}
	var field []byte
	if isPattern(f.config.Path) {
		field = append(value.AppendTextOrBytes([]byte(`,"path":`), m.Path), '}')
	}
	for m.fault == nil {
		if m.fault = m.gather(&f.batch, most, field); len(f.batch.messages) > 0 || m.fault != nil {
			m.resting = time.Time{}
			break
		}
		if m.in.ended {
			if m.repeat {
				return false, errOtherFile
			}
			f.finish(m)
			return true, nil
		}
		if err := m.fill(ctx); errors.Is(err, errNoMoreYet) {
			if complete, ends := f.rest(m); !ends {
				return complete, nil
			}
			m.fault, m.cutOff = m.in.finish(), f.config.Follow
		} else if ctx.Err() != nil {
			return false, ctx.Err()
		} else {
			m.fault = err
		}
	}
	return false, m.fault
}

// rest decides what becomes of a plain file that has no more bytes for now. If it ends here, its last line is read even without a line break.
func (f *folder) rest(m *member) (complete, ends bool) {
	info, err := m.disk.file.Stat()
	if err != nil || info.Size() != m.disk.offset {
		return false, false
	}
	if m.resting.IsZero() {
		m.resting = time.Now()
	}
	still := max(time.Since(m.resting), time.Since(changedAt(m.disk.file, info)))
	f.update(func() { m.now = versionOf(info) })
	switch {
	case m.repeat && m.in.waiting() == 0: // the file is shorter than what was read of it
		return false, true
	case !m.leaving.IsZero():
		return false, min(still, time.Since(m.leaving)) >= leavingGrace || !f.config.Follow && still >= settle
	case !f.config.Follow:
		return false, still >= settle
	case m.in.waiting() > 0 && still >= time.Minute && !m.warned:
		m.warned = true
		f.task.Log.Warn("the last line of a file has no line break, so it is not read until it gets one", zap.String("file", m.Path))
	case m.in.waiting() == 0 && still >= keepOpenFor:
		f.finish(m)
		return true, false
	}
	f.update(func() {
		if m.pending == 0 {
			m.through = f.task.Clock.Now().UnixMilli()
		}
	})
	return true, false
}

// makeRoom closes the file that has rested longest, if too many are open.
func (f *folder) makeRoom() {
	open := slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return m.cursor == nil || m.resting.IsZero() })
	if len(open) < maxOpen {
		return
	}
	m := slices.MinFunc(open, func(a, b *member) int { return a.resting.Compare(b.resting) })
	if f.config.Follow && m.leaving.IsZero() {
		f.finish(m)
	} else {
		f.shut(m) // it has yet to be seen to end
	}
}

// shut closes a file, which is opened again when its turn comes.
func (f *folder) shut(m *member) {
	m.close()
	f.update(func() { m.active = false })
}

// finish closes a file until it changes.
func (f *folder) finish(m *member) {
	f.shut(m)
	f.update(func() { m.read = m.now })
}

// refuse makes one dead letter for the rest of a file that cannot be read, so that the other files go on.
func (f *folder) refuse(m *member, fault error) {
	f.batch.text = append(value.AppendTextOrBytes([]byte(`{"body":null,"partial":true,"path":`), m.Path), '}')
	f.batch.add(topology.Message{Err: fmt.Errorf("%w; the rest of this file is left out, and is read when the file changes", fault)}, m.at)
	f.finish(m)
}

// send notes the batch's messages as pending.
func (f *folder) send(m *member) int {
	b := &f.batch
	if len(b.messages) == 0 {
		return 0
	}
	b.seal()
	f.mu.Lock()
	defer f.mu.Unlock()
	if b.regrown {
		m.Track, m.floor = rand.Uint64()|1, 0
	}
	for i := range b.messages {
		f.refs++
		if b.messages[i].Ref = f.refs; b.messages[i].Position > 0 {
			b.messages[i].Track = m.Track
		}
		f.pending.PushBack(sent{f.refs, m, b.marks[i]})
	}
	m.pending += len(b.messages)
	f.settled = len(f.unsettled) == 0 && !slices.ContainsFunc(f.members, func(other *member) bool { return !other.active && other.read != other.now })
	return len(b.messages)
}

// Tracks implements [topology.Tracked]. A file is listed while it is open, and for a moment after its last acknowledgement.
func (f *folder) Tracks() (tracks []topology.Track, settled bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for _, m := range f.members {
		if m.active || m.pending > 0 {
			m.listedAt = now
		}
		if now.Sub(m.listedAt) < settle {
			tracks = append(tracks, topology.Track{ID: m.Track, Floor: m.floor, Through: m.through})
		}
	}
	return tracks, f.settled
}

func (f *folder) Close() error {
	for _, m := range f.members {
		m.close()
	}
	return nil
}
