//go:build unix

package nexmark

import (
	"cmp"
	"os"
	"syscall"
	"testing"
	"time"
)

// BenchmarkNexmark reports each query's CPU time for an event, with the embedded server and the
// worker's start included. The rows are written as JSON to the null device.
func BenchmarkNexmark(b *testing.B) {
	events := cmp.Or(*standardEvents, 1_000_000)
	from, err := WriteFiles(b.TempDir(), Standard().Events(events), StandardSideRows)
	check(b, err)
	for _, q := range Queries {
		b.Run(q.Name, func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				run(b, q.Name, from, os.DevNull)
			}
			b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N*events), "cpu-µs/event")
		})
	}
}

// cpuTime is the user and system time of this process so far.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
