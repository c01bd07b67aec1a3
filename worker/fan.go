package worker

import (
	"slices"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/beacon"
)

// A batch between tasks leaves at either size, or when its sender has no more.
const (
	batchTuples = 256
	batchBytes  = 1 << 20
)

// target is a task as a sender sees it, in this worker or in another.
type target interface {
	// put hands over tuples in order, without keeping the slice. It waits while
	// the task's queue is full, but not once the instance has halted.
	put([]backlog.Entry)
	// room is how many more tuples a shuffle should give the task now.
	room() int
	local() bool
}

// inlet is the tasks that tuples for a bolt are sent to, wherever they run: its own,
// those of its join, or the queue of one input.
type inlet struct {
	c       *component
	targets []target
	// shuffled says that senders choose among the targets by their room.
	shuffled bool
	vacancy  beacon.Beacon // one of them may have room again
}

// add appends a task, which is nil unless its home is this member.
func (to *inlet) add(home int, local target) {
	if peers := to.c.in.peers; peers != nil {
		if remote := peers.addTask(to, home, local); local == nil {
			local = remote
		}
	}
	to.targets = append(to.targets, local)
}

// fan is a sender's outboxes for one inlet. All of the bolt's
// subscriptions share it, which keeps order between two tasks.
type fan struct {
	to    *inlet
	boxes []outbox
}

type outbox struct {
	entries []backlog.Entry
	bytes   int
}

func newFan(to *inlet) *fan { return &fan{to, make([]outbox, len(to.targets))} }

func (f *fan) Count() int          { return len(f.boxes) }
func (f *fan) Local(task int) bool { return f.to.targets[task].local() }
func (f *fan) Full(task int) bool  { return len(f.boxes[task].entries) >= f.to.targets[task].room() }

// add returns the entry's place, which lasts until the next add or flush.
func (f *fan) add(task int, e *backlog.Entry) *backlog.Entry {
	place := f.reserve(task, e.Fields.Size())
	*place = *e
	return place
}

// reserve is add for a caller that fills in the zero entry itself, with fields of that size.
func (f *fan) reserve(task, size int) *backlog.Entry {
	box := &f.boxes[task]
	if len(box.entries) >= batchTuples || box.bytes >= batchBytes {
		f.send(task)
	}
	n := len(box.entries)
	box.entries = slices.Grow(box.entries, 1)[:n+1]
	box.bytes += size
	return &box.entries[n]
}

func (f *fan) send(task int) {
	box := &f.boxes[task]
	f.to.targets[task].put(box.entries)
	clear(box.entries)
	box.entries, box.bytes = box.entries[:0], 0
}

func (f *fan) flush() {
	for task := range f.boxes {
		if len(f.boxes[task].entries) > 0 {
			f.send(task)
		}
	}
}
