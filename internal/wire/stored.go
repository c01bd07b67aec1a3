package wire

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/galestream/gale/topology"
)

// Format 2 is format 1 with two more flags, for a message's place and its trace.
const firstStoredFormat, storedFormat = 1, 2

// Stored is a tuple at rest: queued, parked or dead. It is also the layout of the kinds in kinds.go.
type Stored struct {
	topology.Tuple
	// Task is the task that had it.
	Task int
	// Undecoded says that Fields hold a source's raw message.
	Undecoded bool
	// Reason and Time say why and when it failed. If it is parked, Time is when
	// its message was taken from the source.
	Reason string
	Time   time.Time
}

// FirstReason says why a dead letter that was replayed had first failed, and is otherwise empty.
func (s *Stored) FirstReason() string { return s.Past.Get().FirstReason }

// Size is about the bytes that the stored tuple takes, apart from its fixed fields.
func (s *Stored) Size() int {
	return s.Fields.Size() + s.Source.Size() + len(s.Reason) + len(s.FirstReason()) + s.Past.Get().Written.Size()
}

// Records cuts tuples into runs of at most count, and of about 256 KiB, which is
// what one stored record should hold.
func Records(tuples []Stored, count int) iter.Seq[[]Stored] {
	return func(yield func([]Stored) bool) {
		start, size := 0, 0
		for i := range tuples {
			size += tuples[i].Size()
			if i+1 == len(tuples) || i+1-start == count || size >= 256<<10 {
				if !yield(tuples[start : i+1]) {
					return
				}
				start, size = i+1, 0
			}
		}
	}
}

// EncodeStored encodes one record. Each tuple must have a Parent.
func EncodeStored(tuples []Stored) []byte {
	const usual = 96 // bytes for what a tuple has beside its content
	size := 1
	for i := range tuples {
		size += usual + tuples[i].Size()
	}
	var enc Encoder
	data := enc.Begin(make([]byte, 0, size))
	for i := range tuples {
		data = enc.Append(data, &tuples[i])
	}
	return data
}

// Begin appends what a record has before its tuples.
func (*Encoder) Begin(dst []byte) []byte { return append(dst, storedFormat) }

// Append appends a tuple to a record.
func (enc *Encoder) Append(dst []byte, s *Stored) []byte {
	var millis uint64
	if !s.Time.IsZero() {
		millis = uint64(s.Time.UnixMilli())
	}
	dst = append(dst, tupleFlags(&s.Tuple)|flagIf(s.Undecoded, flagUndecoded))
	dst = binary.LittleEndian.AppendUint64(AppendID(AppendID(dst, s.ID), s.Origin.ID), s.Key)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.Task)), millis)
	dst = AppendText(AppendText(dst, s.Parent.Component), s.Parent.Stream)
	return enc.appendContent(AppendText(dst, s.Reason), &s.Tuple)
}

// DecodeStored decodes one record.
func DecodeStored(data []byte) ([]Stored, error) {
	r := newReader(data, "the stored tuples", formats{firstStoredFormat, storedFormat})
	var tuples []Stored
	parent := &topology.Port{}
	for r.more() {
		var t Stored
		flags := r.byte()
		t.Undecoded = flags&flagUndecoded != 0
		t.ID, t.Origin.ID, t.Key = r.ID(), r.ID(), r.Uint64()
		t.Task = int(uint16(r.Uvarint()))
		if millis := r.Uvarint(); millis != 0 {
			t.Time = time.UnixMilli(int64(millis)).UTC()
		}
		if port := (topology.Port{Component: r.Text(), Stream: r.Text()}); port != *parent {
			parent = &port
		}
		t.Parent, t.Reason = parent, r.Text()
		r.content(flags, &t.Tuple)
		tuples = append(tuples, t)
	}
	if r.Err != nil {
		return nil, r.Err
	}
	return tuples, nil
}
