package state

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/minio/minlz"
	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// A record is as follows. Ids take 16 bytes, tracks and the checksum 8, and other
// numbers are varints. A list begins with its count, and a text with its length.
//
//	format, flags, epoch, live time passed, watermark, latest
//	floors:  list of track, floor
//	changes: body
//	done:    list of labels
//	images:  first group, list of live clocks (one a group), body
//	checksum of all that
//
// A body is:
//
//	cells:   list of group, id, text (see packed; empty deletes)
//	ids:     list of group, id, track, until
//	outputs: list of labels (group, round, serial), text (see wire.EncodeStored)
//
// A large record is stored as the byte compressedFormat, and all of the above as a MinLZ block.
// Keys and outputs repeat much, and a byte costs less to compress than to send, sync and delete.
const recordFormat, compressedFormat = 1, 2

// leastCompressed is the size below which a record is stored as it is.
const leastCompressed = 16 << 10

const (
	flagAfresh = 1
	flagSealed = 2
)

// Record is what one write makes durable.
type Record struct {
	data              []byte
	lastRef, finished uint64
	// frees says that it is mostly images, which will let more be deleted.
	frees bool
	// begins and ends say that it is the first and the last of a snapshot.
	begins, ends bool
	stored       bool
	// err is that of a table which had lost its entries.
	err error
}

// appendCompressed appends the stored form of a record, unless compressing gains too little.
func appendCompressed(dst, record []byte) (_ []byte, ok bool) {
	if len(record) < leastCompressed || len(record) > minlz.MaxBlockSize {
		return dst, false
	}
	dst = append(slices.Grow(dst, 1+minlz.MaxEncodedLen(len(record))), compressedFormat)
	block, err := minlz.Encode(dst[len(dst):cap(dst)], record, minlz.LevelFastest)
	return dst[:len(dst)+len(block)], err == nil && len(block) < len(record)-len(record)/8
}

// decompressed takes either form of a record.
func decompressed(stored []byte) ([]byte, error) {
	switch {
	case len(stored) == 0 || stored[0] < compressedFormat:
		return stored, nil
	case stored[0] > compressedFormat:
		return nil, fmt.Errorf("it has format %d, and this gale reads format %d; use a newer gale", stored[0], compressedFormat)
	}
	record, err := minlz.Decode(nil, stored[1:])
	if err != nil {
		return nil, wire.ErrDamaged
	}
	return record, nil
}

// cut takes all that is pending, and the images of some groups.
func (t *Table) cut(run Run, images span) *Record {
	data, changes, err := t.encode(run, images)
	for ; err != nil; data, changes, err = t.encode(run, images) {
		t.repair()
	}
	o := &t.outputs
	r := &Record{data: data, err: t.err, lastRef: o.last, finished: o.last, frees: images.end > images.first && len(data) > 2*changes+8}
	if len(o.list) > 0 {
		r.finished = o.list[0].Ref - 1
	}
	clear(t.changed)
	clear(t.floors)
	t.changed, t.consumed, o.done, o.cut = t.changed[:0], t.consumed[:0], o.done[:0], o.last
	t.passed, t.stats.PendingBytes, t.unwritten = 0, 0, r
	return r
}

// encode returns the next record, and how much of it comes before the images. Its error is the disk's.
func (t *Table) encode(run Run, images span) (data []byte, changes int, err error) {
	room := t.stats.PendingBytes + 128
	for number := images.first; number < images.end; number++ {
		room += t.group(number).bytes + binary.MaxVarintLen64
	}
	data, t.spare = append(slices.Grow(t.spare, int(room)), recordFormat, 0), nil
	if run.Afresh {
		data[1] |= flagAfresh
	}
	if t.sealed {
		data[1] |= flagSealed
	}
	data = binary.AppendUvarint(wire.AppendID(data, run.Epoch), uint64(t.passed))
	data = binary.AppendVarint(binary.AppendVarint(data, t.watermark), t.latest)
	data = appendInt(data, len(t.floors))
	for _, track := range slices.Sorted(maps.Keys(t.floors)) {
		data = binary.AppendUvarint(binary.LittleEndian.AppendUint64(data, track), t.floors[track])
	}
	data = t.appendChanges(data)
	changes = len(data)
	data, err = t.appendImages(data, images)
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)), changes, err
}

func (t *Table) appendChanges(data []byte) []byte {
	data = appendInt(data, len(t.changed))
	for _, c := range t.changed {
		data = appendCell(data, c.group, c.id, c.data)
	}
	data = appendInt(data, len(t.consumed))
	for _, c := range t.consumed {
		data = appendLease(data, c.group, c.id, c.lease)
	}
	data = appendOutputs(data, t.outputs.after(t.outputs.cut), t.span)
	return appendLabels(data, t.outputs.done)
}

func (t *Table) appendImages(data []byte, images span) ([]byte, error) {
	data = appendInt(appendInt(data, images.first), images.end-images.first)
	flying := slices.Collect(t.idsInFlight(images))
	cells, ids := 0, len(flying)
	for number := images.first; number < images.end; number++ {
		g := t.group(number)
		data = binary.AppendUvarint(data, uint64(t.now+g.skew-liveStart))
		cells, ids = cells+g.cells, ids+g.ids
		if g.bytes == 0 {
			g.entries = entries{} // so that their room is given back
		}
	}
	data = appendInt(data, cells)
	var dayIDs []byte // they are found among the cells, and come after them
	for number := images.first; number < images.end; number++ {
		if err := t.group(number).each(func(id topology.ID, entry string) {
			if isID(entry) {
				dayIDs = appendLease(dayIDs, number, entryOf(id), lease{until: uint64(untilOf(entry))})
			} else {
				data = appendCell(data, number, id, entry)
			}
		}); err != nil {
			return nil, err
		}
	}
	data = append(appendInt(data, ids), dayIDs...)
	for _, c := range flying {
		data = appendLease(data, c.group, c.id, c.lease)
	}
	return appendOutputs(data, t.outputs.list, images), nil
}

func appendCell(data []byte, group int, id topology.ID, cell string) []byte {
	return append(appendInt(wire.AppendID(appendInt(data, group), id), len(cell)), cell...)
}

func appendLease(data []byte, group int, id topology.ID, l lease) []byte {
	return binary.AppendUvarint(binary.LittleEndian.AppendUint64(wire.AppendID(appendInt(data, group), id), l.track), l.until)
}

// appendOutputs appends those of some groups that are not done.
func appendOutputs(data []byte, list []output, of span) []byte {
	n := 0
	for range unfinished(list, of) {
		n++
	}
	data = appendInt(data, n)
	for out := range unfinished(list, of) {
		data = appendLabel(data, out.label)
	}
	start := len(data)
	var enc wire.Encoder
	data = enc.Begin(data)
	for out := range unfinished(list, of) {
		data = enc.Append(data, &out.Stored)
	}
	return slices.Insert(data, start, appendInt(nil, len(data)-start)...)
}

func appendLabels(data []byte, labels []label) []byte {
	data = appendInt(data, len(labels))
	for _, l := range labels {
		data = appendLabel(data, l)
	}
	return data
}

func appendLabel(data []byte, l label) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(appendInt(data, l.group), l.round), l.serial)
}
