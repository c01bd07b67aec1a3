package wire

import (
	"cmp"
	"encoding/binary"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Flags of a tuple. The lowest means one thing at rest and another on a link.
const (
	flagUndecoded = 1
	flagNewParent = 1
	flagRow       = 2
	flagSource    = 4
	flagExecutors = 8
	flagTrack     = 16
	flagTime      = 32
	flagRare      = 64 // the content ends with a byte of further flags
	flagRows      = 128
)

const (
	rareNamed     = 1
	rareParked    = 2
	rareRecovered = 4
	rareWritten   = 8
	rareActed     = 16
	rareReplayed  = 32
	rarePlace     = 64
	rareTrace     = 128
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func tupleFlags(t *topology.Tuple) byte {
	o, lineage := &t.Origin, turn.LineageOf(&t.Origin.Marks)
	return flagIf(t.Past.Get().Row, flagRow) | flagIf(!t.Source.IsNull(), flagSource) | flagIf(lineage.Executors != "", flagExecutors) |
		flagIf(o.Track != 0, flagTrack) | flagIf(o.Time != 0, flagTime) | flagIf(lineage.Rows != "", flagRows) | flagIf(rareFlags(t) != 0, flagRare)
}

func rareFlags(t *topology.Tuple) byte {
	o, past := &t.Origin, t.Past.Get()
	return flagIf(o.Named, rareNamed) | flagIf(o.Parked, rareParked) | flagIf(o.Recovered, rareRecovered) |
		flagIf(past.Written != nil, rareWritten) | flagIf(t.MayHaveActed, rareActed) | flagIf(past.FirstReason != "", rareReplayed) |
		flagIf(turn.LineageOf(&o.Marks).Place != "", rarePlace) | flagIf(o.Traced(), rareTrace)
}

// Encoder encodes the tuples of one record or batch. It writes a place that the tuple before had too as an empty text.
type Encoder struct{ place string }

// appendOptional appends a text unless it is empty, which a flag then says.
func appendOptional(dst []byte, text string) []byte {
	if text == "" {
		return dst
	}
	return AppendText(dst, text)
}

func (r *Reader) optional(flag byte) string {
	if flag == 0 {
		return ""
	}
	return r.Text()
}

func (enc *Encoder) appendContent(dst []byte, t *topology.Tuple) []byte {
	dst = AppendText(dst, t.Fields.JSON())
	if !t.Source.IsNull() {
		dst = AppendText(dst, t.Source.JSON())
	}
	lineage, past := turn.LineageOf(&t.Origin.Marks), t.Past.Get()
	dst = appendOptional(appendOptional(dst, lineage.Executors), lineage.Rows)
	if t.Origin.Track != 0 {
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(dst, t.Origin.Track), t.Origin.Position)
	}
	if t.Origin.Time != 0 {
		dst = binary.AppendUvarint(dst, uint64(t.Origin.Time))
	}
	if rare := rareFlags(t); rare != 0 {
		dst = append(dst, rare)
	}
	if past.Written != nil {
		dst = appendWritten(dst, past.Written)
	}
	dst = appendOptional(dst, past.FirstReason)
	if lineage.Place != "" {
		if lineage.Place == enc.place {
			dst = append(dst, 0)
		} else {
			dst, enc.place = AppendText(dst, lineage.Place), lineage.Place
		}
		dst = binary.AppendUvarint(dst, t.Origin.Number)
	}
	if lineage.Trace.Parent != "" {
		dst = AppendID(append(dst, lineage.Trace.Parent...), lineage.Trace.Watch)
	}
	return dst
}

func (r *Reader) content(flags byte, t *topology.Tuple) {
	t.Fields = r.value()
	if flags&flagSource != 0 {
		t.Source = r.value()
	}
	lineage := turn.Lineage{Executors: r.optional(flags & flagExecutors), Rows: r.optional(flags & flagRows)}
	if flags&flagTrack != 0 {
		t.Origin.Track, t.Origin.Position = r.Uint64(), r.Uvarint()
		if t.Origin.Track == 0 {
			r.Fail(ErrDamaged)
		}
	}
	if flags&flagTime != 0 {
		t.Origin.Time = int64(r.Uvarint())
	}
	past := turn.Past{Row: flags&flagRow != 0}
	if flags&flagRare != 0 {
		rare := r.byte()
		t.Origin.Named, t.Origin.Parked, t.Origin.Recovered = rare&rareNamed != 0, rare&rareParked != 0, rare&rareRecovered != 0
		t.MayHaveActed = rare&rareActed != 0
		if rare&rareWritten != 0 {
			past.Written = r.written()
		}
		past.FirstReason = r.optional(rare & rareReplayed)
		if rare&rarePlace != 0 {
			r.place = cmp.Or(r.Text(), r.place)
			lineage.Place, t.Origin.Number = r.place, r.Uvarint()
		}
		if rare&rareTrace != 0 {
			lineage.Trace = turn.Trace{Parent: r.Take(turn.TraceparentBytes), Watch: r.ID()}
		}
	}
	if lineage != r.lineage.Get() {
		r.lineage = turn.RareOf(lineage)
	}
	t.Origin.Lineage, t.Past = r.lineage, turn.RareOf(past)
}

func (r *Reader) value() value.Value { return value.Trusted(r.Text()) }
