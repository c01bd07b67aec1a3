//go:build unix

// Command bench measures a gale binary on the route workload: JSON lines from a
// file, through a filter, to two files, with default settings. It checks every
// output line, and fails if a target is missed.
package main

import (
	"cmp"
	_ "embed"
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

//go:embed route.yaml
var route []byte

const (
	targetCPU    = 2.5  // µs a message
	targetMemory = 150  // MiB
	targetGrowth = 1.15 // of memory, at ten times the input; the slack is the collector's timing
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

func bench(gale string, lines, rounds int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "lines\tmessages/s\tCPU µs/message\tpeak MiB\t")
	var results []measure
	for _, n := range []int{lines, 10 * lines} {
		m, err := median(gale, n, rounds)
		if err != nil {
			return err
		}
		results = append(results, m)
		fmt.Fprintf(table, "%d\t%.0f\t%.2f\t%.0f\t\n", n, m.rate, m.cpu, m.memory)
	}
	errs := []error{table.Flush()}
	within := func(what string, got, target float64) {
		if got > target {
			errs = append(errs, fmt.Errorf("%s is %.2f; the target is at most %v", what, got, target))
		}
	}
	within("CPU µs/message", results[0].cpu, targetCPU)
	within("peak MiB", results[0].memory, targetMemory)
	within("the growth of memory with ten times the input", results[1].memory/results[0].memory, targetGrowth)
	return errors.Join(errs...)
}

func median(gale string, lines, rounds int) (measure, error) {
	dir, err := os.MkdirTemp("", "gale-bench")
	if err != nil {
		return measure{}, err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "route.yaml"), route, 0o600), writeInput(dir, lines)); err != nil {
		return measure{}, err
	}
	runs := make([]measure, rounds)
	for i := range runs {
		if runs[i], err = once(gale, dir, lines); err != nil {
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
func once(gale, dir string, lines int) (measure, error) {
	for _, name := range []string{"data", "email.jsonl", "sms.jsonl"} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return measure{}, err
		}
	}
	command := exec.Command(gale, "run", filepath.Join(dir, "route.yaml"), "--data", filepath.Join(dir, "data"))
	command.Env = append(os.Environ(), "BENCH_DIR="+dir)
	start := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return measure{}, fmt.Errorf("%w\n%s", err, output)
	}
	took, state := time.Since(start), command.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // it counts bytes, where others count KiB
		peak /= 1024
	}
	return measure{
		rate:   float64(lines) / took.Seconds(),
		cpu:    float64((state.UserTime() + state.SystemTime()).Microseconds()) / float64(lines),
		memory: peak,
	}, verify(dir, lines)
}
