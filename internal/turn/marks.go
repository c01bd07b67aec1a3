package turn

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/topology/tupleid"
)

// Marks are the engine's notes on a source message, which all that derives from it inherits.
type Marks struct {
	// Named says that its id comes from its content, and so may come again at any position.
	Named bool
	// Parked says that a stop stored it, and so its source let go of it before it was done.
	Parked bool
	// Recovered says that a store has had it since an earlier start. After an update, the
	// committed offset of its partition may go around that store.
	Recovered bool
	Lineage   Rare[Lineage]
	// Number is the message's number in its [Lineage.Place] plus one, or zero if it has none.
	Number uint64
}

// Lineage is what a tuple knows of its ancestors, and shares with most of its neighbours.
type Lineage struct {
	// Place says where the message is in its source, as in "orders: topic shop, partition 3, offset".
	Place string
	Trace Trace
	// Executors are the bolts whose executed rows the tuple descends from, separated by spaces.
	Executors string
	// Rows tells which row it descends from at each [Fork].
	Rows string
}

// Trace is zero unless a tuple is traced.
type Trace struct {
	// Parent names the span that the tuple came from, as a traceparent header does.
	Parent string
	// Watch is zero unless a watcher has picked the message. It has the watcher's number, and one for the message.
	Watch tupleid.ID
}

// TraceparentBytes is the length of a [Trace.Parent].
const TraceparentBytes = 55

// Sampled reports whether the trace goes to OpenTelemetry.
func (t Trace) Sampled() bool { return strings.HasSuffix(t.Parent, "-01") }

var noLineage Lineage

// LineageOf is Get without the copy. The result must not be changed.
func LineageOf(m *Marks) *Lineage {
	if m.Lineage.value == nil {
		return &noLineage
	}
	return m.Lineage.value
}

// Traced reports whether the message is being traced.
func (m *Marks) Traced() bool { return m.Lineage.value != nil && m.Lineage.value.Trace.Parent != "" }

// Trace is for the engine.
func (m *Marks) Trace() Trace { return LineageOf(m).Trace }

// SetTrace is for the engine.
func (m *Marks) SetTrace(t Trace) {
	l := m.Lineage.Get()
	l.Trace = t
	m.Lineage = RareOf(l)
}

// Place says where the message is in its source, as in "orders: topic shop, partition 3, offset 17".
// It is empty for a tuple that derives from no single message, such as a window's row.
func (m *Marks) Place() string {
	if m.Number == 0 {
		return LineageOf(m).Place
	}
	return LineageOf(m).Place + " " + strconv.FormatUint(m.Number-1, 10)
}

// Fork names a stream on which one message may become several rows, which a join further
// down pairs by. It is a hash of the stream's name.
type Fork string

// An item of [Lineage.Rows] is a fork, and then a hash of the row.
const forkBytes, rowBytes = 4, 8

// ForkOf returns the fork of a stream, which is given as "component.stream".
func ForkOf(port string) Fork {
	return Fork(binary.LittleEndian.AppendUint32(nil, uint32(xxh3.HashString(port))))
}

// WithRow returns the lineage of one row at a fork.
func (l Lineage) WithRow(fork Fork, row tupleid.ID) Rare[Lineage] {
	l.Rows += string(fork) + string(binary.LittleEndian.AppendUint64(make([]byte, 0, rowBytes), row.Lo))
	return RareOf(l)
}

// Row returns what tells the row at a fork that the tuple descends from, or "".
func (l Lineage) Row(fork Fork) string {
	for rows := l.Rows; len(rows) >= forkBytes+rowBytes; rows = rows[forkBytes+rowBytes:] {
		if Fork(rows[:forkBytes]) == fork {
			return rows[forkBytes : forkBytes+rowBytes]
		}
	}
	return ""
}

// WithExecutor returns the lineage of the rows that a bolt has executed.
func (l Lineage) WithExecutor(ref string) Rare[Lineage] {
	l.Executors = strings.TrimSpace(l.Executors + " " + ref)
	return RareOf(l)
}
