package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/galestream/gale/integration/packing"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// settle is how long a file must have stood still to count as complete.
const settle = 2 * time.Second

// mark is a [place] in the little room that thousands of them may take.
type mark struct {
	Records  uint64
	Last     uint64
	Previous uint64
}

func markOf(p place) mark { return mark{p.Ref, p.ID.Lo, p.Previous.Lo} }

// version tells whether a file has changed.
type version struct {
	Size     int64
	Modified int64
}

func versionOf(info fs.FileInfo) version { return version{info.Size(), info.ModTime().UnixNano()} }

// remembered is what the checkpoint has of a file.
type remembered struct {
	Path  string
	Inode uint64
	// Seed is random, and begins the chain of its records' ids. Track changes if a position comes to mean another record.
	Seed  uint64
	Track uint64
	Acked mark
	// Done is the version of which all is acknowledged, if there is one.
	Done version
}

// member is one file of a [folder]. It is a partition, with ids and a watermark of its own.
type member struct {
	// The folder's mu guards these.
	remembered
	// pending counts its messages that are not acknowledged, and floor is Acked as it was last saved.
	pending int
	floor   uint64
	// read is the version that was read to its end, or zero, and now the one that the last look found.
	read, now version
	// active says that it is open, and listedAt is when it was last open or had a message pending.
	active   bool
	listedAt time.Time
	through  int64

	// These belong to Next. at is how far the reading has come.
	at mark
	// lost says that the file at its path has turned out to be another, gone that its own is nowhere to be
	// found, and rotated that its own has got another name.
	lost, gone, rotated bool
	// leaving is when the path was found to match it no longer, or zero.
	leaving time.Time
	*cursor // nil unless it is open
}

// cursor is an open file.
type cursor struct {
	*reader
	disk *disk
	// repeat says that the next record should be the last that was read before.
	repeat bool
	// resting is since when it has had nothing more to read, or zero.
	resting time.Time
	warned  bool
	// cutOff says that what is left of a followed file may be half a line.
	cutOff bool
	fault  error // which ends the reading, after the records before it
}

var errOtherFile = errors.New("it does not begin with the records that were read")

// open opens a file as the member's, and leaves the reader at the last record that was read. Reading up to
// there proves that the file is the member's, perhaps grown, renamed or packed. If it is not, the error is [errOtherFile].
func (m *member) open(ctx context.Context, c Config, path string) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	own := &cursor{disk: &disk{file: file, chunk: make([]byte, chunkBytes), growing: packing.Of(path) == ""}, repeat: m.at.Records > 0}
	c.Path = path
	if own.reader, err = newReader(c, path, sourceOf(own.disk, path), place{ID: topology.ID{Lo: m.Seed}}); err != nil {
		return errors.Join(err, file.Close())
	}
	own.lines.Name = path // files in different folders may have one name
	for err == nil && own.at.Ref+1 < m.at.Records {
		var rec record
		if err = own.next(&rec, false); err == nil && rec.raw == nil {
			if err = io.EOF; !own.in.ended {
				err = own.fill(ctx)
			}
		}
	}
	if err == nil && (!own.repeat || own.at.ID.Lo == m.at.Previous) {
		m.cursor = own
		return nil
	}
	_ = own.source.Close() // it was only read
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errOtherFile
}

// goesOn reports whether a file that was just opened also has the last record that was read, and passes over that.
func (m *member) goesOn(ctx context.Context) bool {
	for m.repeat {
		var rec record
		if err := m.next(&rec, false); err != nil || rec.raw == nil && (m.in.ended || m.fill(ctx) != nil) {
			return false
		}
		m.repeat = rec.raw == nil
	}
	return m.at.Records == 0 || markOf(m.reader.at) == m.at
}

func (m *member) close() {
	if m.cursor != nil {
		_ = m.source.Close() // it was only read
		m.cursor = nil
	}
}

// gather appends to a batch the records that are at hand, up to most in all.
func (m *member) gather(b *batch, most int, field []byte) error {
	for len(b.messages) < most && len(b.text) < batchBytes {
		var rec record
		if err := m.next(&rec, false); err != nil || rec.raw == nil {
			return err
		}
		at := markOf(m.reader.at)
		if m.repeat {
			if m.repeat = false; at == m.at {
				continue
			} else if at.Records == 1 {
				return errOtherFile
			}
			b.regrown = true
		}
		if rec.doubt != nil {
			return m.errorAt(rec.line, rec.doubt)
		}
		var err error
		b.text, err = m.appendFields(b.text, &rec)
		if m.cutOff {
			err = m.errorAt(rec.line, errors.New("the file was rotated or removed while this line had no line break, so it may be half a line"))
		}
		if len(field) > 0 {
			b.text = append(b.text[:len(b.text)-1], field...)
		}
		m.at = at
		b.add(topology.Message{ID: m.reader.at.ID, Position: at.Records, Place: m.lines, Number: uint64(rec.line), Err: err}, at)
	}
	return nil
}

// batch is messages of one file, whose fields are parts of one text.
type batch struct {
	messages []topology.Message
	marks    []mark
	ends     []int
	text     []byte
	// regrown says that its first message is a last line which had no line break when it was read, and is longer now.
	regrown bool
}

func (b *batch) reset(buf []topology.Message) {
	*b = batch{messages: buf[:0], marks: b.marks[:0], ends: b.ends[:0], text: b.text[:0]}
}

// add takes a message whose fields have just been appended to text.
func (b *batch) add(m topology.Message, at mark) {
	b.messages, b.marks, b.ends = append(b.messages, m), append(b.marks, at), append(b.ends, len(b.text))
}

// seal gives the messages their fields.
func (b *batch) seal() {
	text, start := string(b.text), 0
	for i, end := range b.ends {
		b.messages[i].Fields, start = value.Indexed(text[start:end]), end
	}
}
