package state

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// replay builds a table from records. Those before a group's last image may have
// gaps, so nothing is concluded until all are read.
type replay struct {
	table *Table
	pasts []past // one a group
	// floors are by line and track: a run that began afresh may use a track anew.
	floors map[topology.ID]map[uint64]uint64
	// discarded says that a group had state from before the run, and lost it.
	discarded bool
	// unpruned is how many more ids may come before those that the floors have passed are dropped.
	unpruned int

	// at is the record that is being applied, and created is its log's. takes says which groups it is new to.
	at      store.Mark
	created time.Time
	takes   []bool
	loads   *Load
	// follows says that the log's writer still runs, and so will delete what came before an image.
	follows bool
	// rest, if set, is called after each record.
	rest func()
}

// past is what is known of a group, beside its cells and ids.
type past struct {
	// skip says that the group is not wanted.
	skip bool
	// mark is the last record that it has had, in the log of that time of creation.
	mark    store.Mark
	created time.Time
	// weight is its part of that of the records.
	weight int64

	written bool
	// These are from its last record. line is the epoch, if that run began afresh.
	epoch, line       topology.ID
	sealed            bool
	watermark, latest int64
	outputs           map[label]*wire.Stored
	inFlight          map[topology.ID]lease
}

func newReplay(o Options) *replay {
	p := &replay{table: NewTable(o), floors: map[topology.ID]map[uint64]uint64{}}
	p.pasts, p.takes, p.table.replaying = make([]past, len(p.table.groups)), make([]bool, grouping.Groups), true
	return p
}

func (p *replay) past(group int) *past { return &p.pasts[group-p.table.span.first] }

// beginAfresh discards what a group has from another epoch.
func (p *replay) beginAfresh(group int, epoch topology.ID) {
	if past := p.past(group); past.written && past.epoch != epoch {
		p.reset(group, 0)
		past.written, p.discarded = false, true
	}
}

func (p *replay) reset(number int, clock int64) {
	p.table.group(number).drop()
	*p.table.group(number), p.past(number).outputs, p.past(number).inFlight = group{skew: clock}, nil, nil
}

// forget has a group begin again with the first record.
func (p *replay) forget(number int) {
	p.reset(number, 0)
	*p.past(number) = past{}
}

// read applies those records of some topics, up to a sequence, that a group has not had yet. After
// an error the groups are whole as far as they have come, unless the table has an Err.
func (p *replay) read(ctx context.Context, log *store.Log, topics []string, upTo uint64) error {
	writers, after := map[string]span{}, map[string]uint64{}
	for _, topic := range topics {
		writer, err := parseTopic(topic)
		if err != nil {
			return err
		}
		writers[topic] = writer
		shared := writer.shared(p.table.span)
		for number := shared.first; number < shared.end; number++ {
			if seq, met := after[topic]; !p.past(number).skip && (!met || p.past(number).mark.Seq < seq) {
				after[topic] = p.past(number).mark.Seq
			}
		}
	}
	if p.table.err != nil {
		return p.table.err
	}
	return log.Replay(ctx, after, upTo, func(m store.Mark, data []byte) error {
		p.at = m
		if p.loads != nil {
			p.loads.Bytes.Add(int64(len(data)))
		}
		if err := p.apply(writers[m.Topic], data); err != nil {
			p.table.Release()
			return fmt.Errorf("record %d: %w", m.Seq, err)
		}
		if p.rest != nil {
			p.rest()
		}
		return nil
	})
}

// prune drops the ids in flight that a floor has passed.
func (p *replay) prune() {
	p.unpruned = 1 << 16
	for i := range p.pasts {
		past := &p.pasts[i]
		floors := p.floors[past.line]
		maps.DeleteFunc(past.inFlight, func(_ topology.ID, l lease) bool { return l.until <= floors[l.track] })
		if len(past.inFlight) == 0 {
			past.inFlight = nil
		}
		p.unpruned += len(past.inFlight)
	}
}

// apply takes in a record that was written for the groups of writer.
func (p *replay) apply(writer span, stored []byte) error {
	data, err := decompressed(stored)
	if err != nil {
		return err
	}
	end := len(data) - 8
	if end < 1 || data[0] != recordFormat || binary.LittleEndian.Uint64(data[end:]) != xxh3.Hash(data[:end]) {
		return wire.ErrDamaged
	}
	r := &reader{wire.Reader{Rest: string(data[1:end])}}
	p.header(r, writer)
	for i := range p.pasts {
		if p.takes[p.table.span.first+i] {
			p.pasts[i].weight += weigh(data) / int64(writer.end-writer.first)
		}
	}
	if err := p.body(r); err != nil {
		return err
	}
	for _, l := range readLabels(r) {
		if p.takes[l.group] {
			delete(p.past(l.group).outputs, l)
		}
	}
	first := r.group()
	for i := range r.upTo(grouping.Groups - first) {
		if clock := int64(r.Uvarint()); p.takes[first+i] {
			p.reset(first+i, clock)
			if p.follows {
				p.past(first + i).weight = 0
			}
		}
	}
	if err := p.body(r); err != nil {
		return err
	}
	if r.Err != nil || r.Rest != "" {
		return wire.ErrDamaged
	}
	if p.unpruned < 0 {
		p.prune()
	}
	return p.table.err
}

