package observe

import (
	"cmp"
	"slices"

	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/worker/internal/observe/latency"
	"github.com/galestream/gale/worker/internal/observe/meter"
)

// Status is a snapshot of one topology on one worker.
type Status struct {
	Topology string `json:"topology"`
	// Draining says that the spouts take nothing new.
	Draining bool `json:"draining"`
	Paused   bool `json:"paused"`
	// Starts counts the starts of its tasks here.
	Starts int64 `json:"starts"`
	// Sent and Received are what went to and came from other workers.
	Sent       Traffic           `json:"sent"`
	Received   Traffic           `json:"received"`
	Components []ComponentStatus `json:"components"`
	// NATS is about all of the worker's connections. Only its answer to a request for status has it.
	NATS health.Connections `json:"nats,omitzero"`
}

// Traffic is an amount on the links between workers.
type Traffic struct {
	Tuples int64 `json:"tuples"`
	Bytes  int64 `json:"bytes"`
}

// Latency is a histogram of durations.
type Latency = latency.Counts

// Timed is a number of events, and the time that they took together.
type Timed = meter.Sum

// Failure is a component's latest error of some kind.
type Failure = health.Failure

// ComponentStatus sums up the tasks of one component. Counts begin when the
// component comes to the worker.
type ComponentStatus struct {
	Ref         string `json:"component"`
	Type        string `json:"type"`
	Spout       bool   `json:"spout"`
	Integration string `json:"integration,omitempty"`
	// Tasks is zero where a worker has only counted something for the component.
	Tasks int `json:"tasks"`
	// Unhealthy says what the component is waiting for, if anything, and Waiting that
	// this is its source or destination.
	Unhealthy string `json:"unhealthy,omitempty"`
	Waiting   bool   `json:"waiting,omitempty"`
	// Lacking names the rows that a table must have before the component sends anything.
	Lacking string `json:"lacking,omitempty"`
	// Unplaced says why no worker can run it.
	Unplaced string `json:"unplaced,omitempty"`
	// These are the latest tuple that failed for good, try that is to be repeated, and call that failed.
	LastFailure    *Failure `json:"lastFailure,omitempty"`
	LastRetry      *Failure `json:"lastRetry,omitempty"`
	LastFailedCall *Failure `json:"lastFailedCall,omitempty"`

	// Emitted counts tuples by stream.
	Emitted map[string]int64 `json:"emitted"`
	// Acked counts a bolt's tuples that succeeded, or a spout's messages that
	// their source was told are done.
	Acked int64 `json:"acked"`
	// Failed counts permanent failures, and Retried those that may pass.
	Failed      int64 `json:"failed"`
	Retried     int64 `json:"retried"`
	Dropped     int64 `json:"dropped"`
	DeadLetters int64 `json:"deadLetters"`
	Parked      int64 `json:"parked"`
	// Contained is the part of Failed that ended or hung the worker, or took too much memory.
	Contained int64 `json:"contained,omitempty"`
	// CacheHits counts the requests that a bolt's cache has answered, and CacheMisses those that were made.
	CacheHits   int64 `json:"cacheHits,omitempty"`
	CacheMisses int64 `json:"cacheMisses,omitempty"`
	// Replayed counts the dead letters and parked tuples that were sent to it again,
	// and Repeats the tuples that its state or join had had before.
	Replayed int64 `json:"replayed"`
	Repeats  int64 `json:"repeats,omitempty"`
	// Calls and FailedCalls count the calls that a bolt has answered.
	Calls       int64 `json:"calls"`
	FailedCalls int64 `json:"failedCalls"`

	// The rates are a second, over the last seconds. StreamRates is that of Emitted, and CallRate that of all calls.
	AckedRate   float64            `json:"ackedRate"`
	FailedRate  float64            `json:"failedRate"`
	CallRate    float64            `json:"callRate"`
	StreamRates map[string]float64 `json:"streamRates"`

	// Latency is that of a bolt's tries, or the time until a spout's messages are complete.
	Latency     Latency `json:"latency"`
	CallLatency Latency `json:"callLatency,omitzero"`
	// RecentLatency and RecentCallLatency are the part of those that ended in the last seconds.
	RecentLatency     Timed `json:"recentLatency,omitzero"`
	RecentCallLatency Timed `json:"recentCallLatency,omitzero"`
	// RateLimit is that of the whole bolt, or zero.
	RateLimit float64 `json:"rateLimit,omitempty"`
	// Executors is how many batches a bolt can run at once. Working is how many it did
	// run, on average, in the last seconds, and BusySeconds is all of their time.
	Executors   int     `json:"executors"`
	Working     float64 `json:"working"`
	BusySeconds float64 `json:"busySeconds"`

	// Pending is a spout's unacknowledged messages, or the stored outputs of a
	// bolt's state or join that are not done.
	Pending int `json:"pending"`
	// FullWindow is a spout's max_pending while one of its tasks has no room for more messages.
	FullWindow int `json:"fullWindow,omitempty"`
	// Stored is the messages that a listening spout has accepted and not finished, and Stores says that it is one.
	Stored int64 `json:"stored,omitempty"`
	Stores bool  `json:"stores,omitempty"`
	// Lag is how many messages of its source a spout has yet to finish, if it can tell.
	Lag    int64 `json:"lag"`
	HasLag bool  `json:"hasLag,omitempty"`
	// Queued is a bolt's tuples that await their first try, and Held those that
	// are retrying, waiting, or behind such a tuple of their key.
	Queued int `json:"queued"`
	Held   int `json:"held"`
	// Running is a bolt's tuples that are under way.
	Running int `json:"running"`
	// Retrying is the part of Held that awaits another try after a failure of its own.
	Retrying int `json:"retrying,omitempty"`
	// Stragglers is how many of its tuples have been parked while they wait, so that their source can go on.
	Stragglers int `json:"stragglers,omitempty"`
	// SilentSeconds is how long the longest try under way has given nothing.
	SilentSeconds float64 `json:"silentSeconds,omitempty"`
	// OldestCallSeconds is how long the longest call under way has run.
	OldestCallSeconds float64 `json:"oldestCallSeconds,omitempty"`
	// OldestSeconds is how long ago its oldest unfinished tuple left its source.
	OldestSeconds float64 `json:"oldestSeconds"`

	// Backlog is the tuples in a bolt's durable inputs.
	Backlog int64 `json:"backlog,omitempty"`
	// StateKeys counts the values in a bolt's state, and Joining the entries that
	// wait in its join. StateBytes is the size of both.
	StateKeys  int64 `json:"stateKeys,omitempty"`
	Joining    int64 `json:"joining,omitempty"`
	StateBytes int64 `json:"stateBytes,omitempty"`
	// Timers counts those that are set, which are in StateBytes too.
	Timers int64 `json:"timers,omitempty"`
	// StateMemoryBytes is about the memory that both take, and StateDiskBytes the part of StateBytes that is in the cache on disk.
	StateMemoryBytes int64 `json:"stateMemoryBytes,omitempty"`
	StateDiskBytes   int64 `json:"stateDiskBytes,omitempty"`
	// StateIDs counts the tuple ids that both remember, to know a repeat by.
	StateIDs int64 `json:"stateIds,omitempty"`
	// Watermark is in Unix milliseconds, or zero if there is none.
	Watermark int64 `json:"watermark,omitempty"`
	// Durable and Stateful say that a bolt has a durable input, and state or a join.
	Durable  bool `json:"durable,omitempty"`
	Stateful bool `json:"stateful,omitempty"`

	// Connecting says that a spout with an integration has yet to reach its source.
	Connecting bool `json:"connecting,omitempty"`
	// Ended counts a spout's tasks whose input is over and processed. In a
	// fleet, Listening and StandingBy count the listeners of a spout that has them.
	Ended      int `json:"ended,omitempty"`
	Listening  int `json:"listening,omitempty"`
	StandingBy int `json:"standingBy,omitempty"`

	// BytesRead and BytesTotal are a spout's way through a finite input.
	BytesRead  int64 `json:"bytesRead,omitempty"`
	BytesTotal int64 `json:"bytesTotal,omitempty"`
}

