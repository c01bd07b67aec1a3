package state

import (
	"context"
	"errors"
	"math"

	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/topology"
)

// A table whose disk fails reads its entries again, in the middle of the call that found that out.
// The entries are what the log has, with the record that is being written and the pending changes on
// top. All else that a table has is in memory. So its callers notice nothing but the wait.

var errReleased = errors.New("the state is no longer open")

// takenEntry is an entry that has come due, and must not do so again.
type takenEntry struct {
	group int
	id    topology.ID
	data  string
}

// Err returns why the table has lost its entries for good, if it has. From then on its answers
// are those of an empty table, and none of them may count.
func (t *Table) Err() error { return t.err }

// Release frees the table's memory and disk. Its [Table.Stats] stay, but for those two.
func (t *Table) Release() {
	if t.err == nil {
		t.err = errReleased
	}
	t.dropEntries()
}

func (t *Table) dropEntries() {
	for i := range t.groups {
		t.groups[i].drop()
	}
	for clock := range t.timers {
		t.timers[clock].keepOwn()
	}
	t.account.Set(0)
}

// repair follows an error of the disk. It leaves the table whole, or with an Err.
func (t *Table) repair() {
	for i := range t.groups {
		for id, e := range t.groups[i].entries.all() {
			if e.timer == taken {
				t.taken = append(t.taken, takenEntry{t.span.first + i, id, e.data})
			}
		}
	}
	t.dropEntries()
	t.err = cache.ErrLost
	if t.Repair != nil {
		t.err = t.Repair()
	}
	t.taken = nil
	t.forgetOld() // the log has ids until their group's next image
}

// Repair reads the entries of a table again, and is for [Table.Repair] to call. It may run beside
// a Write, and may be called again after an error.
func (l *Log) Repair(ctx context.Context, t *Table) error {
	p := newReplay(t.opts)
	p.loads = t.opts.Loads.of(ToRepair)
	defer p.table.Release()
	if err := p.read(ctx, l.log, l.topics, math.MaxUint64); err != nil {
		return err
	}
	// A later round may have deleted records before they were read, and added its own.
	if head, err := l.log.Head(ctx, l.span.topic()); err != nil {
		return err
	} else if head.Round != l.run.Round {
		return store.ErrFenced
	}
	// It does no harm to apply a record that was in the log already.
	p.at, p.loads = store.Mark{}, nil
	if t.unwritten != nil {
		if err := p.apply(t.span, t.unwritten.data); err != nil {
			return err
		}
	}
	pending, _, _ := t.encode(l.run, span{}) // only images can fail
	if err := p.apply(t.span, pending); err != nil {
		return err
	}
	for _, e := range t.taken {
		p.table.replace(e.group, e.id, p.table.find(e.group, e.id), entry{e.data, noChange, taken})
	}
	if p.table.err != nil {
		return p.table.err
	}
	for i := range t.groups {
		t.groups[i].backend, p.table.groups[i].backend = p.table.groups[i].backend, backend{}
		t.armGroup(t.span.first+i, false)
	}
	t.recount()
	t.grown = math.MaxInt32
	return nil
}
