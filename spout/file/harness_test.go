package file_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/galestream/gale/spout/file"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
	"github.com/galestream/gale/topology/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// subject is an input, and the task whose runs read it.
type subject struct {
	t      *testing.T
	config file.Config
	task   *topology.Task
	logs   *observer.ObservedLogs
}

func newSubject(t *testing.T, settings, content string) *subject {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	s := &subject{t: t, task: topologytest.NewTask(t, nil)}
	s.config = topologytest.Config[file.Config](t, value.MustParse(settings).With("path", value.String(path)).JSON())
	core, logs := observer.New(zap.InfoLevel)
	s.task.Log, s.logs = zap.New(core), logs
	s.write(content)
	return s
}

func newStdin(t *testing.T, settings string, stdin io.Reader) *subject {
	s := newSubject(t, settings, "")
	s.config.Path, s.task.Stdin = file.Stdin, stdin
	return s
}

func (s *subject) write(content string) {
	check(s.t, os.WriteFile(s.config.Path, []byte(content), 0o600))
}

func (s *subject) append(content string) {
	f, err := os.OpenFile(s.config.Path, os.O_APPEND|os.O_WRONLY, 0)
	check(s.t, err)
	_, err = f.WriteString(content)
	check(s.t, errors.Join(err, f.Close()))
}

// open starts a run. It is closed only when the test ends, so that a later run
// finds what a crash would have left.
func (s *subject) open() topology.Spout {
	s.t.Helper()
	spout, err := s.config.Open(s.t.Context(), s.task)
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, spout.Close()) })
	return spout
}

// run reads to the end, and acknowledges that many messages.
func (s *subject) run(acked int) []topology.Message {
	s.t.Helper()
	spout := s.open()
	messages, err := readAll(s.t.Context(), spout)
	check(s.t, err)
	check(s.t, spout.Ack(s.t.Context(), refs(messages[:acked])))
	return messages
}

// readAll returns no error for the end of the input.
func readAll(ctx context.Context, spout topology.Spout) (all []topology.Message, err error) {
	buf := make([]topology.Message, 3)
	for err == nil {
		var n int
		n, err = spout.Next(ctx, buf)
		all = append(all, buf[:n]...)
	}
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return all, err
}

func refs(messages []topology.Message) (refs []uint64) {
	for _, m := range messages {
		refs = append(refs, m.Ref)
	}
	return refs
}

func ids(messages []topology.Message) (ids []topology.ID) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}

// bodies gives each body as JSON, after "line N: " if it is a dead letter's.
func bodies(messages []topology.Message) (texts []string) {
	for _, m := range messages {
		text := value.MustParse(m.Fields.JSON()).Get("body").JSON()
		if m.Err != nil {
			text = strings.Split(m.Err.Error(), ": ")[1] + ": " + text
		}
		texts = append(texts, text)
	}
	return texts
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
