package component

import "github.com/galestream/gale/worker/internal/observe"

// Status returns the part of the component's status that its tasks share.
func (c *Component) Status() observe.ComponentStatus {
	s := observe.ComponentStatus{
		Ref: c.Ref, Type: c.Type, Spout: c.Spout != nil, Unplaced: c.Unplaced,
		Unhealthy: c.Outages.Reason(), Waiting: c.Outages.OfTask() && c.Unplaced == "",

		Acked: c.Acked.Load(), Failed: c.Failed.Load(), Retried: c.Retried.Load(), Dropped: c.Dropped.Load(),
		DeadLetters: c.DeadLetters.Load(), Parked: c.Parked.Load(), Replayed: c.Replayed.Load(), Repeats: c.Repeats.Load(),
		Contained: c.Contained.Load(), CacheHits: c.CacheHits.Load(), CacheMisses: c.CacheMisses.Load(),
		Calls: c.Calls.Load(), FailedCalls: c.FailedCalls.Load(), OldestCallSeconds: c.Answering.Oldest().Seconds(),

		AckedRate: c.Acked.Rate(), FailedRate: c.Failed.Rate(), CallRate: c.Calls.Rate() + c.FailedCalls.Rate(),
		Latency: c.Latency.Snapshot(), RecentLatency: c.Latency.Recent(),
		CallLatency: c.CallLatency.Snapshot(), RecentCallLatency: c.CallLatency.Recent(),

		LastFailure:    c.LastFailure.Read(c.Counters, c.Secrets),
		LastRetry:      c.LastRetry.Read(c.Counters, c.Secrets),
		LastFailedCall: c.LastFailedCall.Read(c.Counters, c.Secrets),

		Emitted: map[string]int64{}, StreamRates: map[string]float64{},
	}
	s.BusySeconds, s.Working = c.Busy.Read()
	if c.Integration != nil {
		s.Integration = c.Integration.Name
	}
	for i, stream := range c.Streams {
		s.Emitted[stream.Name], s.StreamRates[stream.Name] = c.Emitted[i].Load(), c.Emitted[i].Rate()
	}
	return s
}
