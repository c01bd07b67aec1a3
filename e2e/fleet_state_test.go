//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// checkedCount is a topology whose messages each say how many of their key came before. So a
// value that is lost, stale or counted twice makes a dead letter.
func checkedCount(spout string, rate int) string {
	return fmt.Sprintf(`name: t
integrations: {broker: {type: rabbitmq, url: "${AMQP_URL:-amqp://127.0.0.1}"}}
spouts: {in: {%s}}
bolts:
  step: {type: script, inputs: [{from: in, fields: [body.k]}], script: "const processRow = (_, row) => row.body", rate_limit: %d}
  count:
    type: script
    parallelism: 3
    inputs: [{from: step, fields: [k]}]
    script: |
      function processRow(_, row, context) {
        const had = context.state.get()?.n ?? 0
        if (had != row.before) throw new Error("the count is " + had)
        context.state.set({n: had + 1, padding: "x".repeat(200)})
        return row
      }
  out: {type: file, inputs: [count], path: out.txt}
`, spout, rate)
}

func roundOf(keys, round int) []string {
	return numbered(fmt.Sprintf(`{"k":%%d,"before":%d}`, round), keys)
}

// writeRounds writes an input that lasts for minutes at half a round a second, and returns its lines.
func (f *fleet) writeRounds(keys int) (input []string) {
	for round := range 200 {
		input = append(input, roundOf(keys, round)...)
	}
	f.write("in.jsonl", strings.Join(input, "\n"))
	return input
}

// sum adds up the series that begin with a text, over the workers that are running.
func (f *fleet) sum(series string) (sum int) {
	f.t.Helper()
	for _, w := range f.workers {
		page := fetchOK(f.t, w.logged(`/readyz \{"url": "(.*?)"`)+"/metrics")
		for _, number := range submatches(`(?m)^gale_`+regexp.QuoteMeta(series)+`\S* (\S+)$`, page) {
			n, err := strconv.ParseFloat(number, 64)
			check(f.t, err)
			sum += int(n)
		}
	}
	return sum
}

// awaitEntries waits until the tasks on just these workers have loaded their state.
func (f *fleet) awaitEntries(n int, workers ...string) {
	f.t.Helper()
	f.awaitTasksOn("t", workers...)
	await.Until(f.t, "the state is loaded", func() bool { return f.sum("state_entries{") == n })
}

func (f *fleet) wantNoDeadLetters() {
	f.t.Helper()
	if dead := f.dead("t"); len(dead) > 0 {
		f.t.Fatalf("%d dead letters, such as %s: %s", len(dead), dead[0].Tuple, dead[0].Reason)
	}
}

func TestHandoversReadOnlyTheStateThatMovesAndReadItAhead(t *testing.T) {
	keys := scale(600, 50_000)
	t.Run("in memory", func(t *testing.T) { checkWhatHandoversRead(t, keys, "256MiB") })
	t.Run("on disk", func(t *testing.T) { checkWhatHandoversRead(t, keys, fmt.Sprint(keys*30, "B")) })
}

func checkWhatHandoversRead(t *testing.T, keys int, memory string) {
	f, rabbit := newFleet(newSite(t), true), testservice.SharedRabbitMQ(t)
	f.setenv("GALE_CACHE", filepath.Join(f.dir, "cache"))
	f.setenv("GALE_STATE_MEMORY", memory)
	queue, rounds := rabbit.Queue(t, nil), 0
	f.setenv("AMQP_URL", rabbit.URL)
	f.join(abc...)
	topology := checkedCount("type: rabbitmq, integration: broker, queue: "+queue, 1_000_000)
	f.submit(topology)
	touchAll := func() {
		rabbit.Publish(t, queue, roundOf(keys, rounds)...)
		rounds++
		await.Until(t, "the round is through", func() bool { return len(f.lines("out.txt")) == rounds*keys || f.sum("dead_letters_total{") > 0 })
		f.wantNoDeadLetters()
	}
	touchAll()
	const waited, ahead, bytes = `state_groups_loaded_total{reason="start"`, `state_groups_loaded_total{reason="ahead"`, "state_bytes_loaded_total{"
	abcd := []string{"a", "b", "c", "d"}
	for _, step := range []struct {
		name    string
		do      func()
		workers []string
		moved   int
	}{
		{"pause and resume", func() { f.run(0, "pause", "t"); f.run(0, "resume", "t") }, abc, 0},
		{"an update", func() { f.submit(strings.Replace(topology, "the count is", "its count is", 1)) }, abc, 0},
		{"scaling another bolt", func() { f.run(0, "scale", "t", "step=2") }, abc, 0},
		{"splitting each task", func() { f.run(0, "scale", "t", "count=6") }, abc, 0},
		{"a rescale", func() { f.run(0, "scale", "t", "count=4") }, abc, 171},
		{"a worker that joins", func() { f.join("d") }, abcd, 256},
		{"SIGTERM", func() {}, abc, 256},
	} {
		leaver := f.workers["d"]
		if step.name == "SIGTERM" {
			delete(f.workers, "d")
			step.do = leaver.terminate
		}
		before := []int{f.sum(waited), f.sum(ahead), f.sum(bytes)}
		step.do()
		f.awaitEntries(keys, step.workers...)
		touchAll()
		got := []int{f.sum(waited) - before[0], f.sum(ahead) - before[1], f.sum(bytes) - before[2]}
		if got[0] != 0 || got[1] < step.moved || (step.moved == 0) != (got[2] == 0) {
			t.Errorf("%s: tasks waited for %d groups, %d were loaded ahead, and %d bytes were read; %d groups move", step.name, got[0], got[1], got[2], step.moved)
		}
	}
}

