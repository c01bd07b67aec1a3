package worker

import (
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

// ComponentStatus sums up the tasks of one component. Counts begin at its start.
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

	// Pending is a spout's unacknowledged messages.
	Pending int `json:"pending"`
	// Queued is a bolt's tuples that await their first try, and Held those that
	// are retrying, waiting, or behind such a tuple of their key.
	Queued int `json:"queued"`
	Held   int `json:"held"`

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

// Status returns a snapshot of each running topology, by name.
func (w *Worker) Status() []Status {
	w.mu.Lock()
	instances := slices.Collect(maps.Values(w.instances))
	w.mu.Unlock()
	all := make([]Status, len(instances))
	for i, in := range instances {
		all[i] = in.status()
	}
	slices.SortFunc(all, func(a, b Status) int { return strings.Compare(a.Topology, b.Topology) })
	return all
}

func (in *instance) status() Status {
	status := Status{Topology: in.plan.Name, Draining: in.intake.Err() != nil}
	for _, c := range in.components {
		s := ComponentStatus{
			Ref: c.Ref, Type: c.Type, Spout: c.Spout != nil, Unhealthy: c.health.reason(), Emitted: map[string]int64{},
			Acked: c.acked.Load(), Failed: c.failed.Load(), Retried: c.retried.Load(), Dropped: c.dropped.Load(),
			DeadLetters: c.deadLetters.Load(), Parked: c.parked.Load(),
			BytesRead: c.bytesRead.Load(), BytesTotal: c.bytesTotal.Load(),
		}
		for i, stream := range c.Streams {
			s.Emitted[stream.Name] = c.emitted[i].Load()
		}
		for _, t := range in.spouts {
			if t.c == c {
				s.Pending += t.source.pending()
			}
		}
		for _, t := range in.bolts {
			if t.c == c {
				t.mu.Lock()
				s.Queued, s.Held = s.Queued+t.backlog.Queued(), s.Held+t.backlog.Held()
				t.mu.Unlock()
			}
		}
		status.Components = append(status.Components, s)
	}
	return status
}
