// Package wire holds Gale's binary formats. Each begins with its version.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// ErrDamaged says that data is not in its format.
var ErrDamaged = errors.New("the data is cut short or damaged")

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// AppendID appends the 16 bytes of an id.
func AppendID(dst []byte, id topology.ID) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, id.Hi), id.Lo)
}

// Reader takes values from the front of a string, so that texts share its
// memory. After the first error every value is zero.
type Reader struct {
	Rest string
	Err  error
}

func newReader(data []byte, what string, version byte) *Reader { //nolint:unparam // each format has a version of its own
	r := &Reader{Rest: string(data)}
	if got := r.byte(); r.Err == nil && got != version {
		r.Fail(fmt.Errorf("%s have format %d, and this gale reads format %d; use a newer gale", what, got, version))
	}
	return r
}

// Fail ends the reading. The first error counts.
func (r *Reader) Fail(err error) {
	if r.Err == nil {
		r.Rest, r.Err = "", err
	}
}

func (r *Reader) more() bool { return r.Rest != "" }

// Take reads n bytes.
func (r *Reader) Take(n uint64) (taken string) {
	if n > uint64(len(r.Rest)) {
		r.Fail(ErrDamaged)
		return ""
	}
	taken, r.Rest = r.Rest[:n], r.Rest[n:]
	return taken
}

func (r *Reader) byte() byte {
	if b := r.Take(1); b != "" {
		return b[0]
	}
	return 0
}

// Uvarint reads a varint.
func (r *Reader) Uvarint() uint64 {
	n, size := binary.Uvarint([]byte(r.Rest[:min(len(r.Rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.Fail(ErrDamaged)
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Uint64 reads eight bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); b != "" {
		return binary.LittleEndian.Uint64([]byte(b))
	}
	return 0
}

// Text reads a length, and that many bytes.
func (r *Reader) Text() string { return r.Take(r.Uvarint()) }

// ID reads what [AppendID] wrote.
func (r *Reader) ID() topology.ID { return topology.ID{Hi: r.Uint64(), Lo: r.Uint64()} }

// Flags of a tuple. The lowest means one thing at rest and another on a link. None is
// left for Written, so an empty text in the place of the source announces that.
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
	if !t.Source.IsNull() || t.Written != nil {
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
	if dst = appendText(dst, t.Fields.JSON()); t.Written != nil {
		dst = appendWritten(appendText(dst, ""), t.Written)
	}
	if !t.Source.IsNull() || t.Written != nil {
		dst = appendText(dst, t.Source.JSON())
	}
	if t.Origin.Executors != "" {
		dst = appendText(dst, t.Origin.Executors)
	}
	if t.Origin.Rows != "" {
		dst = appendText(dst, t.Origin.Rows)
	}
	if t.Origin.Track != 0 {
		if t.Origin.Parked || t.Origin.Recovered { // no track is zero, so once or twice that marks it
			if dst = binary.LittleEndian.AppendUint64(dst, 0); !t.Origin.Parked {
				dst = binary.LittleEndian.AppendUint64(dst, 0)
			}
		}
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(dst, t.Origin.Track), t.Origin.Position)
	}
	if t.Origin.Time != 0 {
		dst = binary.AppendUvarint(dst, uint64(t.Origin.Time))
	}
	return dst
}

func (r *Reader) content(flags byte, t *topology.Tuple) {
	if t.Row, t.Fields = flags&flagRow != 0, r.value(); flags&flagSource != 0 {
		source := r.Text()
		if source == "" {
			t.Written, source = r.written(), r.Text()
		}
		t.Source = value.Trusted(source)
	}
	if flags&flagExecutors != 0 {
		t.Origin.Executors = r.Text()
	}
	if flags&flagRows != 0 {
		t.Origin.Rows = r.Text()
	}
	if flags&flagTrack != 0 {
		if t.Origin.Track = r.Uint64(); t.Origin.Track == 0 {
			if t.Origin.Parked, t.Origin.Track = true, r.Uint64(); t.Origin.Track == 0 {
				t.Origin.Parked, t.Origin.Recovered, t.Origin.Track = false, true, r.Uint64()
			}
		}
		if t.Origin.Position = r.Uvarint(); t.Origin.Track == 0 {
			r.Fail(ErrDamaged)
		}
	}
	if t.Origin.Named = flags&flagNamed != 0; flags&flagTime != 0 {
		t.Origin.Time = int64(r.Uvarint())
	}
}