// Capacity is the share of the last seconds in which a bolt worked. Near 1, it is a bottleneck.
func (c *ComponentStatus) Capacity() float64 { return min(c.Working/float64(max(c.Executors, 1)), 1) }

// Component returns the status of one component, or a zero one.
func (s Status) Component(ref string) ComponentStatus {
	if i := slices.IndexFunc(s.Components, func(c ComponentStatus) bool { return c.Ref == ref }); i >= 0 {
		return s.Components[i]
	}
	return ComponentStatus{}
}

// Merge adds the status of other tasks of the topology.
func (s *Status) Merge(other Status) {
	s.Draining, s.Paused, s.Starts = s.Draining || other.Draining, s.Paused || other.Paused, max(s.Starts, other.Starts)
	s.Sent = Traffic{s.Sent.Tuples + other.Sent.Tuples, s.Sent.Bytes + other.Sent.Bytes}
	s.Received = Traffic{s.Received.Tuples + other.Received.Tuples, s.Received.Bytes + other.Received.Bytes}
	for _, o := range other.Components {
		i := slices.IndexFunc(s.Components, func(c ComponentStatus) bool { return c.Ref == o.Ref })
		if i < 0 {
			i, s.Components = len(s.Components), append(s.Components, ComponentStatus{Ref: o.Ref, Type: o.Type, Spout: o.Spout, Integration: o.Integration, Emitted: map[string]int64{}, StreamRates: map[string]float64{}})
		}
		c := &s.Components[i]
		for stream, n := range o.Emitted {
			c.Emitted[stream] += n
			c.StreamRates[stream] += o.StreamRates[stream]
		}
		c.AckedRate, c.FailedRate, c.CallRate = c.AckedRate+o.AckedRate, c.FailedRate+o.FailedRate, c.CallRate+o.CallRate
		c.RecentLatency, c.RecentCallLatency = c.RecentLatency.Plus(o.RecentLatency), c.RecentCallLatency.Plus(o.RecentCallLatency)
		c.LastFailure, c.LastRetry = health.Later(c.LastFailure, o.LastFailure), health.Later(c.LastRetry, o.LastRetry)
		c.LastFailedCall, c.Unplaced = health.Later(c.LastFailedCall, o.LastFailedCall), cmp.Or(c.Unplaced, o.Unplaced)
		c.Retrying, c.SilentSeconds = c.Retrying+o.Retrying, max(c.SilentSeconds, o.SilentSeconds)
		c.FullWindow, c.Stored, c.Stores = max(c.FullWindow, o.FullWindow), c.Stored+o.Stored, c.Stores || o.Stores
		c.Lacking = cmp.Or(c.Lacking, o.Lacking)
		c.Unhealthy, c.OldestSeconds = cmp.Or(c.Unhealthy, o.Unhealthy), max(c.OldestSeconds, o.OldestSeconds)
		c.Acked, c.Failed, c.Retried, c.Dropped = c.Acked+o.Acked, c.Failed+o.Failed, c.Retried+o.Retried, c.Dropped+o.Dropped
		c.DeadLetters, c.Parked = c.DeadLetters+o.DeadLetters, c.Parked+o.Parked
		c.Tasks, c.Waiting, c.Replayed, c.Repeats = c.Tasks+o.Tasks, c.Waiting || o.Waiting, c.Replayed+o.Replayed, c.Repeats+o.Repeats
		c.Latency, c.CallLatency = c.Latency.Plus(o.Latency), c.CallLatency.Plus(o.CallLatency)
		c.CacheHits, c.CacheMisses = c.CacheHits+o.CacheHits, c.CacheMisses+o.CacheMisses
		c.RateLimit, c.Contained, c.Stragglers = max(c.RateLimit, o.RateLimit), c.Contained+o.Contained, c.Stragglers+o.Stragglers
		c.Executors, c.Working, c.BusySeconds = c.Executors+o.Executors, c.Working+o.Working, c.BusySeconds+o.BusySeconds
		c.Calls, c.FailedCalls = c.Calls+o.Calls, c.FailedCalls+o.FailedCalls
		c.Pending, c.Queued, c.Held, c.Running = c.Pending+o.Pending, c.Queued+o.Queued, c.Held+o.Held, c.Running+o.Running
		c.Ended, c.Listening, c.StandingBy = c.Ended+o.Ended, c.Listening+o.Listening, c.StandingBy+o.StandingBy
		c.Connecting, c.Lag, c.HasLag = c.Connecting || o.Connecting, c.Lag+o.Lag, c.HasLag || o.HasLag
		c.StateIDs, c.OldestCallSeconds = c.StateIDs+o.StateIDs, max(c.OldestCallSeconds, o.OldestCallSeconds)
		c.Backlog, c.StateKeys, c.Joining = c.Backlog+o.Backlog, c.StateKeys+o.StateKeys, c.Joining+o.Joining
		c.Timers, c.StateBytes, c.Watermark = c.Timers+o.Timers, c.StateBytes+o.StateBytes, max(c.Watermark, o.Watermark)
		c.StateMemoryBytes, c.StateDiskBytes = c.StateMemoryBytes+o.StateMemoryBytes, c.StateDiskBytes+o.StateDiskBytes
		c.Durable, c.Stateful = c.Durable || o.Durable, c.Stateful || o.Stateful
		c.BytesRead, c.BytesTotal = c.BytesRead+o.BytesRead, c.BytesTotal+o.BytesTotal
	}
}

