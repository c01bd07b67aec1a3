//go:build unix

// Command bench measures a gale binary with default settings: JSON lines from a file
// through a filter to two files, the same lines counted by key, and the memory and
// recovery time of state. It checks every output, and fails if a target is missed.
package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"
)

//go:embed *.yaml
var topologies embed.FS

const (
	targetCPU    = 2.5     // µs a message
	targetMemory = 150     // MiB
	targetGrowth = 1.15    // of memory, at ten times the input; the slack is the collector's timing
	targetKeyed  = 1.0 / 3 // of the route's rate
)

func main() {
	gale := flag.String("gale", "bin/gale", "the binary to measure")
	lines := flag.Int("lines", 1_000_000, "lines of input; ten times as many are run too")
	rounds := flag.Int("rounds", 3, "runs of each size, of which the median is reported")
	flag.Parse()
	if err := bench(*gale, *lines, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type measure struct{ rate, cpu, memory float64 }

// workload is one of the topologies, with the check of its output.
type workload struct {
	name   string
	verify func(dir string, lines int) error
}

var (
	route  = workload{"route", verifyRoute}
	counts = []workload{{"count", verifyTotals}, {"window", verifyTotals}, {"running", verifyRunning}}
)

func bench(gale string, lines, rounds int) error {
	dir, err := os.MkdirTemp("", "gale-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(os.CopyFS(dir, topologies), writeInput(dir, lines)); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "workload\tlines\tmessages/s\tCPU µs/message\tpeak MiB\t")
	results := map[string]measure{}
	run := func(name string, w workload, lines int) (err error) {
		m, err := median(rounds, func() (measure, error) { return once(gale, dir, w, lines) })
		results[name] = m
		fmt.Fprintf(table, "%s\t%d\t%.0f\t%.2f\t%.0f\t\n", w.name, lines, m.rate, m.cpu, m.memory)
		return err
	}
	for _, w := range append([]workload{route}, counts...) {
		if err := run(w.name, w, lines); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	if err := errors.Join(writeInput(dir, 10*lines), run("long", route, 10*lines), table.Flush(), benchState(gale, dir, rounds)); err != nil {
		return err
	}
	var errs []error
	within := func(what string, got, target float64) {
		if got > target {
			errs = append(errs, fmt.Errorf("%s is %.2f; the target is at most %.2f", what, got, target))
		}
	}
	within("CPU µs/message", results["route"].cpu, targetCPU)
	within("peak MiB", results["route"].memory, targetMemory)
	within("the growth of memory with ten times the input", results["long"].memory/results["route"].memory, targetGrowth)
	within("the route's rate over the keyed count's", results["route"].rate/results["count"].rate, 1/targetKeyed)
	return errors.Join(errs...)
}

func median(rounds int, run func() (measure, error)) (_ measure, err error) {
	runs := make([]measure, rounds)
	for i := range runs {
		if runs[i], err = run(); err != nil {
			return measure{}, err
		}
	}
	middle := func(of func(measure) float64) float64 {
		slices.SortFunc(runs, func(a, b measure) int { return cmp.Compare(of(a), of(b)) })
		return of(runs[rounds/2])
	}
	return measure{
		rate:   middle(func(m measure) float64 { return m.rate }),
		cpu:    middle(func(m measure) float64 { return m.cpu }),
		memory: middle(func(m measure) float64 { return m.memory }),
	}, nil
}

// once times one process from start to exit, on an empty data folder.
func once(gale, dir string, w workload, lines int) (measure, error) {
	for _, name := range []string{"data", "email.jsonl", "sms.jsonl", "counts.jsonl"} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return measure{}, err
		}
	}
	command := exec.Command(gale, "run", filepath.Join(dir, w.name+".yaml"), "--data", filepath.Join(dir, "data"))
	command.Env = append(os.Environ(), "BENCH_DIR="+dir)
	start := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return measure{}, fmt.Errorf("%w\n%s", err, output)
	}
	took, state := time.Since(start), command.ProcessState
	return measure{
		rate:   float64(lines) / took.Seconds(),
		cpu:    float64((state.UserTime() + state.SystemTime()).Microseconds()) / float64(lines),
		memory: peakMiB(state),
	}, w.verify(dir, lines)
}

func peakMiB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // it counts bytes, where others count KiB
		peak /= 1024
	}
	return peak
}
