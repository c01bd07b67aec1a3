package observe

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/galestream/gale/internal/health"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/worker/internal/observe/latency"
)

// Every label's values are names from a topology's file, or a worker's own name.

// metric is one series a component, read from its status.
type metric struct {
	desc    *prometheus.Desc
	kind    prometheus.ValueType
	applies func(*ComponentStatus) bool
	read    func(*ComponentStatus) float64
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("gale_"+name, help, labels, nil)
}

func count(name, help string, applies func(*ComponentStatus) bool, read func(*ComponentStatus) int64) metric {
	return metric{describe(name, help, "topology", "component"), prometheus.CounterValue, applies, func(c *ComponentStatus) float64 { return float64(read(c)) }}
}

func level[N int | int64 | float64](name, help string, applies func(*ComponentStatus) bool, read func(*ComponentStatus) N) metric {
	return metric{describe(name, help, "topology", "component"), prometheus.GaugeValue, applies, func(c *ComponentStatus) float64 { return float64(read(c)) }}
}

// A worker can count a few things of a component that it has no task of.
func anywhere(*ComponentStatus) bool    { return true }
func withTasks(c *ComponentStatus) bool { return c.Tasks > 0 || c.Listening+c.StandingBy > 0 }
func spouts(c *ComponentStatus) bool    { return withTasks(c) && c.Spout }
func bolts(c *ComponentStatus) bool     { return withTasks(c) && !c.Spout }
func cached(c *ComponentStatus) bool    { return c.CacheMisses > 0 }
func stateful(c *ComponentStatus) bool  { return c.Stateful }

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

