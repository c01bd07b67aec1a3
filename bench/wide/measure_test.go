//go:build linux

package wide

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/galestream/gale/internal/testkit/testservice"
)

var (
	otherGale = flag.String("gale", "", "measure this binary, by its full path, instead of building one")
	work      = flag.Duration("work", 300*time.Millisecond, "the CPU time that the tuples of a timed run must take")
	keep      = flag.String("keep", "", "leave the folder of each run in this one, to run it again in a profiler")
)

const (
	fewTuples, checkedTuples = 100, 1600
	// A run may end with less work than was asked for, at either of these.
	mostBytes   = 200 << 20
	longestWait = 3 * time.Second
)

// cost is what a process took, or what it took for each tuple.
type cost struct {
	cpu, elapsed time.Duration
	peakMiB      float64
}

// lab has the programs and the input files.
type lab struct {
	dir, gale, usage string
	inputs           sync.Map // of functions that write a file once, by its path
}

func newLab(t testing.TB) *lab {
	l := &lab{dir: t.TempDir(), gale: *otherGale}
	build := func(pkg string) string {
		program := filepath.Join(l.dir, filepath.Base(pkg))
		command := exec.Command("go", "build", "-trimpath", "-o", program, pkg)
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", pkg, err, output)
		}
		return program
	}
	if l.usage = build("./usage"); l.gale == "" {
		l.gale = build("../../cmd/gale")
	}
	return l
}

func (l *lab) input(s shape, n int) string {
	path := filepath.Join(l.dir, fmt.Sprint(s, n))
	write, _ := l.inputs.LoadOrStore(path, sync.OnceFunc(func() {
		file := must(os.Create(path))
		w := bufio.NewWriter(file)
		for line := range s.lines(n) {
			must(w.Write(append(line, '\n')))
		}
		check(errors.Join(w.Flush(), file.Close()))
	}))
	write.(func())()
	return path
}

// execute runs a program to its end in the run's folder, with all that it prints in the file log.
func (l *lab) execute(t testing.TB, r *run, args ...string) cost {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	log := must(os.Create(r.path("log")))
	defer log.Close()
	var figures bytes.Buffer
	command := exec.CommandContext(ctx, l.usage, args...)
	command.Dir, command.Stdout, command.Stderr = r.Dir, &figures, log
	command.Env = append(os.Environ(), floorVariable+"="+string(must(json.Marshal(r))), "GALE_CACHE="+r.path("cache"))
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var beside errgroup.Group
	if r.meanwhile != nil {
		beside.Go(r.meanwhile)
	}
	began := time.Now()
	if err := errors.Join(command.Run(), beside.Wait()); err != nil {
		t.Fatalf("%s: %v\n%.3000s", args, err, must(os.ReadFile(r.path("log"))))
	}
	c := cost{elapsed: time.Since(began)}
	must(fmt.Fscan(&figures, &c.cpu, &c.peakMiB))
	c.peakMiB /= 1024
	return c
}

// once runs Gale or the floor on n tuples. It returns the output of a run that is to be checked.
func (l *lab) once(t testing.TB, c trial, s shape, n int, floor bool) (_ cost, output []string) {
	r := &run{Trial: c.name, Dir: must(os.MkdirTemp(*keep, "wide")), Shape: s, N: n, Name: fmt.Sprintf("n%x", testservice.Name())}
	if *keep == "" {
		defer os.RemoveAll(r.Dir)
	}
	check(os.Symlink(l.input(s, n), r.path("input")))
	var fetch func() []string
	if c.prepare != nil {
		fetch = c.prepare(t, r)
	}
	r.replace("wide.yaml", []byte(c.topology(r)))
	args := []string{l.gale, "run", "wide.yaml", "--data", "data"}
	if floor {
		args = []string{must(os.Executable())}
	} else if c.command != nil {
		args = append(args[:1], c.command...)
	}
	took := l.execute(t, r, args...)
	if n > checkedTuples {
		return took, nil
	} else if fetch != nil {
		return took, fetch()
	}
	for line := range linesOf(r.path("output")) {
		output = append(output, string(line))
	}
	return took, output
}

// compare runs both on n tuples, fails unless their outputs agree, and returns what each took.
func (l *lab) compare(t testing.TB, c trial, s shape, n int) (gale, floor cost) {
	gale, got := l.once(t, c, s, n, false)
	floor, want := l.once(t, c, s, n, true)
	if len(want) == 0 {
		t.Fatal("the floor has no output")
	}
	if err := sameLines(got, want); err != nil {
		t.Fatal(err)
	}
	return gale, floor
}

// perTuple compares the outputs, and returns what a tuple costs each side.
func (l *lab) perTuple(t testing.TB, c trial, s shape) (gale, floor cost) {
	galeFew, floorFew := l.compare(t, c, s, fewTuples)
	gale, floor = l.compare(t, c, s, checkedTuples)
	return l.scaleUp(t, c, s, false, galeFew, gale), l.scaleUp(t, c, s, true, floorFew, floor)
}

// scaleUp runs one side on more and more tuples, until they have taken enough time. It takes off what
// the run on a few took, and so the start of the process.
func (l *lab) scaleUp(t testing.TB, c trial, s shape, floor bool, few, took cost) cost {
	most := mostBytes * fewTuples / int(must(os.Stat(l.input(s, fewTuples))).Size())
	for n := checkedTuples; ; took, _ = l.once(t, c, s, n, floor) {
		cpu, elapsed := max(took.cpu-few.cpu, time.Millisecond), max(took.elapsed-few.elapsed, 0)
		if cpu >= *work || elapsed >= longestWait && cpu >= *work/3 || 2*n > most {
			more := time.Duration(n - fewTuples)
			return cost{cpu / more, elapsed / more, took.peakMiB}
		}
		// Sizes double, so that runs share their input files.
		for doublings := 0; cpu < *work*5/4 && doublings < 5 && 2*n <= most; doublings++ {
			n, cpu = 2*n, 2*cpu
		}
	}
}