func TestStateOnDiskIsExactThroughAKillALostCacheAndARescale(t *testing.T) {
	f, keys := newFleet(newSite(t), false), scale(600, 10_000)
	input := f.writeRounds(keys)
	cache := filepath.Join(f.dir, "cache")
	f.setenv("GALE_CACHE", cache)
	f.setenv("GALE_STATE_MEMORY", fmt.Sprint(keys*30, "B")) // about a quarter of what a worker has
	f.join("a --lease 1m", "b --lease 1m", "c")
	f.submit(checkedCount("type: file, path: in.jsonl, max_pending: 200", keys/2)) // the rate makes the input last
	f.awaitEntries(keys, abc...)
	f.awaitStatus("t", "has state on disk", func(t inspect.Topology) bool {
		return slices.ContainsFunc(t.Components, func(c inspect.Component) bool { return c.StateDiskBytes > c.StateBytes/2 })
	})
	wantMatch(t, `iB \(.*iB on disk\)`, f.run(0, "status", "t"))

	killed := f.workers["c"]
	delete(f.workers, "c")
	const loaded = "state_groups_loaded_total{"
	before := f.sum(loaded)
	killed.kill()
	f.awaitEntries(keys, "a", "b")
	if n := f.sum(loaded) - before; n != 341 && n != 342 {
		t.Errorf("%d groups were loaded, where one task of three was lost", n)
	}
	f.join("c")
	f.awaitEntries(keys, abc...)
	await.Until(t, "the cache has a folder for each worker that lives", func() bool {
		folders, _ := filepath.Glob(filepath.Join(cache, "*.lock"))
		return len(folders) == 3
	})

	check(t, os.Rename(cache, cache+".deleted"))
	await.Until(t, "a worker has repaired its state", func() bool { return f.sum(`state_groups_loaded_total{reason="repair"`) > 0 })
	f.run(0, "scale", "t", "count=5")
	// Two more rounds check every key's value.
	want := input[:(len(f.lines("out.txt"))/keys+2)*keys]
	await.Until(t, "the rounds are through", func() bool {
		arrived := map[string]bool{}
		for _, line := range f.lines("out.txt") {
			arrived[line] = true
		}
		return !slices.ContainsFunc(want, func(line string) bool { return !arrived[line] }) || f.sum("dead_letters_total{") > 0
	})
	f.wantNoDeadLetters()
}

func TestAWorkerThatRestartsAfterACrashTakesItsTasksBackInOneHandover(t *testing.T) {
	f, keys := newFleet(newSite(t), false), 600
	f.writeRounds(keys)
	f.join("a --lease 1m", "b --lease 1m", "c --lease 10s") // long enough for a start on a loaded machine
	f.submit(checkedCount("type: file, path: in.jsonl, max_pending: 200", keys/2))
	f.awaitEntries(keys, abc...)
	killed := f.workers["c"]
	delete(f.workers, "c")
	const loaded = "state_groups_loaded_total{"
	starts, groups := f.starts(), f.sum(loaded)
	killed.kill()
	f.join("c")
	await.Until(t, "the new process has tasks", func() bool { return strings.Contains(f.workers["c"].stderr.String(), "INFO running") })
	f.awaitEntries(keys, abc...)
	await.Until(t, "each worker has logged its start", func() bool { return f.starts() >= starts+len(abc) })
	if starts, groups = f.starts()-starts, f.sum(loaded)-groups; starts != len(abc) || groups != 341 && groups != 342 {
		t.Errorf("three workers started their tasks %d times and loaded %d groups, where one task of three was lost", starts, groups)
	}
}

func TestStateThatFitsInMemoryLeavesTheCacheAlone(t *testing.T) {
	s := newSite(t)
	s.write("in.jsonl", strings.Join(roundOf(200, 0), "\n"))
	s.write("t.yaml", checkedCount("type: file, path: in.jsonl", 1_000_000))
	s.run(0, "run", "t.yaml", "--cache", "cache")
	if _, err := os.Stat(filepath.Join(s.dir, "cache")); err == nil {
		t.Error("the cache was made")
	}
	s.run(0, "run", "t.yaml", "--cache", "cache", "--state-memory", "10KiB")
	if left, err := os.ReadDir(filepath.Join(s.dir, "cache")); err != nil || len(left) > 0 || len(s.lines("out.txt")) != 400 {
		t.Errorf("after a run on disk, the cache has %v: %v", left, err)
	}
	refused := s.start("run", "t.yaml", "--state-memory", "512")
	refused.wait(2)
	refused.logged("with its unit, such as 512MiB")
}
