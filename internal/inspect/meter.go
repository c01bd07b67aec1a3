package inspect

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/worker"
)

// Measure asks every worker twice, with a pause between, to give rates too.
func Measure(ctx context.Context, c *fleet.Client, name string, pause time.Duration) Topology {
	m := NewMeter(ctx, c, name)
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return m.read(ctx, slices.Collect(maps.Keys(m.last))) // a silent worker is waited for once
}

// Meter gives a topology's rates from one reading to the next.
type Meter struct {
	client *fleet.Client
	name   string
	last   sample
	at     time.Time
}

// NewMeter takes the first reading.
func NewMeter(ctx context.Context, c *fleet.Client, name string) *Meter {
	at := time.Now()
	return &Meter{c, name, ask(ctx, c, name, slices.Collect(maps.Keys(c.Workers))), at}
}

// Read goes by the client's view as it is.
func (m *Meter) Read(ctx context.Context) Topology {
	return m.read(ctx, slices.Collect(maps.Keys(m.client.Workers)))
}

func (m *Meter) read(ctx context.Context, workers []string) Topology {
	at := time.Now()
	answers := ask(ctx, m.client, m.name, workers)
	t := describe(m.client, m.name, answers)
	for i := range t.Components {
		if c := &t.Components[i]; c.Listening+c.StandingBy > 0 {
			c.StoredBytes, _ = m.client.Store.Log(m.name, queue.LogName(c.Ref, 0)).Size(ctx) // the rest is still worth showing
		}
	}
	t.Rate(m.last, answers, at.Sub(m.at))
	m.last, m.at = answers, at
	return t
}

// Rate works out the rates and the bottleneck from what each worker, by name, said at two moments.
func (t *Topology) Rate(before, after map[string]worker.Status, between time.Duration) {
	for i := range t.Components {
		t.Components[i].rate(before, after, between.Seconds())
	}
	// Those before a slow bolt wait for it, and those after it are starved, so it alone is busy.
	busiest := 0.8
	for _, c := range t.Components {
		if c.Capacity >= busiest && c.Queued+c.Held > 0 && c.Unhealthy == "" {
			t.Bottleneck, busiest = c.Ref, c.Capacity
		}
	}
	for _, c := range t.Components {
		if t.Bottleneck == "" && c.fewKeys() {
			t.Bottleneck = c.Ref
		}
		switch each := Brief(c.LatencySeconds); {
		case c.Ref != t.Bottleneck:
		case c.RateLimit > 0 && c.AckedRate >= 0.8*c.RateLimit:
			t.Limit = fmt.Sprintf("it is at its rate_limit of %v a second", c.RateLimit)
		case c.fewKeys():
			t.Limit = fmt.Sprintf("it takes %s a tuple, and its keys let only %d run at once", each, c.Running)
		default:
			t.Limit = fmt.Sprintf("it is %.0f%% busy, and takes %s a tuple", 100*c.Capacity, each)
		}
	}
}

// Brief writes a time with two digits.
func Brief(seconds float64) string {
	d, unit := time.Duration(seconds*float64(time.Second)), time.Duration(1)
	for d/unit >= 100 {
		unit *= 10
	}
	return d.Round(unit).String()
}

// fewKeys reports whether a bolt has executors to spare only because its tuples
// wait for earlier ones of their keys.
func (c *Component) fewKeys() bool {
	working := c.Capacity * float64(c.Executors)
	return c.Unhealthy == "" && c.Capacity < 0.8 && c.Running > 0 && working >= 0.8*float64(c.Running) && c.Held > 4*c.Running
}

func (c *Component) rate(before, after sample, seconds float64) {
	var ended int64
	var took float64
	c.StreamRates = map[string]float64{}
	for at, status := range after {
		was, is := before[at].Component(c.Ref), status.Component(c.Ref)
		if was.Ref == "" || is.Acked < was.Acked || is.BusySeconds < was.BusySeconds { // it has just come to this worker
			continue
		}
		c.AckedRate, c.FailedRate = c.AckedRate+float64(is.Acked-was.Acked)/seconds, c.FailedRate+float64(max(is.Failed-was.Failed, 0))/seconds
		for stream, n := range is.Emitted {
			rate := float64(max(n-was.Emitted[stream], 0)) / seconds
			c.EmittedRate, c.StreamRates[stream] = c.EmittedRate+rate, c.StreamRates[stream]+rate
		}
		c.Capacity = max(c.Capacity, min((is.BusySeconds-was.BusySeconds)/seconds/float64(max(is.Executors, 1)), 1))
		ended, took = ended+is.Latency.Count()-was.Latency.Count(), took+is.Latency.Seconds-was.Latency.Seconds
	}
	if ended <= 0 {
		ended, took = c.Latency.Count(), c.Latency.Seconds
	}
	c.AckedRate, c.EmittedRate, c.LatencySeconds = math.Round(c.AckedRate), math.Round(c.EmittedRate), took/float64(max(ended, 1))
}
