// Package wire holds Gale's binary formats. Each begins with its version.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

var errDamaged = errors.New("the data is cut short or damaged")

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendID(dst []byte, id topology.ID) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, id.Hi), id.Lo)
}

// reader takes values from the front of a string, so that texts share its
// memory. After the first error every value is zero.
type reader struct {
	rest string
	err  error
}

func newReader(data []byte, what string, version byte) *reader { //nolint:unparam // each format has a version of its own
	r := &reader{rest: string(data)}
	if got := r.byte(); r.err == nil && got != version {
		r.fail(fmt.Errorf("%s have format %d, and this gale reads format %d; use a newer gale", what, got, version))
	}
	return r
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = "", err
	}
}

func (r *reader) more() bool { return r.rest != "" }

func (r *reader) take(n uint64) (taken string) {
	if n > uint64(len(r.rest)) {
		r.fail(errDamaged)
		return ""
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); b != "" {
		return b[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.fail(errDamaged)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) uint64() uint64 {
	if b := r.take(8); b != "" {
		return binary.LittleEndian.Uint64([]byte(b))
	}
	return 0
}

func (r *reader) text() string { return r.take(r.uvarint()) }

func (r *reader) id() topology.ID { return topology.ID{Hi: r.uint64(), Lo: r.uint64()} }

// Flags of a tuple. The lowest means one thing at rest and another on a link.
const (
	flagUndecoded = 1
	flagNewParent = 1
	flagRow       = 2
	flagSource    = 4
	flagExecutors = 8
	flagTrack     = 16
	flagTime      = 32
	flagNamed     = 64
	flagRows      = 128
)

func tupleFlags(t *topology.Tuple) (flags byte) {
	if t.Row {
		flags |= flagRow
	}
	if !t.Source.IsNull() {
		flags |= flagSource
	}
	if t.Origin.Executors != "" {
		flags |= flagExecutors
	}
	if t.Origin.Track != 0 {
		flags |= flagTrack
	}
	if t.Origin.Time != 0 {
		flags |= flagTime
	}
	if t.Origin.Rows != "" {
		flags |= flagRows
	}
	if t.Origin.Named {
		flags |= flagNamed
	}
	return flags
}

func appendContent(dst []byte, t *topology.Tuple) []byte {
	if dst = appendText(dst, t.Fields.JSON()); !t.Source.IsNull() {
		dst = appendText(dst, t.Source.JSON())
	}
	if t.Origin.Executors != "" {
		dst = appendText(dst, t.Origin.Executors)
	}
	if t.Origin.Rows != "" {
		dst = appendText(dst, t.Origin.Rows)
	}
	if t.Origin.Track != 0 {
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(dst, t.Origin.Track), t.Origin.Position)
	}
	if t.Origin.Time != 0 {
		dst = binary.AppendUvarint(dst, uint64(t.Origin.Time))
	}
	return dst
}

func (r *reader) content(flags byte, t *topology.Tuple) {
	if t.Row, t.Fields = flags&flagRow != 0, value.Trusted(r.text()); flags&flagSource != 0 {
		t.Source = value.Trusted(r.text())
	}
	if flags&flagExecutors != 0 {
		t.Origin.Executors = r.text()
	}
	if flags&flagRows != 0 {
		t.Origin.Rows = r.text()
	}
	if flags&flagTrack != 0 {
		if t.Origin.Track, t.Origin.Position = r.uint64(), r.uvarint(); t.Origin.Track == 0 {
			r.fail(errDamaged)
		}
	}
	if t.Origin.Named = flags&flagNamed != 0; flags&flagTime != 0 {
		t.Origin.Time = int64(r.uvarint())
	}
}
