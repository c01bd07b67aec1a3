// Package wire holds Gale's binary formats. Each begins with its version.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// ErrDamaged says that data is not in its format.
var ErrDamaged = errors.New("the data is cut short or damaged")

// AppendText appends a length, and the text.
func AppendText(dst []byte, text string) []byte {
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
	// These are of the last tuple that was read, which the next mostly shares.
	place   string
	lineage turn.Rare[turn.Lineage]
}

// formats is the range of versions that a reader takes.
type formats struct{ oldest, newest byte }

func newReader(data []byte, what string, known formats) *Reader {
	r := &Reader{Rest: string(data)}
	if got := r.byte(); r.Err == nil && (got < known.oldest || got > known.newest) {
		r.Fail(fmt.Errorf("%s have format %d, and this gale reads format %d; use a newer gale", what, got, known.newest))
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