var metrics = []metric{
	count("tuples_acked_total", "Tuples that a bolt completed, or messages that a spout acknowledged.", withTasks, func(c *ComponentStatus) int64 { return c.Acked }),
	count("tuples_failed_total", "Tuples that failed for good.", anywhere, func(c *ComponentStatus) int64 { return c.Failed }),
	count("tuples_contained_total", "Tuples that were failed because they ended or hung a worker, or took too much memory.", bolts, func(c *ComponentStatus) int64 { return c.Contained }),
	count("tuples_retried_total", "Tries that failed and are to be repeated.", bolts, func(c *ComponentStatus) int64 { return c.Retried }),
	count("tuples_replayed_total", "Dead letters and parked tuples that were sent to a component again.", anywhere, func(c *ComponentStatus) int64 { return c.Replayed }),
	count("tuples_dropped_total", "Tuples that a bolt discarded on purpose.", bolts, func(c *ComponentStatus) int64 { return c.Dropped }),
	count("tuples_deduplicated_total", "Repeats that a bolt's state or join left out.", stateful, func(c *ComponentStatus) int64 { return c.Repeats }),
	count("lookup_cache_hits_total", "Requests that a bolt's cache has answered.", cached, func(c *ComponentStatus) int64 { return c.CacheHits }),
	count("lookup_cache_misses_total", "Requests that a bolt with a cache has had to make.", cached, func(c *ComponentStatus) int64 { return c.CacheMisses }),
	count("dead_letters_total", "Dead letters stored.", anywhere, func(c *ComponentStatus) int64 { return c.DeadLetters }),
	count("calls_total", "Calls that a bolt has answered with success.", bolts, func(c *ComponentStatus) int64 { return c.Calls }),
	count("calls_failed_total", "Calls that a bolt has answered with a failure.", bolts, func(c *ComponentStatus) int64 { return c.FailedCalls }),
	{
		describe("busy_seconds_total", "The time that a bolt's executors have worked.", "topology", "component"), prometheus.CounterValue, bolts,
		func(c *ComponentStatus) float64 { return c.BusySeconds },
	},
	level("executors", "How many batches a bolt's tasks can run at once.", bolts, func(c *ComponentStatus) int { return c.Executors }),
	level("capacity_ratio", "The share of the last seconds in which a bolt's executors worked.", bolts, (*ComponentStatus).Capacity),
	level("tasks", "A component's tasks on this worker.", withTasks, func(c *ComponentStatus) int { return c.Tasks }),
	level("pending_messages", "Messages that a spout has taken and not yet acknowledged.", spouts, func(c *ComponentStatus) int { return c.Pending }),
	level("pending_outputs", "What a bolt's state or join has emitted that is not yet done.", stateful, func(c *ComponentStatus) int { return c.Pending }),
	level("oldest_pending_age_seconds", "How long ago a component's oldest unfinished tuple left its source.", withTasks, func(c *ComponentStatus) float64 { return c.OldestSeconds }),
	level("source_lag_messages", "Messages in a spout's source that it has yet to finish, where it can tell.", func(c *ComponentStatus) bool { return c.HasLag },
		func(c *ComponentStatus) int64 { return c.Lag }),
	level("stored_messages", "Messages that a listening spout has accepted and stored, and not yet finished.", func(c *ComponentStatus) bool { return c.Stores },
		func(c *ComponentStatus) int64 { return c.Stored }),
	level("queued_tuples", "Tuples that await their first try at a bolt.", bolts, func(c *ComponentStatus) int { return c.Queued }),
	level("held_tuples", "Tuples that are retrying, waiting, or behind such a tuple of their key.", bolts, func(c *ComponentStatus) int { return c.Held }),
	level("straggling_tuples", "Tuples that have been parked while they wait, so that their source can go on.", bolts, func(c *ComponentStatus) int { return c.Stragglers }),
	level("backlog_tuples", "Tuples that are stored in a bolt's durable inputs.", func(c *ComponentStatus) bool { return c.Durable }, func(c *ComponentStatus) int64 { return c.Backlog }),
	level("state_entries", "Values in a bolt's state, and entries that wait in its join.", stateful, func(c *ComponentStatus) int64 { return c.StateKeys + c.Joining }),
	level("state_timers", "Timers that a bolt has set, and tuples that wait in a delay.", stateful, func(c *ComponentStatus) int64 { return c.Timers }),
	level("state_ids", "Tuple ids that a bolt's state and join remember, to know a repeat by.", stateful, func(c *ComponentStatus) int64 { return c.StateIDs }),
	level("state_bytes", "The size of a bolt's state and of what waits in its join.", stateful, func(c *ComponentStatus) int64 { return c.StateBytes }),
	level("state_memory_bytes", "About the memory that a bolt's state and join take.", stateful, func(c *ComponentStatus) int64 { return c.StateMemoryBytes }),
	level("state_disk_bytes", "The part of a bolt's state_bytes that is in the cache on disk.", stateful, func(c *ComponentStatus) int64 { return c.StateDiskBytes }),
	level("watermark_timestamp_seconds", "The event time up to which a bolt's windows are closed.", func(c *ComponentStatus) bool { return c.Watermark != 0 },
		func(c *ComponentStatus) float64 { return float64(c.Watermark) / 1000 }),
	level("component_healthy", "1, or 0 while the component waits for something that is unavailable.", withTasks, func(c *ComponentStatus) float64 { return flag(c.Unhealthy == "") }),
}

