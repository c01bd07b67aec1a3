package file_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/galestream/gale/topology"
)

func nextBodies(t *testing.T, spout topology.Spout, most int) []string {
	t.Helper()
	buf := make([]topology.Message, most)
	n, err := spout.Next(t.Context(), buf)
	check(t, err)
	return bodies(buf[:n])
}

func TestLineIsHandedOverOnceComplete(t *testing.T) {
	for _, c := range []struct{ settings, written, want string }{
		{asJSON, "1\n", `1`},
		{asJSON, "{\"a\":\n", `line 1: "{\"a\":"`},
		{asText, "a\r", `"a"`},
		{asText, "\uFEFFa\nb", `"a"`},
		{asCSV, "a;b\n1;2\n", `{"a":"1","b":"2"}`},
	} {
		// Nothing follows, not even the end: a further read fails the test.
		stdin := io.MultiReader(strings.NewReader(c.written), iotest.ErrReader(errors.New("read too far")))
		equal(t, nextBodies(t, newStdin(t, c.settings, stdin).open(), 10), []string{c.want})
	}
}

func TestDrainHandsOverWhatWasRead(t *testing.T) {
	for _, c := range []struct {
		settings, written string
		want              []string
	}{
		{asJSON, "1\n2\n3\n4", []string{"2", "3"}},
		{asCSV, "a\n1\n2\n\"3\n4\n", []string{`{"a":"2"}`, `line 4: "\"3\n4"`}},
	} {
		unread := strings.NewReader("5\n")
		spout := newStdin(t, c.settings, io.MultiReader(strings.NewReader(c.written), unread)).open()
		nextBodies(t, spout, 1)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		messages, err := readAll(ctx, spout)
		mentions(t, err, context.Canceled.Error())
		equal(t, bodies(messages), c.want)
		equal(t, unread.Len(), 2)
	}
}

func TestDrainDuringARead(t *testing.T) {
	for written, want := range map[string][]string{"": nil, "1\n": {"1"}} {
		synctest.Test(t, func(t *testing.T) {
			stdin, w := io.Pipe()
			defer w.Close()
			s := newStdin(t, asJSON, stdin)
			spout, err := s.config.Open(t.Context(), s.task)
			check(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				synctest.Wait()
				cancel()
				if written != "" {
					synctest.Wait()
					_, _ = io.WriteString(w, written)
				}
			}()
			messages, err := readAll(ctx, spout)
			mentions(t, err, context.Canceled.Error())
			equal(t, bodies(messages), want)
			check(t, spout.Close())
		})
	}
}

func TestStdinHasFreshIDsAndNoCheckpoint(t *testing.T) {
	s := newStdin(t, asJSON, strings.NewReader("1\n"))
	s.task.Checkpoint = nil
	first := s.run(1)
	s.task.Stdin = strings.NewReader("1\n")
	if second := s.run(1); second[0].ID == first[0].ID {
		t.Error("two runs gave one id")
	}
}

func TestReadErrorComesAfterItsLines(t *testing.T) {
	stdin := iotest.DataErrReader(io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(errors.New("broken"))))
	messages, err := readAll(t.Context(), newStdin(t, asJSON, stdin).open())
	mentions(t, err, "reading stdin: broken")
	equal(t, bodies(messages), []string{"1"})
}
