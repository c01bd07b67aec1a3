package file

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/galestream/gale/topology"
)

// ctrlZ is what DOS programs, and copy /a, end a text file with.
const ctrlZ = 0x1a

var byteOrderMark = []byte("\uFEFF")

var errNoCharacter = errors.New("it has bytes that are no character in its encoding; check the setting encoding")

// ending is an index into endingTexts.
type ending byte

const (
	endsInLF ending = iota
	endsInCR
	endsInCRLF
)

var endingTexts = [...]string{"\n", "\r", "\r\n"}

// buffer holds input that was read and is not yet part of a record. Unless it
// is verbatim, that is decoded text in which every line ends in LF.
type buffer struct {
	verbatim bool
	charset  transform.Transformer // nil for UTF-8
	decoder  io.WriteCloser        // writes to the buffer; nil if the input needs none
	afterCR  bool
	head     []byte // the input's first bytes, up to headBytes
	lastByte byte   // of the input so far
	// speltAt is the first line in which UTF-16 input spells U+FFFD itself, or zero.
	speltAt int

	// endings has how each line ended in the input, from the line endingsFrom on.
	endings     []ending
	endingsFrom int

	data []byte
	// data[start:end] is whole lines, and data[end:] the beginning of the next.
	start, end int
	// line is the number of the line at start.
	line  int
	ended bool
	// fed counts bytes of input, and taken bytes of data.
	fed, taken int64
}

// feed adds the next part of the input.
func (b *buffer) feed(chunk []byte) (err error) {
	if len(chunk) == 0 {
		return nil
	}
	if len(b.head) < headBytes && !b.verbatim {
		b.head = append(b.head, chunk[:min(len(chunk), headBytes-len(b.head))]...)
		if err := refuseBinary(b.head); err != nil {
			return err
		}
	}
	// Every byte-order mark starts with 0xEF or above. Other input must avoid
	// BOMOverride, which would hold back a first line of under three bytes.
	if b.fed == 0 && !b.verbatim && (b.charset != nil || chunk[0] >= 0xEF) {
		b.decoder = transform.NewWriter(b, unicode.BOMOverride(cmp.Or[transform.Transformer](b.charset, transform.Nop)))
	}
	b.fed += int64(len(chunk))
	if b.decoder == nil {
		_, err = b.Write(chunk)
		return err
	}
	if i := indexSpelt(b.lastByte, chunk); i >= 0 && b.speltAt == 0 {
		if _, err := b.decoder.Write(chunk[:i]); err != nil {
			return err
		}
		b.speltAt, chunk = b.line+bytes.Count(b.lines(), []byte{'\n'}), chunk[i:]
	}
	b.lastByte = chunk[len(chunk)-1]
	_, err = b.decoder.Write(chunk)
	return err
}

// indexSpelt returns where in chunk the first U+FFFD of UTF-16 ends, in either byte
// order, or -1. previous is the byte before chunk.
func indexSpelt(previous byte, chunk []byte) int {
	if previous != 0xFD && bytes.IndexByte(chunk, 0xFD) < 0 {
		return -1
	}
	for i, c := range chunk {
		if min(previous, c) == 0xFD && max(previous, c) == 0xFF {
			return i
		}
		previous = c
	}
	return -1
}

// damaged reports whether text, which ends on that line, has a U+FFFD that the
// decoder put in place of bytes that are no character.
func (b *buffer) damaged(text []byte, line int) bool {
	if b.decoder == nil || b.speltAt != 0 && line >= b.speltAt || bytes.HasPrefix(b.head, byteOrderMark) {
		return false
	}
	return (b.charset != nil || b.head[0] >= 0xFE) && bytes.Contains(text, []byte(string(utf8.RuneError)))
}

// finish ends the input, and with it the last line.
func (b *buffer) finish() (err error) {
	if b.decoder != nil {
		err = b.decoder.Close()
	}
	if last := len(b.data) - 1; !b.verbatim && last >= b.end && b.data[last] == ctrlZ {
		b.data = b.data[:last]
	}
	if b.end < len(b.data) {
		b.data = append(b.data, '\n')
	}
	b.end, b.ended = len(b.data), true
	return err
}

// Write takes decoded text. It invalidates what lines returned.
func (b *buffer) Write(text []byte) (int, error) {
	if b.start > 0 {
		b.data = append(b.data[:0], b.data[b.start:]...)
		b.start, b.end = 0, b.end-b.start
	}
	if done := min(b.line-b.endingsFrom, len(b.endings)); done > 0 {
		b.endings, b.endingsFrom = append(b.endings[:0], b.endings[done:]...), b.endingsFrom+done
	}
	before := len(b.data)
	if b.verbatim {
		b.data = append(b.data, text...)
	} else {
		b.appendWithLF(text)
	}
	if i := bytes.LastIndexByte(b.data[before:], '\n'); i >= 0 {
		b.end = before + i + 1
	}
	return len(text), nil
}

func (b *buffer) appendWithLF(text []byte) {
	for len(text) > 0 {
		if b.afterCR && text[0] == '\n' {
			text = text[1:]
			if len(b.endings) > 0 {
				b.endings[len(b.endings)-1] = endsInCRLF
			}
		}
		var part []byte
		part, text, b.afterCR = bytes.Cut(text, []byte{'\r'})
		b.data = append(b.data, part...)
		b.endings = append(b.endings, make([]ending, bytes.Count(part, []byte{'\n'}))...) // each endsInLF
		if b.afterCR {
			b.data, b.endings = append(b.data, '\n'), append(b.endings, endsInCR)
		}
	}
}

// asWritten returns text, which was taken from that line on since the last feed,
// with the line breaks that it had in the input.
func (b *buffer) asWritten(text []byte, line int) []byte {
	written := make([]byte, 0, len(text))
	for _, ending := range b.endings[line-b.endingsFrom:] {
		part, rest, found := bytes.Cut(text, []byte{'\n'})
		if !found {
			break
		}
		written, text = append(append(written, part...), endingTexts[ending]...), rest
	}
	return append(written, text...)
}

// all returns all that is waiting, which may end within a line.
func (b *buffer) all() []byte { return b.data[b.start:] }

// lines returns the whole lines that are waiting, each with its LF.
func (b *buffer) lines() []byte { return b.data[b.start:b.end] }

// firstLine returns the first of those without its LF, and false if there is none.
func (b *buffer) firstLine() ([]byte, bool) {
	i := bytes.IndexByte(b.lines(), '\n')
	return b.data[b.start : b.start+max(i, 0)], i >= 0
}

// take removes size bytes, which span that many lines, and the LF after them.
func (b *buffer) take(size, lines int) {
	b.start += size + 1
	b.taken += int64(size + 1)
	b.line += lines
}

// drop removes size bytes, which may end within a line.
func (b *buffer) drop(size int) {
	b.take(size-1, bytes.Count(b.all()[:size], []byte{'\n'}))
	b.end = max(b.end, b.start)
}

// full reports whether more is waiting than any one tuple could hold.
func (b *buffer) full() bool { return b.waiting() > topology.MaxTupleBytes }

// waiting is the number of bytes not yet taken.
func (b *buffer) waiting() int { return len(b.data) - b.start }