// header also finds out which groups take the record. All do if it has no place in the log.
func (p *replay) header(r *reader, writer span) {
	flags, epoch, passed, watermark, latest := r.upTo(flagAfresh|flagSealed), r.ID(), int64(r.Uvarint()), r.varint(), r.varint()
	afresh := flags&flagAfresh != 0
	var line topology.ID
	if afresh {
		line = epoch
	}
	clear(p.takes)
	mine := writer.shared(p.table.span)
	for number := mine.first; number < mine.end; number++ {
		past := p.past(number)
		if past.skip || p.at.Seq != 0 && p.at.Seq <= past.mark.Seq {
			continue
		}
		if past.mark.Seq == 0 && p.loads != nil {
			p.loads.Groups.Add(1)
		}
		if afresh {
			p.beginAfresh(number, epoch)
		}
		p.takes[number], past.mark, past.created = true, p.at, p.created
		past.written, past.epoch, past.line, past.watermark, past.latest = true, epoch, line, watermark, latest
		past.sealed = flags&flagSealed != 0
		p.table.group(number).skew += passed
	}
	if p.floors[line] == nil {
		p.floors[line] = map[uint64]uint64{}
	}
	for range r.count() {
		track, floor := r.Uint64(), r.Uvarint()
		p.floors[line][track] = max(p.floors[line][track], floor)
	}
}

func (p *replay) body(r *reader) error {
	for range r.count() {
		number, id, data := r.group(), r.ID(), r.Text()
		if !p.takes[number] {
			continue
		}
		if c, ok := unpack(data); data != "" && (!ok || grouping.Group(c.hash) != number) {
			return wire.ErrDamaged
		}
		p.table.tend()
		p.table.replace(number, id, p.table.find(number, id), entry{data: strings.Clone(data), change: noChange})
	}
	for range r.count() {
		if number, id, l := r.group(), r.ID(), (lease{r.Uint64(), r.Uvarint()}); p.takes[number] {
			p.keep(consumed{id, number, l})
		}
	}
	return p.outputs(r)
}

func (p *replay) keep(c consumed) {
	past := p.past(c.group)
	p.unpruned--
	if c.track == 0 {
		delete(past.inFlight, c.id)
		p.table.keepUntil(c.group, c.id, c.until)
		return
	}
	if past.inFlight == nil {
		past.inFlight = map[topology.ID]lease{}
	}
	past.inFlight[c.id] = c.lease
}

func (p *replay) outputs(r *reader) error {
	labels := readLabels(r)
	tuples, err := wire.DecodeStored([]byte(r.Text()))
	if err != nil {
		return err
	}
	if len(tuples) != len(labels) {
		return wire.ErrDamaged
	}
	for i, l := range labels {
		if p.takes[l.group] {
			past := p.past(l.group)
			if past.outputs == nil {
				past.outputs = map[label]*wire.Stored{}
			}
			past.outputs[l] = &tuples[i]
		}
	}
	return nil
}

func readLabels(r *reader) (labels []label) {
	for n := r.count(); n > 0 && r.Err == nil; n-- {
		labels = append(labels, label{group: r.group(), round: r.Uvarint(), serial: r.Uvarint()})
	}
	return labels
}

// finish returns the table, ready for a run.
func (p *replay) finish(run Run) *Table {
	t := p.table
	var labels []label
	p.prune()
	t.replaying = false
	t.sealed = !slices.ContainsFunc(p.pasts, func(past past) bool { return !past.sealed || past.epoch != run.Epoch })
	for number := t.span.first; number < t.span.end; number++ {
		if run.Afresh {
			p.beginAfresh(number, run.Epoch)
		}
		past := p.past(number)
		if past.written {
			t.SetTimes(past.watermark, past.latest)
		}
		if t.group(number).cold != nil { // it may have been kept
			t.OnDisk.Store(true)
		}
		t.armGroup(number, true)
		for id, l := range past.inFlight {
			t.keepInFlight(number, id, l)
		}
		labels = slices.AppendSeq(labels, maps.Keys(past.outputs))
	}
	t.recount()
	t.forgetOld()
	slices.SortFunc(labels, label.compare)
	o := &t.outputs
	for _, l := range labels {
		t.addOutput(l, p.past(l.group).outputs[l])
		o.serial = max(o.serial, l.serial)
	}
	o.round, o.cut, o.durable = run.Round, o.last, o.last
	return t
}
