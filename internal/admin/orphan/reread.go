package orphan

import (
	"context"
	"fmt"
	"slices"

	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
)

// rereads returns a line for each spout that the plan would have read messages into state a second
// time. It also notes the changes to spouts that do something else than they seem to.
func (u *Update) rereads(ctx context.Context) (lines []string, err error) {
	last, err := runstate.LastReadings(ctx, u.store, u.plan.Name)
	if err != nil {
		return nil, err
	}
	for _, now := range runstate.ReadingsOf(u.plan) {
		table, err := u.newTableOf(ctx, now.Spout)
		if err != nil {
			return nil, err
		}
		rewind := fmt.Sprintf("`gale rewind %s %s --to TIME`", u.plan.Name, now.Spout)
		for _, before := range last {
			var why, advice string
			switch same := before.Spout == now.Spout && before.Name == now.Name; {
			case same && table != "":
				why, advice = fmt.Sprintf("%q is read from its beginning, to fill the new table %q", now.Spout, table), "give the table a spout of its own"
			case same && before.Start != now.Start && u.plan.Component(now.Spout).Spout.After == (topology.Port{}):
				u.Notes = append(u.Notes, fmt.Sprintf("the new start of %q has no effect where its %s has a place already; %s moves that", now.Spout, now.Name, rewind))
				continue
			case repeats(now, before, last):
				why = fmt.Sprintf("%q has the %s in place of the %s", now.Spout, now.Name, before.Name)
				advice = fmt.Sprintf("to read again, keep the %s and use `gale rewind %s %s --to earliest --reset-state`", before.Name, u.plan.Name, before.Spout)
			default:
				continue
			}
			counted, err := u.firstFilled(ctx, slices.DeleteFunc(slices.Clone(now.Counters), func(ref string) bool { return !slices.Contains(before.Counters, ref) }))
			if err != nil {
				return nil, err
			}
			if counted != nil {
				lines = append(lines, fmt.Sprintf("%s has had these messages, and %s; %s; --force counts them again", counted, why, advice))
			} else if table != "" && before.Spout == now.Spout && !u.spent {
				u.Notes = append(u.Notes, why)
			}
		}
	}
	return lines, nil
}

// repeats reports whether a spout has a bookmark that the last start did not have, and that is behind another on the same messages.
func repeats(now, before runstate.Reading, last []runstate.Reading) bool {
	return now.Type == before.Type && (!now.Latest || slices.Contains(before.Earlier, now.Name)) &&
		slices.ContainsFunc(now.Reads, func(name string) bool { return slices.Contains(before.Reads, name) }) &&
		!slices.ContainsFunc(last, func(r runstate.Reading) bool { return r.Name == now.Name })
}

// newTableOf returns a table that a spout fills and that has never been loaded, or "".
func (u *Update) newTableOf(ctx context.Context, spout string) (string, error) {
	for _, p := range u.plan.Preloads() {
		if !slices.Contains(p.Rows, u.plan.Component(spout)) {
			continue
		}
		if last, err := u.store.Log(u.plan.Name, logsOf(p.Table)[0]).Last(ctx); err != nil || last == 0 {
			return p.Table.Ref, err
		}
	}
	return "", nil
}

// firstFilled returns the first state or join of some bolts that the plan would go on with, or nil if all are empty.
func (u *Update) firstFilled(ctx context.Context, bolts []string) (*holding, error) {
	all, err := holdings(ctx, u.store, u.plan.Name)
	for _, h := range all {
		c := u.plan.Component(h.bolt)
		if h.kind == backlog || !slices.Contains(bolts, h.bolt) || !slices.Contains(logsOf(c), h.log) {
			continue
		}
		if err := h.measure(ctx, u.store, u.plan.Name); err != nil {
			return nil, err
		}
		// Windows that have all fired leave their watermark, behind which the messages would be late.
		timed := h.kind == keyed && c.Bolt.State != nil && c.Bolt.State.Time != nil
		if (timed || !h.empty()) && !u.discards(&h) {
			return &h, nil
		}
	}
	return nil, err
}
