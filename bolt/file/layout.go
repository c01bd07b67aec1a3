package file

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/galestream/gale/integration/packing"
)

// layout is what a regular file has beyond lines: frames of compressed data, or a header, or both.
// A part of a write to such a file is of no use, so each write stays whole or not at all.
type layout struct {
	packing packing.Kind
	table   bool
	// header is the one that the rows of the next write are for. verified says that the open file has it.
	header   header
	verified bool
	// whole is how much of the open file is known to be whole frames.
	whole int64
}

func (l *layout) isPlain() bool { return l.packing == "" && !l.table }

var errOtherHeader = errors.New("the file has got another header meanwhile")

// prepare returns what to write for some records, and the file's size. The caller holds the lock.
func (r *regular) prepare(records []byte) (data []byte, size int64, err error) {
	if r.packing == "" {
		size, err = r.endLine()
	} else {
		size, err = r.endFrame()
	}
	switch {
	case err != nil || !r.table:
	case size == 0:
		records = append(r.header.line(), records...)
	case !r.verified:
		var found header
		if found, err = r.readHeader(); err == nil && !slices.Equal(found, r.header) {
			r.header, err = found, errOtherHeader
		}
	}
	if r.verified = err == nil; r.packing != "" {
		records = r.packing.Append(nil, records)
	}
	return records, size, err
}

// endFrame removes the half frame of a writer that was killed, behind which nothing could be read. None of that was acknowledged.
func (r *regular) endFrame() (size int64, err error) {
	info, err := r.file.Stat()
	if err != nil {
		return 0, err
	}
	if size = info.Size(); size < r.whole {
		r.whole = 0
	}
	more, err := r.packing.WholeFrames(io.NewSectionReader(r.file, r.whole, size-r.whole))
	if err != nil {
		return 0, fmt.Errorf("%s is not a sound %s file, so nothing could be read that was added to it; move it away: %w", r.path, r.packing, err)
	}
	if r.whole += more; r.whole < size {
		err = truncate(r.file, r.path, r.whole)
	}
	return r.whole, err
}

// readHeader returns the header of the open file, or nil if that has none yet.
func (r *regular) readHeader() (header, error) {
	content, err := r.packing.Unpack(io.NewSectionReader(r.file, 0, 1<<62))
	if err == nil {
		defer content.Close()
		var found header
		if found, err = readHeader(content); err == nil {
			return found, nil
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil
	}
	return nil, fmt.Errorf("reading the header of %s: %w", r.path, err)
}

// columns implements [output].
func (r *regular) columns(otherwise header) (_ header, err error) {
	if err := r.reopen(); err != nil {
		return nil, err
	}
	if !r.verified {
		if r.header, err = r.readHeader(); r.header == nil {
			r.header = otherwise
		}
	}
	return r.header, err
}
