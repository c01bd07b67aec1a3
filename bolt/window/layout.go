package window

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/galestream/gale/bolt/window/internal/aggregate"
	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// layout is the fields of a bolt's rows: how a tuple gives their inputs, and a pane their values.
type layout struct {
	columns []column
	zone    *time.Location
	// marksFinal says that rows have the field final.
	marksFinal bool
	// frameBytes is the most that a row takes beside its key and its aggregates' results.
	frameBytes int
	// noInputs has a null one for each column.
	noInputs []aggregate.Input
}

// column is an aggregate that is ready to run.
type column struct {
	Aggregate
	function *aggregate.Function
	// tally is set if the column has no accumulators.
	tally aggregate.Tally
	// prefix stands before its value in a row.
	prefix string
}

func (c *column) failed(err error) error { return fmt.Errorf("aggregate %q: %w", c.Name, err) }

// newLayout takes aggregates that have been checked. overlapping is nil unless the windows slide.
func newLayout(aggregates Aggregates, overlapping *grid.Grid, zone *time.Location, marksFinal bool) *layout {
	l := &layout{zone: zone, marksFinal: marksFinal, noInputs: make([]aggregate.Input, len(aggregates))}
	l.frameBytes = len(`{"key":,"start":"2006-01-02T15:04:05.000+01:00","end":"2006-01-02T15:04:05.000+01:00","final":false}`)
	tallies := 0
	for _, a := range aggregates {
		col := column{Aggregate: a, prefix: "," + value.String(a.Name).JSON() + ":"}
		col.function, _ = aggregate.Named(a.Function)
		if overlapping != nil && col.function.NewTally != nil {
			col.tally = col.function.NewTally(tallies, overlapping)
			tallies++
		}
		l.columns, l.frameBytes = append(l.columns, col), l.frameBytes+len(col.prefix)+len("null")
	}
	return l
}

func (l *layout) newPane() *pane {
	p := &pane{partials: make([]aggregate.Accumulator, len(l.columns))}
	for i := range l.columns {
		if col := &l.columns[i]; col.tally == nil {
			p.partials[i] = col.function.New(col.options())
		}
	}
	return p
}

// read fills in what a tuple gives each column.
func (l *layout) read(ctx context.Context, scope expr.Scope, at int64, inputs []aggregate.Input) error {
	for i := range l.columns {
		col := &l.columns[i]
		v, err := col.Of.One(ctx, scope)
		by := v
		if err == nil && !v.IsNull() && col.By.IsSet() {
			by, err = col.By.One(ctx, scope)
		}
		if err == nil {
			err = col.function.Read(&inputs[i], v, by, at)
		}
		if err != nil {
			return col.failed(err)
		}
	}
	return nil
}

// try says why the window that is made of these panes cannot take a tuple's inputs, or returns nil.
func (l *layout) try(inputs []aggregate.Input, key value.Value, panes ...*pane) error {
	total := aggregate.Size{Stored: paneBytes, Row: l.frameBytes + key.Size()}
	for _, p := range panes {
		if p.err != nil {
			return p.err
		}
		for i, partial := range p.partials {
			if partial == nil {
				continue
			}
			size, err := partial.Try(&inputs[i])
			if err != nil {
				return l.columns[i].failed(err)
			}
			total.Stored, total.Row = total.Stored+size.Stored+len(",null"), total.Row+size.Row
		}
	}
	switch {
	case total.Row > topology.MaxTupleBytes:
		return fmt.Errorf("with this tuple, the row of its window would be over %d MiB; collect less, or use smaller windows or more keys", topology.MaxTupleBytes>>20)
	case total.Stored > topology.MaxStateBytes:
		return fmt.Errorf("with this tuple, the aggregates of its window would be over %d MiB; keep smaller values", topology.MaxStateBytes>>20)
	}
	return nil
}

// fits reports whether a pane that was merged from others can be stored.
func (l *layout) fits(p *pane) bool { return l.try(l.noInputs, value.Null, p) == nil }

// row returns a window's row, which it writes in scratch. With an error, the row has null for each aggregate that it lacks.
func (l *layout) row(scratch *[]byte, window *pane, final bool, store *aggregate.Store) (_ value.Value, failure error) {
	dst, starts := (*scratch)[:0], make([]int, 0, 24)
	member := func(prefix string) {
		dst, starts = append(dst, prefix...), append(starts, len(dst)+1)
	}
	member(`{"key":`)
	dst = append(dst, store.State.Key().JSON()...)
	member(`,"start":"`)
	dst = append(appendTime(dst, window.start, l.zone), '"')
	member(`,"end":"`)
	dst = append(appendTime(dst, window.end, l.zone), '"')
	if l.marksFinal {
		member(`,"final":`)
		dst = strconv.AppendBool(dst, final)
	}
	for i := range l.columns {
		col, err := &l.columns[i], window.err
		member(col.prefix)
		from := len(dst)
		switch {
		case err != nil:
		case col.tally != nil:
			dst = col.tally.AppendResult(dst, window.number, store)
		default:
			dst, err = window.partials[i].AppendResult(dst, store)
		}
		if len(dst) >= topology.MaxTupleBytes {
			err = fmt.Errorf("it puts the row over %d MiB; collect less, or use smaller windows or more keys", topology.MaxTupleBytes>>20)
		}
		if err != nil {
			dst, failure = append(dst[:from], "null"...), cmp.Or(failure, col.failed(err))
		}
	}
	*scratch = append(dst, '}')
	return value.BuiltObject(*scratch, starts), failure
}

// appendTime writes RFC 3339, which has no way to give the seconds of an offset. Those of the distant past have some.
func appendTime(dst []byte, millis int64, zone *time.Location) []byte {
	t := time.UnixMilli(millis).In(zone)
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.AppendFormat(dst, time.RFC3339Nano)
}
