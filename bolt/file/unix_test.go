//go:build unix

package file

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

func TestProcessesShareAFile(t *testing.T) {
	if writer, err := strconv.Atoi(os.Getenv("GALE_TEST_WRITER")); err == nil {
		writeRecords(t, open(t, os.Getenv("GALE_TEST_FILE"), `{}`), writer)
		return
	}
	path := tempPath(t)
	scribble(t, path, "hal")
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProcessesShareAFile$")
			cmd.Env = append(os.Environ(), "GALE_TEST_WRITER="+strconv.Itoa(writer), "GALE_TEST_FILE="+path)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	wg.Wait()
	wantRecords(t, strings.TrimPrefix(read(t, path), "hal\n"))
}

func TestRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "logs", "out")
	b := open(t, path, `{}`)
	send(t, b, "d", one)

	must(t, os.Rename(path, path+".1"))
	scribble(t, path, "new")
	send(t, b, "d", two)
	wantFile(t, path+".1", lines(one))
	wantFile(t, path, lines("new", two))

	must(t, os.Truncate(path, 0))
	send(t, b, "d", three)
	wantFile(t, path, lines(three))

	must(t, os.RemoveAll(filepath.Dir(path)))
	send(t, b, "d", one)
	wantFile(t, path, lines(one))
}

func TestDeletionDuringAWrite(t *testing.T) {
	path := tempPath(t)
	b := open(t, path, `{}`)
	meddle(b).beforeWrite = func() { must(t, os.Remove(path)) }
	send(t, b, "u", one)
	send(t, b, "d", one)
	wantFile(t, path, lines(one))
}

func makePipe(t *testing.T) string {
	path := tempPath(t)
	must(t, syscall.Mkfifo(path, 0o600))
	return path
}

// readPipe opens for writing too, so that the open does not wait for a writer.
func readPipe(t *testing.T, path string) *os.File {
	r, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func TestAPipeWaitsForItsReader(t *testing.T) {
	path := makePipe(t)
	b := open(t, path, `{}`)
	for range 2 {
		send(t, b, "u", one)
		r := readPipe(t, path)
		send(t, b, "d", two)
		got := make([]byte, 100)
		if n, err := r.Read(got); err != nil || string(got[:n]) != lines(two) {
			t.Errorf("read %q, %v", got[:n], err)
		}
		must(t, r.Close())
	}
}

func TestTasksShareAPipe(t *testing.T) {
	path := makePipe(t)
	keepOpen := readPipe(t, path)
	r, err := os.Open(path)
	must(t, err)
	defer r.Close()
	var wg sync.WaitGroup
	var text []byte
	wg.Go(func() { text, err = io.ReadAll(r) })
	t.Run("writing", func(t *testing.T) { writeTogether(t, func() topology.Bolt { return open(t, path, `{}`) }) })
	must(t, keepOpen.Close())
	wg.Wait()
	must(t, err)
	wantRecords(t, string(text))
}

func TestAStalledPipeDoesNotHoldUpAStop(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("Go cannot interrupt a write to a named pipe on macOS")
	}
	path := makePipe(t)
	r := readPipe(t, path)
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		defer cancel()
		if _, err := io.ReadFull(r, make([]byte, 100)); err != nil {
			t.Error(err)
		}
	})
	o := topologytest.Execute(ctx, open(t, path, `{}`), one, `{"a":"`+strings.Repeat("x", 2<<20)+`"}`)
	if o[0].Err != nil || !errors.Is(o[1].Err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v and %v", o[0].Err, o[1].Err)
	}
}
