package worker

import "github.com/prometheus/client_golang/prometheus"

// metric is one series a component, read from its status.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	// read reports false for a component that the metric does not apply to.
	read func(c *ComponentStatus) (int64, bool)
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("gale_"+name, help, append([]string{"topology", "component"}, labels...), nil)
}

var emittedMetric = describe("tuples_emitted_total", "Tuples emitted on a stream.", "stream")

var metrics = []metric{
	{describe("tuples_acked_total", "Tuples that a bolt completed, or messages that a spout acknowledged."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.Acked, true }},
	{describe("tuples_failed_total", "Tuples that failed for good."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.Failed, true }},
	{describe("tuples_retried_total", "Tries that failed and are to be repeated."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.Retried, !c.Spout }},
	{describe("tuples_dropped_total", "Tuples that a bolt discarded on purpose."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.Dropped, !c.Spout }},
	{describe("dead_letters_total", "Dead letters stored."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.DeadLetters, true }},
	{describe("calls_total", "Calls that a bolt has answered with success."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.Calls, !c.Spout }},
	{describe("calls_failed_total", "Calls that a bolt has answered with a failure."), prometheus.CounterValue,
		func(c *ComponentStatus) (int64, bool) { return c.FailedCalls, !c.Spout }},
	{describe("pending_messages", "Messages that a spout has taken and not yet acknowledged."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return int64(c.Pending), c.Spout }},
	{describe("source_lag_messages", "Messages in a spout's source that it has yet to finish, where it can tell."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return c.Lag, c.Spout }},
	{describe("queued_tuples", "Tuples that await their first try at a bolt."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return int64(c.Queued), !c.Spout }},
	{describe("held_tuples", "Tuples that are retrying, waiting, or behind such a tuple of their key."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return int64(c.Held), !c.Spout }},
	{describe("backlog_tuples", "Tuples that are stored in a bolt's durable inputs."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return c.Backlog, c.Durable }},
	{describe("state_entries", "Values in a bolt's state, and entries that wait in its join."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return c.StateKeys + c.Joining, c.Stateful }},
	{describe("state_bytes", "The size of a bolt's state and of what waits in its join."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return c.StateBytes, c.Stateful }},
	{describe("watermark_timestamp_seconds", "The event time up to which a bolt's windows are closed."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) { return c.Watermark / 1000, c.Watermark != 0 }},
	{describe("component_healthy", "1, or 0 while the component waits for something that is unavailable."), prometheus.GaugeValue,
		func(c *ComponentStatus) (int64, bool) {
			if c.Unhealthy != "" {
				return 0, true
			}
			return 1, true
		}},
}

// Collector returns the worker's gale_* metrics. They are read when scraped, so
// a topology's series go when it does.
func (w *Worker) Collector() prometheus.Collector { return collector{w} }

type collector struct{ worker *Worker }

func (collector) Describe(out chan<- *prometheus.Desc) {
	out <- emittedMetric
	for _, m := range metrics {
		out <- m.desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, status := range c.worker.Status() {
		for _, component := range status.Components {
			for stream, n := range component.Emitted {
				out <- prometheus.MustNewConstMetric(emittedMetric, prometheus.CounterValue, float64(n), status.Topology, component.Ref, stream)
			}
			for _, m := range metrics {
				if n, applies := m.read(&component); applies {
					out <- prometheus.MustNewConstMetric(m.desc, m.kind, float64(n), status.Topology, component.Ref)
				}
			}
		}
	}
}
