//go:build linux

package bench

import (
	"strconv"
	"testing"
	"time"
)

const storm = "Storm, tuned"

// inMemory returns Gale and Storm on a workload whose components are in memory. Each
// program is given its numbers of messages, to warm up and to measure. It prints "begin"
// between them and "end" after, with its two latencies, once it has checked the result.
func (s *site) inMemory(workload string, warmUp, messages int, javaFlags ...string) []entrant {
	watch := func(p *process) measure {
		p.printed(`(?m)^begin$`)
		began, before := time.Now(), p.used()
		figures := p.printed(`(?m)^end (\d+) (\d+)$`)
		took, used := time.Since(began), p.used()
		p.kill()
		used.cpu -= before.cpu
		m := measureOf(messages, took, used)
		m.p50, _ = strconv.ParseFloat(figures[0], 64) // digits, by the pattern
		m.p99, _ = strconv.ParseFloat(figures[1], 64)
		return m
	}
	s.setenv("WORKLOAD", workload)
	s.setenv("WARM_UP", strconv.Itoa(warmUp))
	s.setenv("MESSAGES", strconv.Itoa(messages))
	all := []entrant{{synced, func() measure {
		defer s.remove("data")
		return watch(s.start(s.build("./inmemory"), "run", "--data", s.path("data")))
	}}, {name: storm}}
	if classes := s.javaClasses("storm", "STORM_LIB"); classes != "" {
		all[1].run = func() measure {
			return watch(s.start("java", append(javaFlags, "-Djava.io.tmpdir="+s.dir, "-cp", classes, "Main")...))
		}
	}
	return all
}

func countWords(t testing.TB) {
	r := contest(t, "Word count, in sentences of ten words",
		newSite(t).inMemory("words", size(t, 1_000_000), size(t, 2_000_000), "-XX:+UseParallelGC", "-Xmx512m")...)
	r.ratio("rate", rate, synced, storm)
	r.ratio("memory", memory, synced, storm)
}

func latency(t testing.TB) {
	contest(t, "Latency at 10,000 messages a second",
		newSite(t).inMemory("latency", size(t, 150_000), size(t, 150_000), "-XX:+UseParallelGC", "-Xmx512m")...,
	).ratio("p99", p99, synced, storm)
}
