package task

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/spool"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
)

// A tuple that gives this many rows has them stored before they are sent; see package spool.
const storeRowsFrom = 256

// storedRows are those of the first tuple of an executor's turn.
type storedRows struct {
	stored *spool.Rows // nil while none is stored
	whole  bool
	number route.Numbering
}

// findStoredRows looks for rows that an earlier try left. It returns false if their tuple
// shares its turn with others.
func (x *executor) findStoredRows() bool {
	x.rows = storedRows{number: x.Operator.NewNumbering()}
	if !x.c.Spools() {
		return true
	}
	for i := range x.turn.Entries {
		if found := x.spool.Find(x.turn.Entries[i].ID); found != nil {
			x.rows.stored, x.rows.whole = found, true
			return len(x.turn.Entries) == 1
		}
	}
	return true
}

// storeRows appends emissions of the turn's first tuple.
func (x *executor) storeRows(emissions []turn.Emission) error {
	if x.heard.Load() != 0 {
		x.heard.Store(time.Now().UnixMilli())
	}
	if x.rows.stored == nil {
		x.rows.stored = x.spool.Begin()
	}
	rows := make([]wire.Stored, len(emissions))
	for i := range emissions {
		e := &emissions[i]
		if err := x.router.CheckEmission(e); err != nil {
			return err
		}
		row := wire.Emitted{Emission: *e, Child: topology.Tuple{ID: topology.ID{Lo: x.rows.number.Of(e)}}}
		row.Err = x.c.Secrets.Scrub(e.Err)
		rows[i] = row.Stored(&topology.Port{Component: e.Component, Stream: e.Stream})
	}
	if !x.c.Persist("storing rows", func() error {
		n, err := x.rows.stored.Write(x.run.Life, rows)
		rows = rows[n:]
		return err
	}) {
		return x.run.Life.Err()
	}
	return nil
}

// settleStoredRows stores the rest of the first tuple's emissions and sends them all, if its
// rows are to be stored. It returns the emissions that are left to route. If the halt comes
// first, the tuple counts as not reached, and is parked.
func (x *executor) settleStoredRows(result *turn.Result, emissions []turn.Emission) []turn.Emission {
	c, life, rows, tuple := x.c, x.run.Life, &x.rows, &x.turn.Entries[0].Tuple
	trigger := c.Trigger(tuple.Parent.Component)
	if rows.stored == nil && trigger == nil {
		return emissions
	}
	if !rows.whole && result.Reached && result.Err == nil {
		result.Err = x.storeRows(emissions)
		rows.whole = result.Err == nil && c.Persist("storing rows", func() error { return rows.stored.Commit(life, *tuple) })
	}
	window := topology.DefaultMaxPending
	if trigger != nil {
		window = min(trigger.Spout.MaxPending, pump.MaxLentWindow)
		x.Tracker.Parked.AwaitFew(c.Node, window/2) // or each restart during an outage would send another windowful
	}
	switch {
	case rows.whole && !x.sendStoredRows(cmp.Or(x.run.Limits.Window, window)), !life.Going():
		*result = turn.Result{}
	case rows.whole && trigger != nil:
		c.Persist("deleting stored rows", func() error { return rows.stored.Supersede(life) })
	case rows.stored != nil:
		c.Persist("deleting stored rows", func() error { return rows.stored.Delete(life) })
	}
	return nil
}

// sendStoredRows sends the rows that are not done, and waits for their trees. It reports
// whether that was all of them.
func (x *executor) sendStoredRows(window int) bool {
	feed := rowFeed{executor: x}
	if !x.c.Persist("reading stored rows", func() (err error) { feed.reader, err = x.rows.stored.Reader(window); return err }) {
		return false
	}
	defer feed.reader.Close()
	// Each row is committed at once, since one that is done but not marked is repeated by a crash.
	p := pump.New(x.run, pump.Options{Source: x.Relay.Source, Window: window, Group: 1})
	feed.rootOffset = x.Relay.Lend(x.index, p)
	var end error
	committed := p.Serve(func() { end = pump.Copy(x.run.Dispatch, p, feed) }, func(refs []uint64) bool {
		return x.c.Persist("deleting stored rows", func() error { return feed.reader.Ack(x.run.Life, refs) })
	})
	return committed && errors.Is(end, io.EOF)
}

// rowFeed gives the stored rows of an executor's first tuple.
type rowFeed struct {
	*executor
	reader     *queue.Reader
	rootOffset uint32
}

func (f rowFeed) Read(ctx context.Context, room int) ([]queue.Item, error) {
	return f.c.ReadStored(ctx, "reading stored rows", func() ([]queue.Item, error) { return f.reader.Read(ctx, room, false) })
}

func (rowFeed) Weigh(row *queue.Item) (uint64, int) { return row.Ref, row.Fields.Size() }

func (f rowFeed) Send(rows []queue.Item, shares []ack.Share) {
	f.emitting.Lock()
	defer f.emitting.Unlock()
	for i := range rows {
		parent, e := f.turn.Entries[0], rows[i].Emission()
		parent.Share, parent.Origin.Lineage = shares[i], f.tuples[0].Origin.Lineage // which names the span of this try
		parent.Share.Root += f.rootOffset
		f.router.Pass(&parent, &e, rows[i].ID.Lo)
		f.router.Done(&parent)
	}
	f.router.Flush()
}
