//go:build linux

package bench

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

const patience = 5 * time.Minute

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a folder with the topologies and the data of one workload.
type site struct {
	t   testing.TB
	dir string
	env []string
}

func newSite(t testing.TB) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.setenv("BENCH_DIR", s.dir)
	return s
}

func (s *site) setenv(name, value string) { s.env = append(s.env, name+"="+value) }

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) remove(names ...string) {
	for _, name := range names {
		check(s.t, os.RemoveAll(s.path(name)))
	}
}

// build returns the program of a package, built as a release is.
func (s *site) build(pkg string) string {
	program := filepath.Join(programs, filepath.Base(pkg))
	if _, err := os.Stat(program); err != nil {
		command := exec.Command("go", "build", "-trimpath", "-o", program, pkg)
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			s.t.Fatalf("building %s: %v\n%s", pkg, err, output)
		}
	}
	return program
}

var otherGale = flag.String("gale", "", "measure this binary, by its full path, instead of building one")

func (s *site) gale() string {
	if *otherGale != "" {
		return *otherGale
	}
	return s.build("../cmd/gale")
}

// javaClasses compiles the sources in a folder against the jars that a variable names, and
// returns the class path. It returns "" in a test, and if the jars are missing.
func (s *site) javaClasses(folder, variable string) string {
	jars := os.Getenv(variable)
	if _, err := os.Stat(jars); err != nil || !measuring(s.t) {
		return ""
	}
	classes := filepath.Join(jars, "*") + ":" + s.dir + ":" + folder
	sources, _ := filepath.Glob(folder + "/*.java") // the pattern is sound
	s.start("javac", append([]string{"-proc:none", "-cp", classes, "-d", s.dir}, sources...)...).wait(1)
	return classes
}

// usage is what processes took.
type usage struct {
	cpu     time.Duration
	peakMiB float64
}

// process is a running program, whose output is kept.
type process struct {
	t       testing.TB
	command *exec.Cmd
	began   time.Time
	exited  chan struct{}

	mu      sync.Mutex
	output  bytes.Buffer
	peakMiB float64
	ended   time.Time
}

func (s *site) start(program string, args ...string) *process {
	return s.launch(exec.Command(program, args...))
}

func (s *site) launch(command *exec.Cmd) *process {
	syscall.Sync() // or this run would pay for writing out the last one's files
	p := &process{t: s.t, command: command, exited: make(chan struct{}), began: time.Now()}
	command.Env, command.Stdout, command.Stderr = append(append(os.Environ(), s.env...), command.Env...), p, p
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(s.t, command.Start())
	s.t.Cleanup(p.kill)
	go func() {
		_ = command.Wait() // wait looks at its state
		p.ended = time.Now()
		close(p.exited)
	}()
	go func() {
		for p.sample() {
			time.Sleep(20 * time.Millisecond)
		}
	}()
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// sample reads the peak of its memory. The one that wait4 gives starts at the parent's.
func (p *process) sample() (running bool) {
	proc, err := procfs.NewProc(p.command.Process.Pid)
	if err != nil {
		return false
	}
	status, err := proc.NewStatus()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.peakMiB = max(p.peakMiB, float64(status.VmHWM)/(1<<20))
	return err == nil
}

// used returns what it has taken so far.
func (p *process) used() (u usage) {
	p.sample()
	var stat procfs.ProcStat
	proc, err := procfs.NewProc(p.command.Process.Pid)
	if err == nil {
		stat, err = proc.Stat()
	}
	if u.cpu = time.Duration(stat.CPUTime() * float64(time.Second)); err != nil { // it has exited, perhaps just now
		select {
		case <-p.exited:
		case <-time.After(patience):
			p.t.Fatal(err)
		}
		u.cpu = p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	u.peakMiB = p.peakMiB
	return u
}

// await polls until a condition holds, and fails if the process ends first.
func (p *process) await(what string, met func() bool) {
	p.t.Helper()
	for ended, began := false, time.Now(); !met(); {
		if ended || time.Since(began) > patience {
			p.t.Fatalf("%s never reached %s:\n%s", p.command, what, p)
		}
		select {
		case <-p.exited:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// printed waits for output, and returns the groups of the pattern.
func (p *process) printed(pattern string) (groups []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	p.await("printing "+pattern, func() bool {
		groups = re.FindStringSubmatch(p.String())
		return groups != nil
	})
	return groups[1:]
}

// wait expects a good end, and measures the whole of its life.
func (p *process) wait(messages int) measure {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.kill()
	}
	if !p.command.ProcessState.Success() {
		p.t.Fatalf("%s: %v\n%s", p.command, p.command.ProcessState, p)
	}
	return measureOf(messages, p.ended.Sub(p.began), p.used())
}

// until measures from its start until the work is done, and then stops it in good order.
func (p *process) until(messages int, done func() bool) measure {
	p.t.Helper()
	p.await("the end of its work", done)
	took := time.Since(p.began)
	p.stop()
	return measureOf(messages, took, p.used())
}

func (p *process) stop() {
	p.t.Helper()
	_ = p.command.Process.Signal(syscall.SIGTERM) // it may have exited
	p.wait(1)
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // likewise
	<-p.exited
}
