//go:build linux

package bench

import (
	"log"
	"os"
	"testing"
)

// programs is the folder of those that were built.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "gale-bench"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

var workloads = []struct {
	name string
	run  func(testing.TB)
}{
	{"route", route}, {"jq", routeInJQ}, {"script", routeInScript}, {"rabbitmq", routeRabbitMQ}, {"kafka", routeKafka},
	{"words", countWords}, {"multilang", splitInPython}, {"jsonl", jsonLines},
	{"fleet", routeInFleet}, {"latency", latency}, {"http", acceptHTTP},
	{"filters", tenFilters}, {"tenfold", tenTimes}, {"idle", idle}, {"state", countInState}, {"recovery", recovery},
	{"once", exactlyOnce}, {"operators", operators}, {"handovers", handovers}, {"large", largeState}, {"nexmark", nexmarkBesideFlink},
}

// Benchmark repeats its runs by itself, so give it -benchtime 1x.
func Benchmark(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) { w.run(b) })
	}
}

func TestEachWorkloadGivesTheRightOutput(t *testing.T) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) { w.run(t) })
	}
}
