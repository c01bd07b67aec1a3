package worker

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Status is a snapshot of one topology on one worker.
type Status struct {
	Topology string `json:"topology"`
	// Draining says that the spouts take nothing new.
	Draining   bool              `json:"draining"`
	Components []ComponentStatus `json:"components"`
}

// ComponentStatus sums up the tasks of one component. Counts begin when the
// topology comes to the worker.
type ComponentStatus struct {
	Ref   string `json:"component"`
	Type  string `json:"type"`
	Spout bool   `json:"spout"`
	// Unhealthy says what the component is waiting for, if anything.
	Unhealthy string `json:"unhealthy,omitempty"`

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
	// Calls and FailedCalls count the calls that a bolt has answered.
	Calls       int64 `json:"calls"`
	FailedCalls int64 `json:"failedCalls"`

	// Pending is a spout's unacknowledged messages, or the stored outputs of a
	// bolt's state or join that are not done.
	Pending int `json:"pending"`
	// Lag is how many messages of its source a spout has yet to finish, if it can tell.
	Lag int64 `json:"lag"`
	// Queued is a bolt's tuples that await their first try, and Held those that
	// are retrying, waiting, or behind such a tuple of their key.
	Queued int `json:"queued"`
	Held   int `json:"held"`
	// Running is a bolt's tuples that are under way.
	Running int `json:"running"`
	// OldestSeconds is how long ago the oldest tuple at a bolt left its source.
	OldestSeconds float64 `json:"oldestSeconds"`

	// Backlog is the tuples in a bolt's durable inputs.
	Backlog int64 `json:"backlog,omitempty"`
	// StateKeys counts the values in a bolt's state, and Joining the entries that
	// wait in its join. StateBytes is the size of both.
	StateKeys  int64 `json:"stateKeys,omitempty"`
	Joining    int64 `json:"joining,omitempty"`
	StateBytes int64 `json:"stateBytes,omitempty"`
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

// Component returns the status of one component, or a zero one.
func (s Status) Component(ref string) ComponentStatus {
	if i := slices.IndexFunc(s.Components, func(c ComponentStatus) bool { return c.Ref == ref }); i >= 0 {
		return s.Components[i]
	}
	return ComponentStatus{}
}

// Status returns a snapshot of each topology that has tasks here, by name.
func (w *Worker) Status() []Status {
	w.mu.Lock()
	instances := slices.Collect(maps.Keys(w.instances))
	w.mu.Unlock()
	var all []Status
	for _, in := range instances {
		status := in.status()
		i, found := slices.BinarySearchFunc(all, status.Topology, func(s Status, name string) int { return strings.Compare(s.Topology, name) })
		if found { // a listener is an instance of its own
			all[i].Merge(status)
		} else {
			all = slices.Insert(all, i, status)
		}
	}
	return all
}

// Merge adds the status of other tasks of the topology.
func (s *Status) Merge(other Status) {
	s.Draining = s.Draining || other.Draining
	for _, o := range other.Components {
		i := slices.IndexFunc(s.Components, func(c ComponentStatus) bool { return c.Ref == o.Ref })
		if i < 0 {
			i, s.Components = len(s.Components), append(s.Components, ComponentStatus{Ref: o.Ref, Type: o.Type, Spout: o.Spout, Emitted: map[string]int64{}})
		}
		c := &s.Components[i]
		for stream, n := range o.Emitted {
			c.Emitted[stream] += n
		}
		c.Unhealthy, c.OldestSeconds = cmp.Or(c.Unhealthy, o.Unhealthy), max(c.OldestSeconds, o.OldestSeconds)
		c.Acked, c.Failed, c.Retried, c.Dropped = c.Acked+o.Acked, c.Failed+o.Failed, c.Retried+o.Retried, c.Dropped+o.Dropped
		c.DeadLetters, c.Parked = c.DeadLetters+o.DeadLetters, c.Parked+o.Parked
		c.Calls, c.FailedCalls = c.Calls+o.Calls, c.FailedCalls+o.FailedCalls
		c.Pending, c.Queued, c.Held, c.Running = c.Pending+o.Pending, c.Queued+o.Queued, c.Held+o.Held, c.Running+o.Running
		c.Ended, c.Listening, c.StandingBy = c.Ended+o.Ended, c.Listening+o.Listening, c.StandingBy+o.StandingBy
		c.Connecting, c.Lag = c.Connecting || o.Connecting, c.Lag+o.Lag
		c.Backlog, c.StateKeys, c.Joining = c.Backlog+o.Backlog, c.StateKeys+o.StateKeys, c.Joining+o.Joining
		c.StateBytes, c.Watermark = c.StateBytes+o.StateBytes, max(c.Watermark, o.Watermark)
		c.Durable, c.Stateful = c.Durable || o.Durable, c.Stateful || o.Stateful
		c.BytesRead, c.BytesTotal = c.BytesRead+o.BytesRead, c.BytesTotal+o.BytesTotal
	}
}

func (in *instance) status() Status {
	status := Status{Topology: in.plan.Name, Draining: in.intake.Err() != nil}
	for _, c := range in.components {
		if c.here == 0 {
			continue
		}
		s := ComponentStatus{
			Ref: c.Ref, Type: c.Type, Spout: c.Spout != nil, Unhealthy: c.health.reason(), Emitted: map[string]int64{},
			Acked: c.acked.Load(), Failed: c.failed.Load(), Retried: c.retried.Load(), Dropped: c.dropped.Load(),
			DeadLetters: c.deadLetters.Load(), Parked: c.parked.Load(), Calls: c.called.Load(), FailedCalls: c.callsFailed.Load(),
			BytesRead: c.bytesRead.Load(), BytesTotal: c.bytesTotal.Load(),
		}
		for i, stream := range c.Streams {
			s.Emitted[stream.Name] = c.emitted[i].Load()
		}
		for _, t := range in.spouts {
			if t.c == c {
				t.addTo(&s)
			}
		}
		for _, t := range in.bolts {
			if t.c == c {
				t.addTo(&s)
			}
		}
		for _, station := range in.stations {
			if station.c == c {
				station.addTo(&s)
			}
		}
		status.Components = append(status.Components, s)
	}
	return status
}

func (st *station) addTo(s *ComponentStatus) {
	s.Durable = s.Durable || st.kind == queueStation && len(st.here) > 0
	s.Stateful = s.Stateful || st.kind == joinStation || st.c.Bolt.State != nil
	for _, t := range st.here {
		t.addTo(s)
	}
}

func (t *spoutTask) addTo(s *ComponentStatus) {
	s.Pending, s.Lag = s.Pending+t.source.pending(), s.Lag+t.lag.Load()
	s.Connecting = s.Connecting || t.c.Integration != nil && !t.reached.Load()
	switch {
	case t.ended.Load():
		s.Ended++
	case t.listens && t.c.standby.Load():
		s.StandingBy++
	case t.listens:
		s.Listening++
	}
}

func (t *boltTask) addTo(s *ComponentStatus) {
	now := t.c.in.opts.Clock.Now().UnixMilli()
	t.mu.Lock()
	defer t.mu.Unlock()
	s.Queued, s.Held, s.Running = s.Queued+t.backlog.Queued(), s.Held+t.backlog.Held(), s.Running+t.running
	oldest := min(t.backlog.Oldest(), now)
	for _, x := range t.executors {
		oldest = min(oldest, cmp.Or(x.born, now))
	}
	s.OldestSeconds = max(s.OldestSeconds, float64(now-oldest)/1000)
}
