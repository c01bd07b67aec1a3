//go:build linux

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

var (
	rounds   = flag.Int("rounds", 3, "runs of each entrant, of which the median is reported")
	entrants = flag.String("entrants", "", "run only the entrants that match this regular expression")
)

// measuring tells a benchmark from the test that tries its workload.
func measuring(t testing.TB) bool {
	_, ok := t.(*testing.B)
	return ok
}

// size returns a benchmark's number of messages, or the little that a test takes.
func size(t testing.TB, full int) int {
	if measuring(t) {
		return full
	}
	return 2000
}

// measure is the outcome of one run, or the medians of several.
type measure struct {
	rate   float64 // messages a second
	cpu    float64 // µs a message
	memory float64 // peak MiB
	p50    float64 // µs, where latency is measured
	p99    float64
}

func measureOf(messages int, took time.Duration, used usage) measure {
	return measure{rate: float64(messages) / took.Seconds(), cpu: used.cpu.Seconds() * 1e6 / float64(messages), memory: used.peakMiB}
}

// entrant is one program on a workload. run checks the output, and is nil for a peer that is missing.
type entrant struct {
	name string
	run  func() measure
}

// results has the medians of the entrants that were measured, by name.
type results map[string]measure

func chosen(entrant string) bool { return regexp.MustCompile(*entrants).MatchString(entrant) }

// takeTurns returns the runs of each entrant, by name.
func takeTurns(t testing.TB, all ...entrant) map[string][]measure {
	runs := map[string][]measure{}
	for round := 0; round == 0 || measuring(t) && round < *rounds; round++ {
		for _, e := range all {
			if e.run != nil && chosen(e.name) {
				runs[e.name] = append(runs[e.name], e.run())
			}
		}
	}
	return runs
}

// contest runs the entrants in turns, and prints a row for each.
func contest(t testing.TB, workload string, all ...entrant) results {
	all = slices.DeleteFunc(all, func(e entrant) bool { return !chosen(e.name) })
	runs, r := takeTurns(t, all...), results{}
	if !measuring(t) {
		return r
	}
	fmt.Printf("\n%-44s %11s %23s %8s %9s\n", workload, "messages/s", "slowest to fastest", "CPU µs", "peak MiB")
	for _, e := range all {
		if e.run == nil {
			fmt.Printf("  %-42s missing\n", e.name)
			continue
		}
		m, rates := medians(runs[e.name]), sorted(runs[e.name], rate)
		fmt.Printf("  %-42s %11s %23s %8.2f %9.0f", e.name, whole(m.rate), whole(rates[0])+" to "+whole(rates[len(rates)-1]), m.cpu, m.memory)
		if m.p99 > 0 {
			fmt.Printf("   p50 %.0f µs, p99 %.0f µs", m.p50, m.p99)
		}
		fmt.Println()
		r[e.name] = m
	}
	return r
}

func whole(n float64) string { return humanize.Comma(int64(n)) }

func rate(m measure) float64   { return m.rate }
func cpu(m measure) float64    { return m.cpu }
func memory(m measure) float64 { return m.memory }
func p50(m measure) float64    { return m.p50 }
func p99(m measure) float64    { return m.p99 }

func sorted(runs []measure, of func(measure) float64) (values []float64) {
	for _, m := range runs {
		values = append(values, of(m))
	}
	slices.SortFunc(values, cmp.Compare)
	return values
}

func medians(runs []measure) measure {
	middle := func(of func(measure) float64) float64 { return sorted(runs, of)[len(runs)/2] }
	return measure{middle(rate), middle(cpu), middle(memory), middle(p50), middle(p99)}
}

// ratio prints a's figure over b's.
func (r results) ratio(what string, of func(measure) float64, a, b string) {
	x, hasA := r[a]
	y, hasB := r[b]
	if hasA && hasB {
		fmt.Printf("  %s of %q over %q: %.2f\n", what, a, b, of(x)/of(y))
	}
}
