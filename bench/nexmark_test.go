//go:build linux

package bench

import (
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/galestream/gale/bench/nexmark"
)

var (
	queries       = flag.String("queries", "q.*", "run only the NEXMark queries whose whole name matches this regular expression")
	events        = flag.Int("events", 2_000_000, "NEXMark's events in a timed run")
	checkedEvents = flag.Int("checked-events", 250_000, "NEXMark's events in the run whose output is checked")
	flinkHeap     = flag.String("flink-heap", "4g", "the most heap that Flink may take")
)

const (
	flink = "Flink, tuned"
	// In its second run, a JVM is still compiling.
	flinkWarmUps = 2
)

// nexmarkBesideFlink runs each query that Flink has. nexmark/README.md has the method.
func nexmarkBesideFlink(t testing.TB) {
	s, count := newSite(t), size(t, *events)
	timed, err := nexmark.WriteFiles(t.TempDir(), nexmark.Standard().Events(count), nexmark.StandardSideRows)
	check(t, err)
	checked, err := nexmark.NewInput(t.TempDir(), slices.Collect(nexmark.Standard().Events(size(t, *checkedEvents))), nexmark.StandardSideRows)
	check(t, err)
	if !measuring(t) { // package nexmark tests all of the queries
		s.runQuery(nexmark.Queries[5], timed, count, checked, "")
		return
	}
	classes := s.javaClasses("flink", "FLINK_LIB")
	fmt.Printf("\nNEXMark, %s events\n  %-14s %25s %25s\n", whole(float64(count)), "", "CPU µs an event", "peak MiB")
	fmt.Printf("  %-14s %9s %7s %7s %9s %7s %7s\n", "", "Gale", "Flink", "ratio", "Gale", "Flink", "ratio")
	var gales, flinks []measure
	for _, q := range nexmark.Queries {
		if _, err := os.Stat("flink/" + q.Name + ".sql"); err == nil && regexp.MustCompile("^("+*queries+")$").MatchString(q.Name) {
			r := s.runQuery(q, timed, count, checked, classes)
			gales, flinks = append(gales, r[synced]), append(flinks, r[flink])
			printBeside(q.Name, r[synced], r[flink])
		}
	}
	printBeside("geometric mean", geometricMean(gales), geometricMean(flinks))
}

// runQuery times a query on both engines, and then checks each one's output in a further run.
func (s *site) runQuery(q nexmark.Query, timed nexmark.Files, count int, checked *nexmark.Input, classes string) results {
	inGale := func(from nexmark.Files, output string) measure {
		defer s.remove("data")
		command := exec.Command(s.gale(), "run", "nexmark/"+q.Name+".yaml", "--data", s.path("data"))
		command.Env = []string{"EVENTS=" + from.Events, "SIDE=" + from.Side, "OUTPUT=" + output}
		return s.launch(command).wait(count)
	}
	all := []entrant{{synced, func() measure { return inGale(timed, os.DevNull) }}}
	var jvm *flinkDriver
	if classes != "" && chosen(flink) {
		jvm = s.startFlink(classes, q)
		defer jvm.kill()
		all = append(all, entrant{flink, func() measure { return jvm.run(timed, os.DevNull, count) }})
		for range flinkWarmUps {
			all[1].run()
		}
	}
	r := results{}
	for name, runs := range takeTurns(s.t, all...) {
		r[name] = medians(runs)
	}

	defer s.remove("gale.jsonl", "flink.jsonl", "checkpoints")
	if chosen(synced) {
		inGale(checked.Files, s.path("gale.jsonl"))
		if err := q.Verify(checked, s.path("gale.jsonl")); err != nil {
			s.t.Error("in Gale:", err)
		}
	}
	if jvm != nil {
		jvm.verify(checked, s.path("flink.jsonl"))
	}
	return r
}

// flinkDriver is a JVM that runs one query as often as it is asked to. See flink/Main.java.
type flinkDriver struct {
	*process
	query    nexmark.Query
	requests io.Writer
	jobs     int
}

func (s *site) startFlink(classes string, q nexmark.Query) *flinkDriver {
	command := exec.Command("java", "-XX:+UseParallelGC", "-Xmx"+*flinkHeap, "-Djava.io.tmpdir="+s.dir,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", classes, "Main")
	requests, err := command.StdinPipe()
	check(s.t, err)
	return &flinkDriver{process: s.launch(command), query: q, requests: requests}
}

// submit returns once the job has been planned.
func (d *flinkDriver) submit(from nexmark.Files, output string, staysOpen bool) {
	d.jobs++
	_, err := fmt.Fprintf(d.requests, "%d\tflink/%s.sql\t%s\t%s\t%s\t%t\n", d.jobs, d.query.Name, from.Events, from.Side, output, staysOpen)
	check(d.t, err)
	d.printed(fmt.Sprintf(`(?m)^begin %d$`, d.jobs))
}

func (d *flinkDriver) run(from nexmark.Files, output string, count int) measure {
	d.submit(from, output, false)
	began, before := time.Now(), d.used()
	d.printed(fmt.Sprintf(`(?m)^end %d$`, d.jobs))
	took, used := time.Since(began), d.used()
	used.cpu -= before.cpu
	d.await("rest", func() bool { // or its compiler would work during the next run, Gale's or its own
		before := d.used()
		time.Sleep(300 * time.Millisecond)
		return d.used().cpu-before.cpu < 30*time.Millisecond
	})
	return measureOf(count, took, used)
}

func (d *flinkDriver) verify(in *nexmark.Input, output string) {
	if d.query.Name != "q12" {
		d.run(in.Files, output, 1)
		if err := d.query.Verify(in, output); err != nil {
			d.t.Error("in Flink:", err)
		}
		return
	}
	// Flink drops a window by the clock that is still open when the input ends.
	d.submit(in.Files, output, true)
	d.await("the model's rows", func() bool {
		time.Sleep(time.Second)
		return d.query.Verify(in, output) == nil
	})
}

// printBeside takes a measure of zero for an engine that did not run.
func printBeside(name string, gale, peer measure) {
	figure := func(format string, n float64) string {
		if n > 0 && !math.IsInf(n, 0) {
			return fmt.Sprintf(format, n)
		}
		return "missing"
	}
	fmt.Printf("  %-14s %9s %7s %7s %9s %7s %7s\n", name,
		figure("%.2f", gale.cpu), figure("%.2f", peer.cpu), figure("%.2f", gale.cpu/peer.cpu),
		figure("%.0f", gale.memory), figure("%.0f", peer.memory), figure("%.2f", gale.memory/peer.memory))
}

func geometricMean(all []measure) measure {
	mean := measure{cpu: 1, memory: 1}
	for _, m := range all {
		mean.cpu *= math.Pow(m.cpu, 1/float64(len(all)))
		mean.memory *= math.Pow(m.memory, 1/float64(len(all)))
	}
	return mean
}
