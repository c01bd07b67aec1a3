// Package pump turns a feed of messages into tracked trees. Every place at which trees
// start has a pump: a spout's task, a durable input, a bolt's state or join, the stored
// rows of a report, and the resumer.
//
// A pump does two things side by side. [Copy] reads the feed while there is room in the
// window, starts a tree for each message, and hands it on. Meanwhile shares come back, and
// a second goroutine commits the messages whose trees are complete, in groups.
package pump

import (
	"context"
	"sync"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/observe/meter"
)

// MaxPendingBytes bounds a pump's unfinished messages, beside their number.
const MaxPendingBytes = 64 << 20

// maxLead bounds how far a pump gets ahead of its oldest unfinished message, where state
// downstream must remember the ids of all in between.
const maxLead = 1 << 18

// Finished trees wait this long at most for others to be committed with. Each commit is
// work for the source: a broker that gets a few acks at a time delivers less.
const shortLinger, longLinger = 5 * time.Millisecond, 50 * time.Millisecond

// Options describe a pump.
type Options struct {
	// Source is the number that its shares carry.
	Source uint32
	// Window is the most messages that may be uncommitted. QuickWindow, unless zero, is a
	// larger one, for a spout that minds the smaller one itself.
	Window, QuickWindow int
	// Group is how many finished trees are worth a commit in any case. The default is Window.
	Group int
	// Positional says that messages are committed in the order in which they were read.
	Positional bool
	// SlowCommits says that a commit costs a durable write, and that nobody waits for it.
	SlowCommits bool
	// Followed says that a store downstream goes by the pump's committed offset.
	Followed bool
	// Latency, if set, takes the time that each tree took.
	Latency *meter.Timer
}

// Pump tracks the trees of one source. It is safe for concurrent use.
type Pump struct {
	Options
	// CountsFromOldest says that the feed's window counts from its oldest unfinished message, as that
	// of a file or a Kafka partition does. OnStragglers is called again and again while a few old
	// trees are about to keep the pump from reading on. Both are set before it is served, if at all.
	CountsFromOldest bool
	OnStragglers     func()

	run   *control.Run
	began time.Time // the births of its trees are counted from here

	wake  chan struct{} // for the goroutine that commits
	freed beacon.Beacon // there may be room again

	mu          sync.Mutex
	trees       *ack.Tracker
	uncommitted int       // open, finished, or being committed
	parked      int       // the part of the window that parked tuples take
	offset      uint64    // how many of the first trees are all committed
	lastRead    bool      // nothing more will be read
	watching    bool      // for stragglers
	committedAt time.Time // when the last commit began
}

// New returns a pump that has no trees.
func New(run *control.Run, opts Options) *Pump {
	if opts.Group == 0 {
		opts.Group = opts.Window
	}
	return &Pump{Options: opts, run: run, began: time.Now(), wake: make(chan struct{}, 1), trees: ack.NewTracker(opts.Source, opts.Positional)}
}

// Feed is a source of messages of type M.
type Feed[M any] interface {
	// Read returns at most room messages, and may wait for the first. An error ends the
	// copying, after the messages that came with it. room is zero once ctx has ended.
	Read(ctx context.Context, room int) ([]M, error)
	// Weigh returns the ref by which a message is committed, and its size.
	Weigh(m *M) (ref uint64, size int)
	// Send routes the messages, each with the whole share of its tree.
	Send(messages []M, shares []ack.Share)
}

// Copy reads a feed and sends its messages on, until the feed gives an error, which it
// returns. Call it within [Pump.Serve].
func Copy[M any](ctx context.Context, p *Pump, feed Feed[M]) error {
	var shares []ack.Share
	for {
		room := p.awaitRoom(ctx)
		p.run.Lease.Pass(ctx)
		messages, err := feed.Read(ctx, room)
		if len(messages) > 0 {
			shares = StartTrees(p, shares[:0], messages, feed.Weigh)
			feed.Send(messages, shares)
			clear(messages)
		}
		if err != nil {
			return err
		}
	}
}

// StartTrees starts a tree for each message, whatever room there is, and appends their shares.
func StartTrees[M any](p *Pump, shares []ack.Share, messages []M, weigh func(*M) (ref uint64, size int)) []ack.Share {
	p.mu.Lock()
	defer p.mu.Unlock()
	born := int64(time.Since(p.began))
	for i := range messages {
		ref, size := weigh(&messages[i])
		shares = append(shares, p.trees.Track(ref, size, born))
	}
	p.uncommitted += len(messages)
	if !p.watching && p.OnStragglers != nil && (p.CountsFromOldest || p.Followed) {
		p.watchForStragglers()
	}
	p.run.Scheduler.Moved()
	return shares
}

// awaitRoom returns how many more messages may be taken, or 0 once ctx has ended.
func (p *Pump) awaitRoom(ctx context.Context) int {
	for ctx.Err() == nil {
		p.mu.Lock()
		room, freed := p.room(), p.freed.Changed()
		p.mu.Unlock()
		if room > 0 {
			return room
		}
		p.run.Await(ctx, freed)
	}
	return 0
}

// room is called with mu held.
func (p *Pump) room() int {
	if p.trees.Bytes() >= MaxPendingBytes {
		return 0
	}
	room := p.Window - p.uncommitted - p.parked
	if p.parked == 0 {
		room = max(room, p.QuickWindow-p.uncommitted)
	}
	if p.Followed {
		room = min(room, max(maxLead, p.Window)-int(p.trees.Started()-p.offset))
	}
	return room
}

// SetParked counts parked tuples downstream against the window.
func (p *Pump) SetParked(parked int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parked = parked
	p.freed.Notify()
}

// Acknowledge takes back shares of its trees. It never waits.
func (p *Pump) Acknowledge(shares []ack.Share) {
	p.mu.Lock()
	defer p.mu.Unlock()
	hadNone, wasHeavy := p.trees.Finished() == 0, p.trees.Bytes() >= MaxPendingBytes
	// Trees that were born together mostly end together, and are timed at once.
	now, together, n := time.Since(p.began), int64(0), 0
	observe := func() {
		if p.Latency != nil {
			p.Latency.Add(n, time.Duration(n)*(now-time.Duration(together)))
		}
	}
	for _, share := range shares {
		if born, complete := p.trees.Return(share); complete {
			if born != together {
				observe()
				together, n = born, 0
			}
			n++
		}
	}
	observe()
	p.run.Scheduler.Moved()
	if p.trees.Finished() > 0 && (hadNone || p.worthCommitting()) {
		control.Poke(p.wake)
	}
	if wasHeavy {
		p.freed.Notify()
	}
}

// Busy reports whether any of its messages, or any parked tuple downstream, is unfinished.
func (p *Pump) Busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.uncommitted+p.parked > 0
}

// Full reports whether the window is used up.
func (p *Pump) Full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.uncommitted+p.parked >= p.Window || p.trees.Bytes() >= MaxPendingBytes
}

// Offsets returns how many trees it has started, and how many of the first are all committed.
func (p *Pump) Offsets() (started, committed uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trees.Started(), p.offset
}

// Pending returns how many messages are not committed, and the age of the oldest open tree.
func (p *Pump) Pending() (n int, age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if born, found := p.trees.Oldest(); found {
		age = time.Since(p.began) - time.Duration(born)
	}
	return p.uncommitted, age
}
