package topology

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/receipt"
)

// Task is what a component is given when it is opened: which of its instances
// this is, and the services of the worker that runs it.
type Task struct {
	Topology, Component string
	// Index counts from 0 up to Parallelism.
	Index, Parallelism int
	// Plan is the topology that the task is part of. It must not be changed, and is nil in a test of one component.
	Plan *Plan
	// Hurry is closed when Gale is waiting for the component, which should then hold nothing back for
	// later. That is so from the start of a drain, and always in a call and in a test.
	Hurry <-chan struct{}
	// Log names the topology and the task, and drops nothing.
	Log *zap.Logger
	// Clock is the time as the topology sees it.
	Clock clockwork.Clock
	// Connection is the component's integration; see [Connected].
	Connection Connection
	// Caller calls bolts. Within Execute, use [Batch.Call].
	Caller Caller
	// Stdin and Stdout are the process's.
	Stdin  io.Reader
	Stdout io.Writer

	// Concurrency is the most Execute calls that a bolt gets at once.
	Concurrency int
	// ReadOnly says that the topology declares that the bolt changes nothing.
	ReadOnly bool
	// Inputs are the streams that the bolt reads, in written order.
	Inputs []Port
	// Unread has the bolt's streams that nothing subscribes to.
	Unread []string
	// Cache is nil unless the bolt has the setting cache.
	Cache *Cache
	// Receipts is nil unless the bolt has the setting exactly_once.
	Receipts *receipt.Book
	// Inbox is for the engine.
	Inbox *turn.Inbox

	// The rest is for spouts.

	// Run is the same in every task, through stops and handovers, until the run finishes.
	Run ID
	// MaxPending is the most messages that may be unacknowledged.
	MaxPending int
	// QuickPending is zero if the topology sets max_pending. Otherwise the spout may go
	// past MaxPending up to this, by as many as it has lately finished in a moment.
	QuickPending int
	// UntilCaughtUp asks Next to return io.EOF once all that the source held at
	// its first call has been read, by this task or another.
	UntilCaughtUp bool
	// TellCaughtUp asks Next to return [ErrCaughtUp] at that moment instead, because a table waits for those rows.
	TellCaughtUp bool
	// Waits says that Next is first called at another component's event. What the
	// source gains from Open on must then be read, even by a spout that starts at
	// the latest.
	Waits bool
	// WaitsForRows says the same of a spout that is first read when a table has its rows.
	WaitsForRows bool
	// Rewind is for a spout whose type says that it Rewinds.
	Rewind Rewind
	// Lag, which may be nil, takes how many messages this task has yet to finish.
	Lag func(messages int64)
	// Committed, which may be nil, takes how many more messages will not be given
	// again, from a spout that commits later. It may block.
	Committed  func(messages int64)
	Checkpoint Checkpoint
	// Requests may be nil.
	Requests Requests
	Queue    Queue
	Report   Reporter
	// Standby is set where several workers open a spout that listens. One whose
	// address is taken then calls it with true and keeps trying, instead of
	// failing to open, and calls it with false once it has the address.
	Standby func(bool)
}

// Checkpoint keeps a spout task's place in its source. It is empty when a run
// starts afresh, and after a [Rewind].
type Checkpoint interface {
	// Load returns what was last saved, or nil.
	Load(ctx context.Context) ([]byte, error)
	// Save returns once data is durable.
	Save(ctx context.Context, data []byte) error
}

// Requests is what `gale trigger` has asked of a cron spout in this run. The spout
// fires each request once by saving its number in the checkpoint with its tuple.
type Requests interface {
	// Next returns the first request with a number above after, or else the zero Firing
	// and a channel that is usually closed when one is added. Those up to after are
	// deleted, so after must be durable.
	Next(ctx context.Context, after uint64) (next Firing, added <-chan struct{}, err error)
}

// Firing is a request that a spout fire for a time. Later requests have higher numbers.
type Firing struct {
	Number uint64
	Time   time.Time
}

// ErrQueueFull is returned by a [Queue] that has no room until its reader catches up.
var ErrQueueFull = errors.New("the stored queue is full")

// Queue is a spout task's stored queue, for messages that their source cannot
// keep. It outlasts runs. Read as a [Spout], it gives the stored messages in
// order, each with the ID that it was stored with, or else one made at that time.
type Queue interface {
	Spout
	// Append returns once the messages are durable. Concurrent calls share
	// writes. It returns [ErrQueueFull] if the queue already holds maxBytes.
	Append(ctx context.Context, messages []Message, maxBytes int64) error
	// Keep stores messages that the spout has emitted or will emit itself, so
	// that their source can let go of them. Next gives them only in a later
	// run, and only if the refs that Keep returns were not all acknowledged.
	Keep(ctx context.Context, messages []Message) (refs []uint64, err error)
	// Leftover is Next for what earlier runs left. It returns io.EOF after the
	// last of that.
	Leftover(ctx context.Context, buf []Message) (int, error)
}

// Reporter takes what a spout knows about its source. It is safe for concurrent use.
type Reporter interface {
	// Healthy says that the source is reached, at first or again. A message from
	// Next says so too, but a source may be there and have nothing to give.
	Healthy()
	// Read says how many bytes of a finite input are done, and its size, or
	// zero if that is unknown.
	Read(done, total int64)
}

// IntegrationConfig is a type of integration: a named connection that spouts
// and bolts share. Its tagged fields are its settings.
type IntegrationConfig interface {
	// IntegrationInfo describes the type. It does not depend on the settings.
	IntegrationInfo() IntegrationInfo
	// Open prepares the connection without needing the service to be up.
	Open(ctx context.Context) (Connection, error)
}

// IntegrationInfo describes a type of integration, as [BoltInfo] does a bolt.
type IntegrationInfo struct{ Type, Doc string }

// Connection is an open integration. The tasks of one topology on one worker
// share it, and it is closed after they are.
type Connection interface{ io.Closer }

// Connected returns the task's integration as its concrete type.
func Connected[C Connection](task *Task) (C, error) {
	c, ok := task.Connection.(C)
	if !ok {
		return c, fmt.Errorf("the integration is a %T, not a %T", task.Connection, c)
	}
	return c, nil
}
