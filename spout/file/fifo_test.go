//go:build linux

package file_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
)

func newNamedPipe(t *testing.T) *subject {
	s := newSubject(t, asJSON, "")
	s.config.Path, s.task.Checkpoint = s.config.Path+".pipe", nil
	check(t, syscall.Mkfifo(s.config.Path, 0o600))
	return s
}

func waitsInVain(t *testing.T, spout topology.Spout) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := readAll(ctx, spout)
	mentions(t, err, context.DeadlineExceeded.Error())
}

// TestMain's check for leaks shows that Close ends the wait.
func TestNamedPipeWithoutAWriter(t *testing.T) {
	waitsInVain(t, newNamedPipe(t).open())
}

func TestNamedPipe(t *testing.T) {
	s := newNamedPipe(t)
	spout := s.open()
	w, err := os.OpenFile(s.config.Path, os.O_RDWR, 0)
	check(t, err)
	_, err = w.WriteString("1\n")
	check(t, err)
	equal(t, nextBodies(t, spout, 10), []string{"1"})
	waitsInVain(t, spout)

	_, err = w.WriteString("2")
	check(t, err)
	check(t, w.Close())
	messages, err := readAll(t.Context(), spout)
	check(t, err)
	equal(t, bodies(messages), []string{"2"})
}
