package join

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// event is a tuple that waits, until due.
type event struct {
	topology.Tuple
	due int64
}

// A stored event is ["HEAD",FIELDS], so that its fields are neither escaped nor
// scanned. HEAD is the base64 of its id, its origin's id, its key and its time, and
// then of its parent, its stream, its executors and its rows, with a zero byte between them.
// An event that has a place or a trace has them before its parent, behind the byte noted.
const fixedBytes, noted = 48, "\x01"

func encode(t *topology.Tuple) value.Value {
	head := wire.AppendID(wire.AppendID(make([]byte, 0, 128), t.ID), t.Origin.ID)
	head = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(head, t.Key), uint64(t.Origin.Time))
	lineage := turn.LineageOf(&t.Origin.Marks)
	if lineage.Place != "" || t.Origin.Traced() {
		head = wire.AppendText(wire.AppendText(append(head, noted...), lineage.Place), lineage.Trace.Parent)
		head = wire.AppendID(binary.AppendUvarint(head, t.Origin.Number), lineage.Trace.Watch)
	}
	head = append(append(head, t.Parent.Component...), 0)
	head = append(append(head, t.Parent.Stream...), 0)
	head = append(append(append(head, lineage.Executors...), 0), lineage.Rows...)
	return value.Trusted(`["` + base64.RawStdEncoding.EncodeToString(head) + `",` + t.Fields.JSON() + "]")
}

// decode takes only what encode gave.
func decode(stored value.Value) topology.Tuple {
	text, fields, _ := strings.Cut(stored.JSON()[len(`["`):], `",`)
	head, _ := base64.RawStdEncoding.DecodeString(text)
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(head[8*i:]) }
	var marks turn.Marks
	var lineage turn.Lineage
	rest, hasNotes := strings.CutPrefix(string(head[fixedBytes:]), noted)
	if hasNotes {
		r := wire.Reader{Rest: rest}
		lineage.Place, lineage.Trace.Parent, marks.Number, lineage.Trace.Watch = r.Text(), r.Text(), r.Uvarint(), r.ID()
		rest = r.Rest
	}
	parent, rest, _ := strings.Cut(rest, "\x00")
	stream, rest, _ := strings.Cut(rest, "\x00")
	lineage.Executors, lineage.Rows, _ = strings.Cut(rest, "\x00")
	marks.Lineage = turn.RareOf(lineage)
	return topology.Tuple{
		ID:     topology.ID{Hi: word(0), Lo: word(1)},
		Origin: topology.Origin{ID: topology.ID{Hi: word(2), Lo: word(3)}, Time: int64(word(5)), Marks: marks},
		Parent: &topology.Port{Component: parent, Stream: stream},
		Key:    word(4),
		Fields: value.Trusted(fields[:len(fields)-len("]")]),
	}
}
