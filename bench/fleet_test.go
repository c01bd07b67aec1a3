//go:build linux

package bench

import (
	"testing"
	"time"
)

func routeInFleet(t testing.TB) {
	s, lines := newSite(t), size(t, 4_000_000)
	s.writeInput(lines)
	done := s.wrote(inputBytes(lines), kinds...)
	const one, three = "Gale, one process", "Gale, three workers and a server"
	contest(t, "Route with every edge over NATS",
		entrant{one, func() measure {
			defer s.verifyRoute(lines)
			return s.run("route", true).wait(lines)
		}},
		entrant{three, func() measure {
			defer s.verifyRoute(lines)
			data := "--data=" + s.path("data")
			all := []*process{s.start(s.gale(), "server", data)}
			all[0].printed("serving")
			for _, role := range []string{"read", "decide", "write"} {
				all = append(all, s.start(s.gale(), "worker", data, "--name", role, "--label", "role="+role))
				all[len(all)-1].printed("joined")
			}
			submit := s.start(s.gale(), "submit", s.topology("fleet", true), data)
			submit.wait(lines)
			all[1].await("the end of its work", done)
			took := time.Since(submit.began)
			var sum usage
			for i := range all {
				p := all[len(all)-1-i]
				used := p.used()
				sum = usage{sum.cpu + used.cpu, sum.peakMiB + used.peakMiB}
				p.stop()
			}
			return measureOf(lines, took, sum)
		}},
	).ratio("rate", rate, three, one)
}
