// Package health judges how the components of a topology, and its way to NATS, are doing. The console, `gale status`,
// `gale list` and the metrics all show this one judgement.
//
// [Judge] is a pure function of one reading, so it needs no history and every observer agrees.
// To add a condition, add its rule in conditions.go, and to [Component] what that rule measures.
package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// Component is what is measured of a spout or a bolt, on one worker or on all. Times are in seconds.
type Component struct {
	Ref string

	// Unplaced says why no worker can run it.
	Unplaced string
	// Deaf says that it should listen, and every worker has found its address taken.
	Deaf bool
	// Awaited is the error of what it waits for, on the worker WaitingOn.
	Awaited, WaitingOn string
	// Lacking names the rows that a table must have before it sends anything.
	Lacking string

	// Queued, Held and Running are a bolt's tuples. Retrying is the part of Held that awaits another try.
	Queued, Held, Running, Retrying int
	// Stragglers is how many of them have been parked while they wait, so that their source can go on.
	Stragglers int
	// Oldest is the age of its oldest unfinished tuple, which is on the worker OldestOn.
	Oldest   float64
	OldestOn string
	// Silent is how long its longest try under way has given nothing, on the worker SilentOn.
	Silent   float64
	SilentOn string
	// OldestCall is how long its longest call under way has run, and CallLatency how long its calls usually take.
	OldestCall, CallLatency float64

	// Failed and FailedCalls count the failures for good.
	Failed, FailedCalls int64
	// These are the latest tuple that failed for good, try that is to be repeated, and call that failed.
	LastFailure, LastRetry, LastFailedCall *Failure

	// Rate is the tuples done a second, and Latency the mean time of one.
	Rate, RateLimit, Latency float64
	// Capacity is the share of the time in which its Executors work.
	Capacity  float64
	Executors int

	// Pending is a spout's unfinished messages. FullWindow is its max_pending while a task has no room for more, or else zero.
	Pending, FullWindow int
}

// Failure is the latest error of some kind.
type Failure struct {
	Error      string  `json:"error"`
	AgeSeconds float64 `json:"ageSeconds"`
	// Recovered says that the component has had a success since.
	Recovered bool `json:"recovered"`
}

// Later returns the more recent of two failures, of which either may be nil.
func Later(a, b *Failure) *Failure {
	if a == nil || b != nil && b.AgeSeconds < a.AgeSeconds {
		return b
	}
	return a
}

// Severity says how much a finding matters.
type Severity string

const (
	// Error is for what fails or stands still.
	Error Severity = "error"
	// Warning is for what works, but limits the rate or has yet to begin.
	Warning Severity = "warning"
)

// Finding is one thing that is wrong. One that is about no component has no condition either.
type Finding struct {
	Component string    `json:"component,omitempty"`
	Condition Condition `json:"condition,omitempty"`
	Severity  Severity  `json:"severity"`
	// Text is a whole statement, and Reason is its part after the component and the condition.
	Text   string `json:"text"`
	Reason string `json:"reason,omitempty"`
}

// Judge returns the findings about a topology's components, the gravest first. The components
// must be in order, parents first. Each gets at most one finding of each severity.
func Judge(components []Component) []Finding {
	findings := []Finding{}
	for _, r := range rules {
		for i := range components {
			c := &components[i]
			if slices.ContainsFunc(findings, func(f Finding) bool { return f.Component == c.Ref && f.Severity == r.severity }) {
				continue
			}
			if worker, reason := r.applies(c, components); reason != "" {
				findings = append(findings, Finding{c.Ref, r.condition, r.severity, fmt.Sprintf("%s %s: %s", name(c.Ref, worker), r.predicate, reason), reason})
			}
		}
	}
	return findings
}

// Of returns a component's gravest condition.
func Of(findings []Finding, ref string) Condition {
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Component == ref }); i >= 0 {
		return findings[i].Condition
	}
	return OK
}

func name(ref, worker string) string {
	if worker == "" {
		return fmt.Sprintf("%q", ref)
	}
	return fmt.Sprintf("%q on %s", ref, worker)
}

// sameAge is how far two ages of one tuple may differ, since workers answer at different moments.
const sameAge = 0.25

// Holder returns the bolt that holds the oldest tuple, or nil if none has a tuple.
func Holder(components []Component) *Component {
	var oldest float64
	for _, c := range components {
		if c.tuples() > 0 {
			oldest = max(oldest, c.Oldest)
		}
	}
	return holderOf(components, oldest)
}

// holderOf returns the bolt whose oldest tuple has that age, or nil. A bolt that waits for
// the next holds tuples as old as that one's, so among equals it blames one that waits
// for its destination, or else the last.
func holderOf(components []Component, age float64) (holder *Component) {
	for i := range components {
		c := &components[i]
		if c.tuples() > 0 && max(c.Oldest-age, age-c.Oldest) <= sameAge && (holder == nil || c.stopped() || !holder.stopped()) {
			holder = c
		}
	}
	return holder
}

func (c *Component) tuples() int { return c.Queued + c.Held + c.Running }

func (c *Component) stopped() bool { return cmp.Or(c.Unplaced, c.Awaited) != "" }

// Brief writes a time with two digits.
func Brief(seconds float64) string { return Rounded(time.Duration(seconds*float64(time.Second)), 2) }

// Rounded writes a time with that many digits.
func Rounded(d time.Duration, digits int) string {
	unit := time.Duration(1)
	for float64(d/unit) >= math.Pow10(digits) {
		unit *= 10
	}
	return d.Round(unit).String()
}