var (
	emittedMetric   = describe("tuples_emitted_total", "Tuples emitted on a stream.", "topology", "component", "stream")
	conditionMetric = describe("component_condition", "1 while a component is in the condition, as gale status names it, and otherwise 0.", "topology", "component", "condition")
	infoMetric      = describe("component_info", "1, with a component's kind and type.", "topology", "component", "kind", "type")
	executeMetric   = describe("execute_duration_seconds", "A bolt's time for one try of a tuple; in a batch, its share.", "topology", "component")
	completeMetric  = describe("complete_duration_seconds", "The time from taking a message until all that derives from it is done.", "topology", "component")
	callMetric      = describe("call_duration_seconds", "The time that a bolt took to answer a call.", "topology", "component")

	integrationMetric = describe("integration_healthy", "1, or 0 while a component waits for the integration's service.", "topology", "integration")
	linkTuplesMetric  = describe("link_tuples_total", "Tuples exchanged with other workers.", "topology", "direction")
	linkBytesMetric   = describe("link_bytes_total", "Bytes exchanged with other workers, acknowledgements included.", "topology", "direction")
	startsMetric      = describe("topology_starts_total", "How often the worker has started the topology's tasks: once, and after each handover.", "topology")
	pausedMetric      = describe("topology_paused", "1 while the topology is paused.", "topology")

	cacheMemoryMetric   = describe("cache_memory_bytes", "About the memory that all state on the worker takes, with the buffers of its disk.")
	cacheLimitMetric    = describe("cache_memory_limit_bytes", "The worker's --state-memory.")
	cacheDiskMetric     = describe("cache_disk_bytes", "The size of the worker's files in --cache.")
	cacheFailuresMetric = describe("cache_failures_total", "How often the cache on disk has failed, or could not be opened.")
	groupsLoadedMetric  = describe("state_groups_loaded_total", "Key groups that were read from the store from their beginning.", "reason")
	bytesLoadedMetric   = describe("state_bytes_loaded_total", "Bytes of state that were read from the store.", "reason")

	workerMetric   = describe("worker_info", "1, with the name and version of a worker in a fleet.", "worker", "version")
	leaseMetric    = describe("worker_lease_healthy", "1, or 0 while the worker cannot renew its lease.")
	leaderMetric   = describe("leader", "1 on the worker that leads the fleet, and 0 on the others.")
	lostMetric     = describe("workers_lost_total", "Leases of other workers that this one has found to have run out.")
	workersMetric  = describe("fleet_workers", "The workers that have a lease. Only the leader has it.")
	wantedMetric   = describe("wanted_tasks", "The tasks that a component should have. Only the leader has it.", "topology", "component")
	unplacedMetric = describe("unplaced_tasks", "The tasks of a component that no worker can run. Only the leader has it.", "topology", "component")

	unansweredMetric = describe("nats_unanswered_seconds", "The longest that one of the worker's connections has now been without answers.")
	movesMetric      = describe("nats_moves_total", "How often a connection has left a server that gave no answers, for one that did.")
	roundTripMetric  = describe("nats_round_trip_seconds", "The longest that a ping has lately taken on a connection that carried data.")
	serversMetric    = describe("nats_servers", "A cluster's servers in each state, judged by their copies of the fleet's table.", "state")
)

// NewCollector returns a worker's gale_* metrics, which it reads at each scrape.
func NewCollector(w Worker) prometheus.Collector { return collector{w} }

type collector struct{ worker Worker }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		unansweredMetric, movesMetric, roundTripMetric, serversMetric,
		emittedMetric, conditionMetric, infoMetric, executeMetric, completeMetric, callMetric, integrationMetric, linkTuplesMetric, linkBytesMetric,
		startsMetric, pausedMetric, workerMetric, leaseMetric, leaderMetric, lostMetric, workersMetric, wantedMetric, unplacedMetric,
		cacheMemoryMetric, cacheLimitMetric, cacheDiskMetric, cacheFailuresMetric, groupsLoadedMetric, bytesLoadedMetric,
	} {
		out <- desc
	}
	for _, m := range metrics {
		out <- m.desc
	}
}

// scrape is where one scrape's series go.
type scrape chan<- prometheus.Metric

func (out scrape) gauge(desc *prometheus.Desc, v float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, v, labels...)
}

func (out scrape) counter(desc *prometheus.Desc, n int64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...)
}

func (out scrape) histogram(desc *prometheus.Desc, c latency.Counts, labels ...string) {
	out <- prometheus.MustNewConstHistogram(desc, uint64(c.Count()), c.Seconds, c.Cumulative(), labels...)
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	scrape(out).nats(c.worker.NATS)
	topologies, m := c.worker.Topologies(), c.worker.Membership()
	for _, status := range topologies {
		scrape(out).topology(&status)
	}
	if len(topologies) > 0 || m != nil {
		scrape(out).state(c.worker.Cache.Usage(), c.worker.Loads)
	}
	if m != nil {
		scrape(out).fleet(m)
	}
}

