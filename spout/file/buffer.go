package file

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ctrlZ is what DOS programs, and copy /a, end a text file with.
const ctrlZ = 0x1a

var byteOrderMark = []byte("\uFEFF")

// buffer holds input that was read and is not yet part of a record. Unless it
// is verbatim, that is decoded text in which every line ends in LF.
type buffer struct {
	verbatim bool
	charset  transform.Transformer // nil for UTF-8
	decoder  io.WriteCloser        // writes to the buffer; nil if the input needs none
	afterCR  bool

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
	// Every byte-order mark starts with 0xEF or above. Other input must avoid
	// BOMOverride, which would hold back a first line of under three bytes.
	if b.fed == 0 && !b.verbatim && (b.charset != nil || chunk[0] >= 0xEF) {
		if b.charset == nil {
			b.charset = transform.Nop
		}
		b.decoder = transform.NewWriter(b, unicode.BOMOverride(b.charset))
	}
	b.fed += int64(len(chunk))
	if b.decoder != nil {
		_, err = b.decoder.Write(chunk)
	} else {
		_, err = b.Write(chunk)
	}
	return err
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
		}
		var line []byte
		line, text, b.afterCR = bytes.Cut(text, []byte{'\r'})
		b.data = append(b.data, line...)
		if b.afterCR {
			b.data = append(b.data, '\n')
		}
	}
}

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

// waiting is the number of bytes not yet taken.
func (b *buffer) waiting() int { return len(b.data) - b.start }

// scale turns bytes taken into bytes of input. It is an estimate where decoding
// changes the length.
func (b *buffer) scale() float64 {
	return float64(b.fed) / float64(max(b.taken+int64(b.waiting()), 1))
}
