package health

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Condition is a component's health in a word.
type Condition string

// The conditions. docs/metrics.md explains each to users.
const (
	OK         Condition = "ok"
	Unplaced   Condition = "unplaced"
	Deaf       Condition = "deaf"
	Waiting    Condition = "waiting"
	Stalled    Condition = "stalled"
	Failing    Condition = "failing"
	Retrying   Condition = "retrying"
	Held       Condition = "held"
	Straggling Condition = "straggling"
	Bottleneck Condition = "bottleneck"
	Throttled  Condition = "throttled"
)

// rule says when a component is in a condition.
type rule struct {
	condition Condition
	severity  Severity
	// predicate follows the component's name in a finding.
	predicate string
	// applies returns no reason unless c, which is one of all, is in the condition. It may name a worker.
	applies func(c *Component, all []Component) (worker, reason string)
}

// rules has the gravest first.
var rules = []rule{
	{Unplaced, Error, "cannot be placed", func(c *Component, _ []Component) (_, _ string) { return "", c.Unplaced }},
	{Deaf, Error, "takes no requests", deaf},
	{Waiting, Error, "is waiting", func(c *Component, _ []Component) (_, _ string) { return c.WaitingOn, c.Awaited }},
	{Stalled, Error, "is stalled", stalled},
	{Failing, Error, "is failing", failing},
	{Retrying, Error, "is retrying", retrying},
	{Held, Warning, "is held back", func(c *Component, _ []Component) (_, _ string) { return "", c.Lacking }},
	{Straggling, Warning, "has stragglers", straggling},
	{Bottleneck, Warning, "is the bottleneck", bottleneck},
	{Throttled, Warning, "is throttled", throttled},
}

// Conditions returns every condition but OK, the gravest first.
func Conditions() (all []Condition) {
	for _, r := range rules {
		all = append(all, r.condition)
	}
	return all
}

// Times, in seconds.
const (
	// patience is how long a try, or the oldest message of a full window, may take without remark.
	patience = 5
	// A component that errs now and then stays marked between its errors, and does not blink.
	retryLasts, failureLasts = 5, 10
	// lastFailureLasts is for a failure that no success has followed, as at a bolt that gets few tuples.
	lastFailureLasts = 300
)

// mostly is the share from which a bolt counts as busy, or as being at its rate limit.
const mostly = 0.8

// AddressTaken is the reason of [Deaf].
const AddressTaken = "no worker can listen, because the address is taken"

func deaf(c *Component, _ []Component) (worker, reason string) {
	if !c.Deaf {
		return "", ""
	}
	return "", AddressTaken
}

func stalled(c *Component, _ []Component) (worker, reason string) {
	switch {
	case c.Silent >= patience && c.overdue():
		return c.SilentOn, c.silence()
	case c.OldestCall >= max(patience, 3*c.CallLatency):
		return "", "a call has had no answer for " + age(c.OldestCall)
	}
	return "", ""
}

func (c *Component) silence() (reason string) {
	reason = fmt.Sprintf("a try has given no result for %s; it holds %s, the oldest for %s", age(c.Silent), count(int64(c.tuples()), "tuple"), age(c.Oldest))
	if c.LastRetry != nil && c.LastRetry.AgeSeconds < c.Silent { // as when one page of many is asked for again
		reason += "; " + c.LastRetry.String()
	}
	return reason
}

// overdue reports whether a try is taking far longer than the bolt's batches usually do.
func (c *Component) overdue() bool {
	batch := max(float64(c.Running)/float64(max(c.Executors, 1)), 1)
	return c.Silent > max(1, 3*batch*c.Latency)
}

func failing(c *Component, _ []Component) (worker, reason string) {
	switch {
	case c.LastFailure.current():
		reason = count(c.Failed, "tuple") + " so far; " + c.LastFailure.String()
	case c.LastFailedCall.current():
		reason = count(c.FailedCalls, "call") + " so far; " + c.LastFailedCall.String()
	}
	return "", reason
}

func (f *Failure) current() bool {
	return f != nil && (f.AgeSeconds < failureLasts || !f.Recovered && f.AgeSeconds < lastFailureLasts)
}

// String gives the error, and its age unless it has only just happened.
func (f *Failure) String() string {
	if f.AgeSeconds < patience {
		return "latest error: " + f.Error
	}
	return fmt.Sprintf("latest error, %s ago: %s", age(f.AgeSeconds), f.Error)
}

func retrying(c *Component, _ []Component) (worker, reason string) {
	if c.LastRetry == nil || c.Retrying == 0 && c.LastRetry.AgeSeconds >= retryLasts {
		return "", ""
	}
	return "", c.LastRetry.String()
}

func straggling(c *Component, _ []Component) (worker, reason string) {
	if c.Stragglers == 0 {
		return "", ""
	}
	return "", fmt.Sprintf("it has stored %s so that the source can go on; the oldest has waited for %s, and any windows downstream wait too",
		count(int64(c.Stragglers), "tuple"), age(c.Oldest))
}

// bottleneck finds the one bolt that limits the rate. Those before a slow bolt wait for it,
// and those after it are starved, so it alone is busy.
func bottleneck(c *Component, all []Component) (worker, reason string) {
	var found *Component
	for i := range all {
		switch o := &all[i]; {
		case o.stopped() || o.overdue() || o.Latency == 0: // how long it takes a tuple is not known
		case o.Capacity >= mostly && o.Queued+o.Held > 0 && (found == nil || o.Capacity >= found.Capacity), found == nil && o.fewKeys():
			found = o
		}
	}
	switch {
	case found != c:
	case c.RateLimit > 0 && c.Rate >= mostly*c.RateLimit:
		reason = fmt.Sprintf("it is at its rate_limit of %v a second", c.RateLimit)
	case c.fewKeys():
		reason = fmt.Sprintf("it takes %s a tuple, and its keys let only %d run at once", Brief(c.Latency), c.Running)
	default:
		reason = fmt.Sprintf("it is %.0f%% busy, and takes %s a tuple", 100*c.Capacity, Brief(c.Latency))
	}
	return "", reason
}

// fewKeys reports whether a bolt has executors to spare only because its tuples
// wait for earlier ones of their keys.
func (c *Component) fewKeys() bool {
	working := c.Capacity * float64(c.Executors)
	return c.Capacity < mostly && c.Running > 0 && working >= mostly*float64(c.Running) && c.Held-c.Retrying > 4*c.Running
}

// throttled passes over a full window whose messages are young: any source that is
// quicker than its bolts has one.
func throttled(c *Component, all []Component) (worker, reason string) {
	if c.FullWindow == 0 || c.Pending > 0 && c.Oldest < patience {
		return "", ""
	}
	reason = fmt.Sprintf("its window (max_pending: %d) is used up", c.FullWindow)
	if c.Pending == 0 {
		return "", reason + " by tuples that were parked at the last stop"
	}
	reason += "; its oldest message has been under way for " + age(c.Oldest)
	if holder := holderOf(all, c.Oldest); holder != nil {
		reason += ", and is held by " + name(holder.Ref, holder.OldestOn)
	}
	return "", reason
}

func age(seconds float64) string { return (time.Duration(seconds) * time.Second).String() }

func count(n int64, noun string) string { return english.Plural(int(n), noun, "") }