func (out scrape) state(u cache.Usage, loads *state.Loads) {
	out.gauge(cacheMemoryMetric, float64(u.Memory))
	out.gauge(cacheLimitMetric, float64(u.MemoryLimit))
	out.gauge(cacheDiskMetric, float64(u.Disk))
	out.counter(cacheFailuresMetric, u.Failures)
	for reason := range loads {
		out.counter(groupsLoadedMetric, loads[reason].Groups.Load(), state.Reason(reason).String())
		out.counter(bytesLoadedMetric, loads[reason].Bytes.Load(), state.Reason(reason).String())
	}
}

func (out scrape) topology(s *Status) {
	out.conditions(s)
	healthy := map[string]bool{}
	for i := range s.Components {
		c := &s.Components[i]
		out.component(s.Topology, c)
		if others, met := healthy[c.Integration]; c.Integration != "" && withTasks(c) {
			healthy[c.Integration] = !c.Waiting && (others || !met)
		}
	}
	for name, ok := range healthy {
		out.gauge(integrationMetric, flag(ok), s.Topology, name)
	}
	if s.Starts == 0 { // it only listens here
		return
	}
	out.counter(startsMetric, s.Starts, s.Topology)
	out.gauge(pausedMetric, flag(s.Paused), s.Topology)
	for direction, traffic := range map[string]Traffic{"sent": s.Sent, "received": s.Received} {
		out.counter(linkTuplesMetric, traffic.Tuples, s.Topology, direction)
		out.counter(linkBytesMetric, traffic.Bytes, s.Topology, direction)
	}
}

// conditions judges the tasks on this worker.
func (out scrape) conditions(s *Status) {
	var measured []health.Component
	for i := range s.Components {
		measured = append(measured, s.Components[i].Measured())
	}
	findings := health.Judge(measured)
	for _, c := range measured {
		for _, condition := range health.Conditions() {
			in := slices.ContainsFunc(findings, func(f health.Finding) bool { return f.Component == c.Ref && f.Condition == condition })
			out.gauge(conditionMetric, flag(in), s.Topology, c.Ref, string(condition))
		}
	}
}

func (out scrape) component(topology string, c *ComponentStatus) {
	for _, m := range metrics {
		if m.applies(c) {
			out <- prometheus.MustNewConstMetric(m.desc, m.kind, m.read(c), topology, c.Ref)
		}
	}
	for stream, n := range c.Emitted {
		if n > 0 || withTasks(c) {
			out.counter(emittedMetric, n, topology, c.Ref, stream)
		}
	}
	if spouts(c) {
		out.gauge(infoMetric, 1, topology, c.Ref, "spout", c.Type)
		out.histogram(completeMetric, c.Latency, topology, c.Ref)
	} else if bolts(c) {
		out.gauge(infoMetric, 1, topology, c.Ref, "bolt", c.Type)
		out.histogram(executeMetric, c.Latency, topology, c.Ref)
		out.histogram(callMetric, c.CallLatency, topology, c.Ref)
	}
}

func (out scrape) fleet(m *Membership) {
	out.gauge(workerMetric, 1, m.Name, m.Version)
	out.gauge(leaseMetric, flag(m.HasLease))
	out.counter(lostMetric, m.WorkersLost)
	// One that is past its lease may have been replaced without knowing it.
	overview := m.Overview
	leads := overview != nil && m.HasLease
	out.gauge(leaderMetric, flag(leads))
	if !leads {
		return
	}
	out.gauge(workersMetric, float64(overview.Workers))
	for _, c := range overview.Components {
		out.gauge(wantedMetric, float64(c.Tasks), c.Topology, c.Ref)
		out.gauge(unplacedMetric, float64(c.Unplaced), c.Topology, c.Ref)
	}
}

func (out scrape) nats(n NATS) {
	c := n.Connections()
	out.gauge(unansweredMetric, c.UnansweredSeconds)
	out.counter(movesMetric, c.Moves)
	out.gauge(roundTripMetric, c.RoundTripSeconds)
	states := map[string]float64{"current": 0, "behind": 0, "away": 0}
	for _, server := range n.Servers() {
		states[server.State]++
	}
	for state, servers := range states {
		out.gauge(serversMetric, servers, state)
	}
}
