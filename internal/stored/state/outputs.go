package state

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
)

// Output is an emitted tuple. Refs rise from 1 in order of emission, those that were
// recovered first, and mean nothing to another table.
type Output struct {
	wire.Stored
	Ref uint64
}

// label names an output in the log for good: by the round that emitted it, and a
// serial above any that its task recovered.
type label struct {
	round, serial uint64
	group         int
}

func (a label) compare(b label) int {
	return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.serial, b.serial), cmp.Compare(a.group, b.group))
}

// mostSpareBytes bounds the room that a table keeps from one record for the next.
const mostSpareBytes = 4 << 20

// labelBytes is about what a stored label takes.
const labelBytes = 8

type output struct {
	Output
	label label
	done  bool
}

type outputs struct {
	// list is in order of ref. Its first is not done, nor are at least half of the rest. It is
	// a part of room, to whose start it moves back when it has reached the end.
	list, room    []output
	round, serial uint64 // of the last label
	// The last ref that was emitted, put in a record, made durable, given by Unsent,
	// and durably done with all before it.
	last, cut, durable, sent, finished uint64
	// done is for the next record.
	done []label
}

// after returns those with a higher ref.
func (o *outputs) after(ref uint64) []output {
	// Refs have no gaps unless outputs were done out of order.
	if n := o.last - ref; n > 0 && n <= uint64(len(o.list)) {
		if rest := o.list[uint64(len(o.list))-n:]; rest[0].Ref == ref+1 {
			return rest
		}
	}
	return o.list[sort.Search(len(o.list), func(i int) bool { return o.list[i].Ref > ref }):]
}

// add returns the place of a new output.
func (o *outputs) add() *output {
	if n := len(o.list); n == cap(o.list) {
		if cap(o.room) < 2*n+1 || cap(o.room) > 16*n+4096 {
			o.room = make([]output, 3*n+16)
		}
		copy(o.room, o.list)
		clear(o.room[n:])
		o.list = o.room[:n]
	}
	o.list = o.list[:len(o.list)+1]
	return &o.list[len(o.list)-1]
}

// unfinished gives the outputs of some groups that are not done.
func unfinished(list []output, of span) iter.Seq[*output] {
	return func(yield func(*output) bool) {
		for i := 0; i < len(list) && of.first < of.end; i++ {
			if out := &list[i]; !out.done && of.has(out.label.group) && !yield(out) {
				return
			}
		}
	}
}

// Emit adds an output, which must have a Parent, to a group's state.
func (t *Table) Emit(group int, tuple *wire.Stored) {
	o := &t.outputs
	o.serial++
	t.stats.PendingBytes += t.addOutput(label{o.round, o.serial, group}, tuple)
}

func (t *Table) addOutput(l label, tuple *wire.Stored) (bytes int64) {
	o := &t.outputs
	o.last++
	out := o.add()
	out.Stored, out.Ref, out.label, out.done = *tuple, o.last, l, false
	return t.countOutput(l.group, tuple, 1)
}

func (t *Table) countOutput(group int, s *wire.Stored, sign int) (bytes int64) {
	const fixed = 64 + labelBytes
	size := fixed + s.Size() + len(turn.LineageOf(&s.Origin.Marks).Executors) + len(s.Parent.Component) + len(s.Parent.Stream)
	bytes = int64(sign * size)
	t.stats.Outputs += sign
	t.stats.OutputBytes += bytes
	t.grow(t.group(group), bytes)
	return bytes
}

// Unsent appends, in order, at most that many outputs that are durable and were not
// given before.
func (t *Table) Unsent(dst []Output, most int) []Output {
	o := &t.outputs
	for rest := o.after(o.sent); most > 0 && len(rest) > 0 && rest[0].Ref <= o.durable; rest = rest[1:] {
		o.sent = rest[0].Ref
		if !rest[0].done {
			dst = append(dst, rest[0].Output)
			most--
		}
	}
	return dst
}

// Done removes outputs from the state. It ignores a ref that is not durable, or is done.
func (t *Table) Done(refs []uint64) {
	o := &t.outputs
	for _, ref := range refs {
		rest := o.after(ref - 1)
		if ref > o.durable || len(rest) == 0 || rest[0].Ref != ref || rest[0].done {
			continue
		}
		out := &rest[0]
		t.countOutput(out.label.group, &out.Stored, -1)
		out.Stored, out.done = wire.Stored{}, true
		o.done = append(o.done, out.label)
		t.stats.PendingBytes += labelBytes
	}
	for len(o.list) > 0 && o.list[0].done {
		o.list = o.list[1:]
	}
	if len(o.list) > 2*t.stats.Outputs {
		o.list = slices.DeleteFunc(o.list, func(out output) bool { return out.done })
	}
}

// LastRef returns the ref of the last output, recovered or emitted, or zero.
func (t *Table) LastRef() uint64 { return t.outputs.last }

// Finished returns a ref up to which every output is done, and durably so.
func (t *Table) Finished() uint64 { return t.outputs.finished }

// Written takes the news that a record is durable: its outputs may be sent, and its
// done marks count.
func (t *Table) Written(r *Record) {
	t.outputs.durable, t.outputs.finished, t.unwritten = r.lastRef, r.finished, nil
	// A busy table's next record will need the room. An idle one's last records are small, and so it keeps none.
	if len(r.data) > max(leastWeight, cap(r.data)/16) && cap(r.data) <= mostSpareBytes {
		t.spare = r.data[:0]
	}
}
