package file

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galestream/gale/topology/topologytest"
)

// disk is a real file whose next write or sync can go wrong.
type disk struct {
	handle
	calls       string
	room        int // if it is not negative, writes fail after this many bytes
	beforeWrite func()
	sync        func() error
}

func meddle(b *bolt) *disk {
	r := b.out.(*regular)
	d := &disk{handle: r.file, room: -1, beforeWrite: func() {}, sync: r.file.Sync}
	r.file = d
	return d
}

func (d *disk) Write(p []byte) (int, error) {
	d.calls += "w"
	if d.beforeWrite(); d.room < 0 {
		return d.handle.Write(p)
	}
	n, err := d.handle.Write(p[:d.room])
	return n, errors.Join(err, syscall.ENOSPC)
}

func (d *disk) Sync() error {
	d.calls += "s"
	return d.sync()
}

const one, two, three = `{"n":1}`, `{"n":2}`, `{"n":3}`

func lines(records ...string) string { return strings.Join(records, "\n") + "\n" }

func TestABatchIsOneWriteAndOneSync(t *testing.T) {
	b := open(t, tempPath(t), `{}`)
	d := meddle(b)
	size := Config{}.BoltInfo().MaxBatch
	send(t, b, strings.Repeat("d", size), slices.Repeat([]string{`{"a":"` + strings.Repeat("x", 300) + `"}`}, size)...)
	if d.calls != "ws" {
		t.Errorf("the calls are %s", d.calls)
	}
}

func TestAFullDiskLosesAndRepeatsNothing(t *testing.T) {
	records := []string{one, two, three}
	for room := range len(lines(records...)) {
		path := tempPath(t)
		scribble(t, path, "old\n")
		b := open(t, path, `{}`)
		d := meddle(b)
		d.room = room
		fit := room / len(lines(one))
		send(t, b, strings.Repeat("d", fit)+strings.Repeat("u", 3-fit), records...)
		if fit > 0 && d.calls != "ws" {
			t.Errorf("lines were acknowledged after the calls %s", d.calls)
		}
		send(t, b, strings.Repeat("d", 3-fit), records[fit:]...)
		wantFile(t, path, lines("old", one, two, three))
	}
}

func TestAFailedSyncIsTakenBack(t *testing.T) {
	path := tempPath(t)
	b := open(t, path, `{}`)
	send(t, b, "d", one)
	meddle(b).sync = func() error { return syscall.EIO }
	send(t, b, "uu", two, three)
	send(t, b, "dd", two, three)
	wantFile(t, path, lines(one, two, three))
}

func TestOthersLinesAreNeverTakenBack(t *testing.T) {
	path := tempPath(t)
	b, other := open(t, path, `{}`), open(t, path, `{}`)
	meddle(b).sync = func() error {
		send(t, other, "d", two)
		return syscall.EIO
	}
	send(t, b, "u", one)
	wantFile(t, path, lines(one, two))
}

func TestAWriterWithoutTheLockGetsInBetween(t *testing.T) {
	path := tempPath(t)
	b := open(t, path, `{}`)
	d := meddle(b)
	d.beforeWrite = func() { scribble(t, path, "whole\n") }
	send(t, b, "d", one)
	d.beforeWrite = func() { scribble(t, path, "hal") }
	send(t, b, "uu", two, three)
	send(t, b, "dd", two, three)
	wantFile(t, path, lines("whole", one, "hal", two, three))
}

func TestALineInProgressIsLeftAlone(t *testing.T) {
	path := tempPath(t)
	b := open(t, path, `{}`)
	other, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer other.Close()
	if !tryLock(other) {
		t.Fatal("the file is locked")
	}
	scribble(t, path, "in ")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := topologytest.Execute(ctx, b, one)[0].Err; !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	scribble(t, path, "progress\n")
	unlock(other)
	send(t, b, "d", one)
	wantFile(t, path, lines("in progress", one))
}

// cramped takes only so many bytes.
type cramped struct {
	bytes.Buffer
	room int
}

func (c *cramped) Write(p []byte) (int, error) {
	n, _ := c.Buffer.Write(p[:min(len(p), c.room-c.Len())])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestStdoutEndsItsOwnHalfLine(t *testing.T) {
	out := &cramped{room: 10}
	b := openStdout(t, out)
	send(t, b, "du", one, two)
	out.room = 100
	send(t, b, "d", two)
	if want := lines(one, `{"`, two); out.String() != want {
		t.Errorf("got %q, want %q", out, want)
	}
}
