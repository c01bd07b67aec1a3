// Package testrun runs topology files within a test's own process, for components whose behaviour shows only in the engine.
package testrun

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"
	"go.uber.org/zap/zaptest/observer"

	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/deadletter"
	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker"
)

// Site is a folder with a worker. Its topology is named t.
type Site struct {
	Dir string
	// Options can be changed until the first run.
	Options worker.Options

	t        *testing.T
	registry *topology.Registry
	worker   *worker.Worker
	logs     *observer.ObservedLogs
}

// New returns an empty site whose files can name those types.
func New(t *testing.T, registry *topology.Registry) *Site {
	s := &Site{Dir: t.TempDir(), t: t, registry: registry}
	var core zapcore.Core
	core, s.logs = observer.New(zap.InfoLevel)
	s.Options = worker.Options{Data: t.TempDir(), Log: zap.New(zapcore.NewTee(core, zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel)).Core()))}
	return s
}

func (s *Site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Path returns the absolute path of a file in the folder.
func (s *Site) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes a file, and the folders that it is in.
func (s *Site) Write(name, text string) {
	s.t.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.Path(name)), 0o700))
	s.check(os.WriteFile(s.Path(name), []byte(text), 0o600))
}

// Lines returns the whole lines that a file has so far.
func (s *Site) Lines(name string) []string {
	data, _ := os.ReadFile(s.Path(name)) // it may not exist yet
	lines := strings.Split(string(data), "\n")
	return lines[:len(lines)-1]
}

// AwaitLines waits until a file has at least n lines.
func (s *Site) AwaitLines(name string, n int) {
	s.t.Helper()
	await.Until(s.t, fmt.Sprintf("%s has %d lines", name, n), func() bool { return len(s.Lines(name)) >= n })
}

// WantLines fails the test unless a file has just these lines.
func (s *Site) WantLines(name string, want ...string) {
	s.t.Helper()
	s.compare(name, s.Lines(name), want)
}

// WantLinesInAnyOrder is [Site.WantLines] that ignores their order.
func (s *Site) WantLinesInAnyOrder(name string, want ...string) {
	s.t.Helper()
	s.compare(name, slices.Sorted(slices.Values(s.Lines(name))), slices.Sorted(slices.Values(want)))
}

func (s *Site) compare(name string, got, want []string) {
	s.t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			s.t.Errorf("%s has %d lines, and should have %d. From line %d:\n got %.200q\nwant %.200q",
				name, len(got), len(want), i+1, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
			return
		}
	}
}

// Compile writes a topology, which is given without its name, and loads it as the commands do.
func (s *Site) Compile(text string) (*topology.Plan, error) {
	s.t.Helper()
	s.Write("t.yaml", "name: t\n"+text)
	spec, err := topology.Load(s.Path("t.yaml"))
	if err != nil {
		return nil, err
	}
	plan, err := topology.Compile(spec, s.registry)
	if err != nil {
		return nil, err
	}
	return plan, plan.Pack()
}

// WantInvalid fails the test unless a topology is refused with a message that matches.
func (s *Site) WantInvalid(text, pattern string) {
	s.t.Helper()
	if _, err := s.Compile(text); err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		s.t.Errorf("got the error %v, want one that matches %s", err, pattern)
	}
}

// Worker returns the site's worker, which it opens at the first call.
func (s *Site) Worker() *worker.Worker {
	s.t.Helper()
	if s.worker == nil {
		var err error
		s.worker, err = worker.Open(s.t.Context(), s.Options)
		s.check(err)
		s.t.Cleanup(func() { s.check(s.worker.Close()) })
	}
	return s.worker
}

// Try runs a topology until it finishes or fails.
func (s *Site) Try(text string) (worker.Result, error) {
	s.t.Helper()
	plan, err := s.Compile(text)
	s.check(err)
	ctx, cancel := context.WithTimeout(s.t.Context(), await.Patience)
	defer cancel()
	return s.Worker().Run(ctx, plan)
}

// Run runs a topology to its end.
func (s *Site) Run(text string) worker.Result {
	s.t.Helper()
	result, err := s.Try(text)
	if err != nil || !result.Finished {
		s.t.Fatalf("the run did not finish: %v; %+v", err, result.Status)
	}
	return result
}

// Start runs a topology until stop is called, which drains it.
func (s *Site) Start(text string) (stop func()) {
	s.t.Helper()
	plan, err := s.Compile(text)
	s.check(err)
	ctx, cancel := context.WithCancel(context.Background())
	w := s.Worker()
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := w.Run(ctx, plan); err != nil {
			s.t.Errorf("the run failed: %v", err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// AwaitStatus waits until a component of the running topology meets a condition.
func (s *Site) AwaitStatus(ref, what string, condition func(worker.ComponentStatus) bool) {
	s.t.Helper()
	await.Until(s.t, ref+" "+what, func() bool {
		all := s.Worker().Status()
		return len(all) > 0 && condition(all[0].Component(ref))
	})
}

// Logged returns how many entries of the log match, each as its message and then its fields.
func (s *Site) Logged(pattern string) (n int) {
	re := regexp.MustCompile(pattern)
	for _, entry := range s.logs.All() {
		if re.MatchString(fmt.Sprint(entry.Level, " ", entry.Message, " ", entry.ContextMap())) {
			n++
		}
	}
	return n
}

// AwaitLog waits until an entry of the log matches.
func (s *Site) AwaitLog(pattern string) {
	s.t.Helper()
	await.Until(s.t, "the log has "+pattern, func() bool { return s.Logged(pattern) > 0 })
}

// Dead returns the dead letters, oldest first.
func (s *Site) Dead() (letters []deadletter.Letter) {
	s.t.Helper()
	box := deadletter.Open(storetest.At(s.t, s.Options.Data), "t")
	s.check(box.Each(s.t.Context(), func(l deadletter.Letter) error { letters = append(letters, l); return nil }))
	return letters
}

// WantDead fails the test unless there is one dead letter for each pattern, which matches its tuple and then its reason.
func (s *Site) WantDead(patterns ...string) {
	s.t.Helper()
	var texts []string
	for _, letter := range s.Dead() {
		texts = append(texts, letter.Fields.JSON()+" "+letter.Reason)
	}
	if len(texts) != len(patterns) {
		s.t.Fatalf("there are %d dead letters, and should be %d: %.500q", len(texts), len(patterns), texts[:min(len(texts), 5)])
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(texts, regexp.MustCompile("(?s)"+pattern).MatchString) {
			s.t.Errorf("no dead letter matches %s: %.900q", pattern, texts)
		}
	}
}

// Numbered returns the texts that a format makes of the numbers from 0 up to n.
func Numbered(format string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf(format, i))
	}
	return texts
}
