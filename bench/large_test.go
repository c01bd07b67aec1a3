//go:build linux

package bench

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/store/storetest"
)

var (
	handoverKeys = flag.Int("handover-keys", 5_000_000, "the keys of the workload handovers")
	largeKeys    = flag.Int("large-keys", 20_000_000, "the keys of the workload large")
	stateMemory  = flag.String("state-memory", "256MiB", "each worker's, in both")
)

const (
	// Every line of the input has lineBytes, so a spout's position tells how many it has read.
	lineBytes = 48
	// The probe's keys take turns, at 500 messages a second. So each waits 64 ms when nothing happens.
	probeKeys = 32
)

func writeLine(w io.Writer, key, before, size int) {
	fmt.Fprintf(w, "%-*s\n", lineBytes-1, fmt.Sprintf(`{"k":%d,"before":%d,"size":%d}`, key, before, size))
}

// statefulFleet is a server and its workers, which run topologies/large.yaml.
type statefulFleet struct {
	*site
	client  *fleet.Client
	server  *process
	workers map[string]*process
	all     []*process // the workers that have ended too

	mu      sync.Mutex
	arrived map[string]time.Time // when each of the probe's keys last did
	longest time.Duration        // the longest that one has waited since this was reset
}

func newStatefulFleet(t testing.TB, bulk func(io.Writer)) *statefulFleet {
	f := &statefulFleet{site: newSite(t), workers: map[string]*process{}, arrived: map[string]time.Time{}}
	f.fill("bulk.jsonl", bulk)
	f.fill("probe.jsonl", func(w io.Writer) {
		for n := range max(size(t, 4_000_000), 200_000) {
			writeLine(w, -1-n%probeKeys, n/probeKeys, 1)
		}
	})
	f.fill("waits.jsonl", func(io.Writer) {})
	f.setenv("GALE_DATA", f.path("data"))
	f.setenv("GALE_CACHE", f.path("cache"))
	f.setenv("GALE_STATE_MEMORY", *stateMemory)
	if !measuring(t) {
		f.setenv("GALE_STATE_MEMORY", "100KiB")
	}
	f.server = f.start(f.gale(), "server")
	f.server.printed("serving")
	var err error
	f.client, err = fleet.NewClient(t.Context(), storetest.At(t, f.path("data")))
	check(t, err)
	for _, name := range []string{"a", "b", "c"} {
		f.join(name)
	}
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(f.watchProbe)
	f.command("submit", f.topology("large", true))
	return f
}

func (f *statefulFleet) fill(name string, write func(io.Writer)) {
	file, err := os.Create(f.path(name))
	check(f.t, err)
	w := bufio.NewWriter(file)
	write(w)
	check(f.t, w.Flush())
	check(f.t, file.Close())
}

func (f *statefulFleet) join(name string) {
	f.workers[name] = f.start(f.gale(), "worker", "--name", name)
	f.all = append(f.all, f.workers[name])
	f.workers[name].printed("joined")
}

func (f *statefulFleet) command(args ...string) {
	f.start(f.gale(), append(args, "--wait", "5m")...).wait(1)
}

func (f *statefulFleet) watchProbe() {
	file, err := os.Open(f.path("waits.jsonl"))
	if err != nil {
		f.t.Error(err)
		return
	}
	defer file.Close()
	for lines, line := bufio.NewReader(file), ""; f.t.Context().Err() == nil; {
		more, err := lines.ReadString('\n')
		if line += more; err != nil {
			time.Sleep(5 * time.Millisecond)
			continue
		}
		f.mu.Lock()
		if last, met := f.arrived[line]; met {
			f.longest = max(f.longest, time.Since(last))
		}
		f.arrived[line], line = time.Now(), ""
		f.mu.Unlock()
	}
}