// Measured returns what the component's health is judged by. It names no workers.
func (c *ComponentStatus) Measured() health.Component {
	return health.Component{
		Ref: c.Ref, Unplaced: c.Unplaced, Awaited: c.Unhealthy, Lacking: c.Lacking,
		Queued: c.Queued, Held: c.Held, Running: c.Running, Retrying: c.Retrying, Stragglers: c.Stragglers, Oldest: c.OldestSeconds, Silent: c.SilentSeconds,
		Failed: c.Failed, FailedCalls: c.FailedCalls, LastFailure: c.LastFailure, LastRetry: c.LastRetry, LastFailedCall: c.LastFailedCall,
		Rate: c.AckedRate, RateLimit: c.RateLimit, Latency: c.MeanLatency(), Capacity: c.Capacity(), Executors: c.Executors,
		Pending: c.Pending, FullWindow: c.FullWindow, OldestCall: c.OldestCallSeconds, CallLatency: c.MeanCallLatency(),
	}
}

// MeanLatency is the mean of the latencies of the last seconds, or else of all so far.
func (c *ComponentStatus) MeanLatency() float64 { return mean(c.RecentLatency, c.Latency) }

// MeanCallLatency is the same for calls.
func (c *ComponentStatus) MeanCallLatency() float64 { return mean(c.RecentCallLatency, c.CallLatency) }

func mean(recent Timed, all Latency) float64 {
	if recent.Count > 0 {
		return recent.Seconds / float64(recent.Count)
	}
	return all.Seconds / float64(max(all.Count(), 1))
}
