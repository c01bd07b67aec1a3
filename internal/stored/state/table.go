// Package state owns what a task keeps by key group: its cells, the ids that it has
// consumed and the outputs that are not done. A [Table] holds them, in memory or past that
// in the worker's cache on disk, and a [Log] makes them durable.
//
// All tasks of a bolt share one stream, and each writes under a topic that names its
// range of groups. A record has the changes since the last one, and during a snapshot
// also the images of a few whole groups. An image replaces all that came before it
// for its group, so a task's state is the replay of every topic that overlaps its
// range, whatever parallelism wrote it.
package state

import (
	"sync/atomic"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// liveStart is where live clocks begin: so far from zero that no due reaches it.
const liveStart int64 = 1 << 42

// Options describe a task's table.
type Options struct {
	// It has the groups that [grouping.Owner] gives to Task, of Tasks.
	Task, Tasks int
	// Clock is the one that its values are due on.
	Clock Clock

	// Cache limits its memory, Warm has groups that it need not read again, and Loads counts
	// what it does read. Each may be nil.
	Cache *cache.Cache
	Warm  *Warm
	Loads *Loads
}

// Table is one task's key groups. It has no clock, lock or goroutine.
// A group or key that is passed to it must be its own.
type Table struct {
	// Repair, if set, is called when the disk has failed, by the method that found that out. It is to
	// call [Log.Repair] until that works, and its error becomes the table's [Table.Err].
	Repair func() error
	// OnDisk is set once the table has used the disk, so that any call may have to wait for a repair.
	OnDisk atomic.Bool

	opts   Options
	span   span
	groups []group
	// replaying says that the entries have no timers yet.
	replaying bool

	account     cache.Account
	grown, step int64 // how much memory it has taken since the last trim, and may take before the next
	hand        int   // the group that was last evicted from
	taken       []takenEntry
	unwritten   *Record
	err         error

	now               int64
	watermark, latest int64
	sealed            bool
	stats             Stats

	timers   [clocks]timers
	tracks   map[uint64]*track
	inFlight inFlight
	outputs  outputs

	// For the next record.
	changed  []change
	consumed []consumed
	floors   map[uint64]uint64
	passed   int64
	// spare is the room of the last record that was written.
	spare []byte
}

type group struct {
	backend
	// skew is how far the group's live clock is ahead of the table's. Each group has
	// its own, since its former owners need not have been up for equally long.
	skew int64
	// timed says that its entries may have serials, which mean nothing to another table.
	timed bool
	// bytes is the size of its image: its entries, its ids in flight and its outputs.
	bytes int64
}

// Stats are the sizes of a table.
type Stats struct {
	// Timers are among the Cells, and Outputs are those that are not done.
	Cells, Timers, IDs, Outputs int
	// Bytes is about what all of it takes in the store, and OutputBytes the outputs'
	// share. PendingBytes is about the size of the next record.
	Bytes, OutputBytes, PendingBytes int64
}

// NewTable returns an empty table.
func NewTable(o Options) *Table {
	s := spanOf(o.Task, max(o.Tasks, 1))
	account := cache.Account{Cache: o.Cache}
	return &Table{
		opts: o, span: s, groups: make([]group, s.end-s.first), account: account, step: account.Step(),
		now: liveStart, watermark: topology.Beginning, latest: topology.Beginning,
		tracks: map[uint64]*track{}, floors: map[uint64]uint64{},
	}
}

// Owns reports whether a key group is the table's.
func (t *Table) Owns(group int) bool { return t.span.has(group) }

// FirstGroup returns the lowest of its groups. The others follow it.
func (t *Table) FirstGroup() int { return t.span.first }

// Now returns the live clock, in milliseconds. It is never zero.
func (t *Table) Now() int64 { return t.now }

// Pass advances the live clock.
func (t *Table) Pass(millis int64) {
	if millis > 0 {
		t.now += millis
		t.passed += millis
		t.forgetOld()
	}
}

// Times returns the greatest that were set, here or by the former owners of its groups.
func (t *Table) Times() (watermark, latest int64) { return t.watermark, t.latest }

// SetTimes raises the times. They go with the next record, and do not make one due.
func (t *Table) SetTimes(watermark, latest int64) {
	t.watermark, t.latest = max(t.watermark, watermark), max(t.latest, latest)
}

// Sealed reports whether all of its groups were last sealed in this run.
func (t *Table) Sealed() bool { return t.sealed }

// Seal marks its groups as having had the end of their input, or takes that back.
func (t *Table) Seal(sealed bool) {
	if sealed != t.sealed {
		t.sealed = sealed
		t.stats.PendingBytes++
	}
}

// Stats returns the table's sizes.
func (t *Table) Stats() Stats { return t.stats }

// Footprint returns about how much memory the table took at its last trim, and how many of its Bytes are on disk.
func (t *Table) Footprint() (memory, disk int64) {
	for i := range t.groups {
		disk += t.groups[i].cold.size()
	}
	return t.account.Bytes(), disk
}

// Dirty reports whether there are cells, ids, outputs or done marks for a record.
func (t *Table) Dirty() bool { return t.stats.PendingBytes > 0 }

func (t *Table) group(number int) *group { return &t.groups[number-t.span.first] }

func (t *Table) groupOf(key *turn.Key) (int, *group) {
	number := grouping.Group(key.Hash)
	return number, t.group(number)
}

func (t *Table) grow(g *group, bytes int64) {
	g.bytes += bytes
	t.stats.Bytes += bytes
}

// sizeOf is about what an entry takes in the store.
func sizeOf(data string) int64 {
	if isID(data) {
		return idBytes
	}
	return int64(len(data) + cellOverhead)
}

// count adds an entry to the sizes, or with the sign -1 takes it off.
func (t *Table) count(g *group, data string, sign int) {
	switch {
	case data == "":
		return
	case isID(data):
		g.ids, t.stats.IDs = g.ids+sign, t.stats.IDs+sign
	default:
		g.cells, t.stats.Cells = g.cells+sign, t.stats.Cells+sign
		if _, kind := turn.CutMark(data); kind != turn.Values {
			g.timers, t.stats.Timers = g.timers+sign, t.stats.Timers+sign
		}
	}
	bytes := int64(sign) * sizeOf(data)
	g.entryBytes += bytes
	t.grow(g, bytes)
}

// recount works the sizes out anew from what the groups hold.
func (t *Table) recount() {
	t.stats = Stats{PendingBytes: t.stats.PendingBytes}
	for i := range t.groups {
		g := &t.groups[i]
		t.stats.Cells, t.stats.IDs, g.bytes = t.stats.Cells+g.cells, t.stats.IDs+g.ids, 0
		t.stats.Timers += g.timers
		t.grow(g, g.entryBytes)
	}
	for c := range t.idsInFlight(t.span) {
		t.countID(t.group(c.group), 1)
	}
	for out := range unfinished(t.outputs.list, t.span) {
		t.countOutput(out.label.group, &out.Stored, 1)
	}
}