// await returns the first status that meets a condition. A dead letter fails the workload.
func (f *statefulFleet) await(what string, met func(inspect.Topology) bool) inspect.Topology {
	f.t.Helper()
	limit := patience
	if measuring(f.t) {
		limit = time.Hour
	}
	for giveUp := time.Now().Add(limit); ; time.Sleep(100 * time.Millisecond) {
		_, err := f.client.Sync(f.t.Context(), f.client.Store)
		status := inspect.Describe(f.t.Context(), f.client, "large")
		if count := componentOf(status, "count"); count.Failed > 0 || time.Now().After(giveUp) {
			f.t.Fatalf("it never reached %s; its last failure is %+v, and its status %+v", what, count.LastFailure, status)
		}
		if err == nil && met(status) {
			return status
		}
	}
}

func componentOf(status inspect.Topology, ref string) inspect.Component {
	if i := slices.IndexFunc(status.Components, func(c inspect.Component) bool { return c.Ref == ref }); i >= 0 {
		return status.Components[i]
	}
	return inspect.Component{}
}

// awaitLines returns how far the bulk input has been read, once that is at least so far, and when.
func (f *statefulFleet) awaitLines(least int) (lines int, at time.Time) {
	f.await(fmt.Sprint("line ", least), func(s inspect.Topology) bool {
		lines = int(componentOf(s, "bulk").BytesRead / lineBytes)
		return lines >= least
	})
	return lines, time.Now()
}

// awaitFlow waits until every worker has tasks, and then until each of the probe's keys has come.
func (f *statefulFleet) awaitFlow() inspect.Topology {
	f.await("running on all workers", func(s inspect.Topology) bool {
		busy := map[string]bool{}
		for _, task := range s.Tasks {
			if busy[task.Worker] = true; f.workers[task.Worker] == nil {
				return false
			}
		}
		return s.State == "running" && len(busy) == len(f.workers)
	})
	since := time.Now()
	return f.await("a flow of all keys", func(inspect.Topology) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		fresh := 0
		for _, at := range f.arrived {
			if at.After(since) {
				fresh++
			}
		}
		return fresh == probeKeys
	})
}

var readAtStart = regexp.MustCompile(`(?m)^gale_state_bytes_loaded_total\{reason="start"\S* (\S+)$`)

// bytesWaitedFor returns how much state each worker has read while its tasks waited.
func (f *statefulFleet) bytesWaitedFor() map[*process]float64 {
	read := map[*process]float64{}
	for _, w := range f.workers {
		response, err := http.Get(w.printed(`/readyz \{"url": "(.*?)"`)[0] + "/metrics")
		check(f.t, err)
		page, err := io.ReadAll(response.Body)
		check(f.t, errors.Join(err, response.Body.Close()))
		read[w], err = strconv.ParseFloat(string(readAtStart.FindSubmatch(page)[1]), 64)
		check(f.t, err)
	}
	return read
}

// event returns the longest that a key waited during a change, and prints it. That is the pause, and
// also the time in a task's queue, where the probe is behind as much of the bulk as its spout has in flight.
func (f *statefulFleet) event(name string, change func()) time.Duration {
	began, before := time.Now(), f.bytesWaitedFor()
	f.takeLongest()
	change()
	status := f.awaitFlow()
	took, read := time.Since(began), 0.0
	for w, bytes := range f.bytesWaitedFor() {
		read += bytes - before[w]
	}
	longest := f.takeLongest()
	f.printf("  %-34s a key waited %6.2f s; the pause read %6.1f MiB; it took %5.1f s, with %s keys\n", name, longest.Seconds(), read/(1<<20),
		took.Seconds(), whole(float64(componentOf(status, "count").StateKeys)))
	return longest
}

// takeLongest returns the longest that a key has waited since the last call.
func (f *statefulFleet) takeLongest() (longest time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	longest, f.longest = f.longest, 0
	return longest
}

// end stops a worker in good order, or kills it.
func (f *statefulFleet) end(name string, how func(*process)) {
	w := f.workers[name]
	delete(f.workers, name)
	how(w)
}

func (f *statefulFleet) printf(format string, args ...any) {
	if measuring(f.t) {
		fmt.Printf(format, args...)
	}
}

