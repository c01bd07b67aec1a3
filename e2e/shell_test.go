//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/galestream/gale/internal/admin/inspect"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

func newPythonSite(t *testing.T) *site {
	s, python := newSite(t), testservice.InstalledMultilang(t)
	s.setenv("PATH", python.Path())
	s.setenv("PYTHONPATH", python.Lib)
	s.setenv("HERE", s.dir)
	return s
}

// pythonWords counts the words that split.py emits. That notes each child's id, and each line that it is given.
const pythonWords = `name: t
spouts: {lines: {type: file, path: in.txt, format: text, max_pending: 200}}
bolts:
  split:
    type: shell
    command: [python3, split.py]
    files: [split.py]
    env: {PYTHONPATH: "${PYTHONPATH}", HERE: "${HERE}"}
    parallelism: 3
    inputs: [lines]
    streams: {default: [word]}
  count:
    type: script
    parallelism: 3
    inputs: [{from: split, fields: [word]}]
    script: |
      function processRow(_, row, context) {
        context.state.set((context.state.get() ?? 0) + 1)
        return null
      }
`

const splitScript = `import os, time, pystorm
here = os.environ["HERE"]
def note(name, text):
    with open(here + "/" + name, "a") as file: file.write(text + "\n")
class Split(pystorm.Bolt):
    def process(self, t):
        if t.values.body == "poison": os._exit(1)
        if not os.path.exists(here + "/hurry"): time.sleep(0.03)
        for word in t.values.body.split()[1:]: self.emit([word])
        note("seen", t.values.body)
note("children", str(os.getpid()))
Split().run()
`

// ended reports whether a process is gone, or only waits for its parent to notice.
func ended(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // the system may have no such file
	return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
}

func (s *site) pids(file string) (pids []int) {
	for _, line := range s.lines(file) {
		pid, err := strconv.Atoi(line)
		check(s.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func TestAPythonWordCountStaysExact(t *testing.T) {
	const lines = 20_000
	f := newFleet(newPythonSite(t), false)
	f.setenv("GALE_LEASE", "15s") // the killed worker's successor waits that long
	input := numbered("%d to be or not to be", lines)
	f.write("in.txt", strings.Join(slices.Insert(slices.Clone(input), lines-100, "poison"), "\n"))
	f.write("split.py", splitScript)
	f.join("plain")
	f.write("t.yaml", pythonWords)
	f.fails("--allow-shell", "submit", "t.yaml")
	f.awaitStatus("t", "says that no worker allows it", func(t inspect.Topology) bool {
		return slices.ContainsFunc(t.Tasks, func(task inspect.Task) bool { return strings.Contains(task.Unplaced, "--allow-shell") })
	})
	if len(f.lines("children")) > 0 {
		t.Fatal("a worker without --allow-shell has started the program")
	}
	f.join("a --allow-shell", "b --allow-shell", "c --allow-shell")
	f.workers["plain"].terminate()
	flow := func() { f.awaitTasksOn("t", abc...); f.awaitLines("seen", len(f.lines("seen"))+100) }
	flow()

	f.write("split.py", splitScript+"# changed\n")
	wantMatch(t, `~ file split.py`, f.submit(pythonWords))
	check(t, os.Remove(filepath.Join(f.dir, "split.py"))) // the workers have their copy
	flow()
	f.run(0, "scale", "t", "split=4", "count=2")
	flow()
	if seen := f.lines("seen"); distinct(seen) != len(seen) {
		t.Fatalf("an update and a rescale repeated %d lines", len(seen)-distinct(seen))
	}

	children := f.pids("children")
	check(t, syscall.Kill(children[len(children)-1], syscall.SIGKILL))
	flow()
	f.workers["b"].kill()
	f.join("b")
	flow()
	f.write("hurry", "")
	f.awaitStatus("t", "has finished", func(t inspect.Topology) bool { return t.State == "finished" })

	state := f.run(0, "state", "t/count")
	for word, times := range map[string]int{"to": 2, "be": 2, "or": 1, "not": 1} {
		wantMatch(t, fmt.Sprintf(`"key":"%s","value":%d\b`, word, times*lines), state)
	}
	if dead := f.dead("t"); len(dead) != 1 || !strings.Contains(string(dead[0].Tuple), "poison") {
		t.Errorf("the dead letters are %s", dead)
	}
}

func TestNoChildOutlivesItsWorker(t *testing.T) {
	s := newPythonSite(t)
	temporary := t.TempDir()
	s.setenv("TMPDIR", temporary)
	s.write("stubborn.py", `import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.fork()
with open(sys.argv[1], "a") as file: file.write("%d\n" % os.getpid())
time.sleep(600)`)
	const program = `type: shell, protocol: jsonl, command: [python3, stubborn.py, "${HERE}/pids"], files: [stubborn.py]`
	s.write("t.yaml", "name: t\nspouts: {in: {"+program+"}}\nbolts: {out: {inputs: [in], "+program+"}}")
	for round, stop := range []func(*process){(*process).terminate, (*process).kill} {
		p := s.start("run", "t.yaml")
		s.awaitLines("pids", 4*(round+1))
		stop(p)
		for _, pid := range s.pids("pids") {
			await.Until(t, fmt.Sprint("the process ", pid, " has ended"), func() bool { return ended(pid) })
		}
		if left, _ := filepath.Glob(filepath.Join(temporary, "gale-shell-*")); len(left) > 0 {
			t.Errorf("%q are left", left)
		}
	}
}

func TestTheScoringExample(t *testing.T) {
	s := newPythonSite(t)
	check(t, os.CopyFS(s.dir, os.DirFS("../examples/scoring")))
	s.run(0, "test")
	wantMatch(t, `^\{"id":"o-2","risk":0.9\d*\}\n$`, s.run(3, "run", "scoring.yaml"))
	if dead := s.dead("scoring"); len(dead) != 1 || dead[0].Reason != "the order has no total" {
		t.Errorf("the dead letters are %s", dead)
	}
}