func (f *statefulFleet) printMemory() {
	var peaks []string
	for _, w := range f.all {
		peaks = append(peaks, fmt.Sprintf("%.0f", w.used().peakMiB))
	}
	f.printf("  peak MiB: the workers %s; the server %.0f\n", strings.Join(peaks, ", "), f.server.used().peakMiB)
}

// handovers times the pauses of a fleet that has many small values.
func handovers(t testing.TB) {
	keys := size(t, *handoverKeys)
	f := newStatefulFleet(t, func(w io.Writer) {
		for key := range keys {
			writeLine(w, key, 0, 1)
		}
	})
	hasAll := func(s inspect.Topology) bool { return componentOf(s, "count").StateKeys == int64(keys+probeKeys) }
	f.await("all keys", hasAll)
	f.awaitFlow()
	f.printf("\nHandovers with %s keys on three workers\n", whole(float64(keys)))
	f.event("nothing", func() {})
	f.event("an update", func() {
		file := f.topology("large", true)
		text, err := os.ReadFile(file)
		check(t, err)
		check(t, os.WriteFile(file, []byte(strings.Replace(string(text), "the count is", "its count is", 1)), 0o600))
		f.command("submit", file)
	})
	f.event("a rescale from 3 to 4", func() { f.command("scale", "large", "count=4") })
	f.event("a worker joining", func() { f.join("d") })
	f.event("SIGTERM", func() { f.end("d", (*process).stop) })
	var total time.Duration
	for _, name := range []string{"a", "b", "c"} {
		total += f.event("rolling restart: stopping "+name, func() { f.end(name, (*process).stop) })
		if name != "c" { // it gets tasks when the next one stops
			f.join(name)
		}
	}
	total += f.event("rolling restart: c is back", func() { f.join("c") })
	f.printf("  the rolling restart's waits come to %.2f s\n", total.Seconds())
	f.await("all keys", hasAll)
	f.printMemory()
}

// largeState holds more state than fits in memory. Its input sets every key, then a few hot ones,
// then keys at random, during which the faults come. In the end it checks and deletes each key.
func largeState(t testing.TB) {
	const valueBytes, hotKeys = 200, 1000
	keys := size(t, *largeKeys)
	f := newStatefulFleet(t, func(w io.Writer) {
		counts, random := make([]int32, keys), rand.New(rand.NewPCG(1, 2))
		set := func(key, size int) {
			writeLine(w, key, int(counts[key]), size)
			counts[key]++
		}
		for key := range keys {
			set(key, valueBytes)
		}
		for range keys / 4 {
			set(random.IntN(hotKeys), valueBytes)
		}
		for range keys / 4 {
			set(random.IntN(keys), valueBytes)
		}
		for key := range keys {
			set(key, 0)
		}
	})
	f.printf("\n%s keys of %d bytes on three workers\n", whole(float64(keys)), valueBytes)
	from, began := f.awaitLines(0)
	for _, phase := range []struct {
		name string
		end  int
	}{{"new keys", keys}, {"hot keys", keys + keys/4}, {"uniform keys", keys + keys/4 + keys/10}} {
		f.takeLongest()
		to, ended := f.awaitLines(phase.end)
		f.printf("  %-34s a key waited %6.2f s, at %s messages a second\n", phase.name, f.takeLongest().Seconds(), whole(float64(to-from)/ended.Sub(began).Seconds()))
		from, began = to, ended
	}
	f.event("kill -9", func() { f.end("c", (*process).kill) })
	f.event("a rescale from 3 to 4", func() { f.command("scale", "large", "count=4") })
	f.event("a worker joining", func() { f.join("c") })
	f.await("the check of every key", func(s inspect.Topology) bool {
		return s.State == "running" && componentOf(s, "bulk").Ended == 1 && componentOf(s, "count").StateKeys == probeKeys
	})
	letters := f.start(f.gale(), "dead", "list", "large", "--json")
	if letters.wait(1); strings.Contains(letters.String(), "count") {
		t.Fatalf("there are dead letters: %.500s", letters)
	}
	f.printMemory()
}
