package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/topology"
)

// chunkBytes is the size of one read.
const chunkBytes = 256 << 10

// source gives an input's bytes.
type source interface {
	// read returns the next bytes, valid until it is called again, or an error.
	read(ctx context.Context) ([]byte, error)
	io.Closer
}

// disk is a regular file, read from its start.
type disk struct {
	file   *os.File
	chunk  []byte
	offset int64
	// size is what the file had when it was opened.
	size int64
	// tail is the last bytes that were read.
	tail []byte
	// growing says that the file does not end where its bytes do for now.
	growing bool
}

var (
	errRewritten = errors.New("the file was cut short or rewritten while it was being read; run again once it is complete")
	errNoMoreYet = errors.New("the file has nothing more yet")
)

// tailBytes is how much is read again after each read, to see that the file is still
// the one that the earlier reads came from.
const tailBytes = 4 << 10

func (d *disk) read(ctx context.Context) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	n, err := d.file.ReadAt(d.chunk, d.offset)
	again := make([]byte, len(d.tail))
	if _, err := d.file.ReadAt(again, d.offset-int64(len(again))); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	changed := !bytes.Equal(again, d.tail)
	if n > 0 && !changed {
		d.offset, d.tail = d.offset+int64(n), append(d.tail[:0], d.chunk[max(n-tailBytes, 0):n]...)
		return d.chunk[:n], nil
	}
	if info, statErr := d.file.Stat(); changed || statErr == nil && info.Size() < d.size {
		return nil, errRewritten
	}
	if d.growing && errors.Is(err, io.EOF) {
		return nil, errNoMoreYet
	}
	return nil, err
}

func (d *disk) Close() error { return d.file.Close() }

// place is a point between two records.
type place struct {
	// Ref is that of the record before it. Each record's is one more.
	Ref uint64
	// ID is that record's, and Previous the ID before. Each derives from the one
	// before and the record's text, so an ID vouches for all records up to it.
	ID, Previous topology.ID
}

// reader makes numbered and identified records of a source.
type reader struct {
	name string
	// lines names the input in dead letters.
	lines  *topology.Place
	source source
	in     buffer
	format recordFormat
	at     place
	// chain is the ID of the last record that does not stand aside, and asides how
	// many have.
	chain  topology.ID
	asides uint64
	// oversize is set while the reader is within a record that it cannot hold.
	oversize *oversize
}

func newReader(c Config, name string, src source, start place) (*reader, error) {
	charset, err := c.charset()
	r := &reader{
		name: name, lines: &topology.Place{Name: filepath.Base(name), Unit: "line"}, source: src, at: start, chain: start.ID,
		in:     buffer{verbatim: c.Format == topology.FormatBytes, charset: charset, line: 1, endingsFrom: 1},
		format: &lines{format: c.Format, wholeArrays: c.WholeArrays, namedTable: tableName.MatchString(c.Path)},
	}
	if c.Format == FormatCSV {
		r.format = newTable(c)
	}
	return r, err
}

// next sets rec as [recordFormat.cut] returns it, and moves r.at past the record.
func (r *reader) next(rec *record, last bool) error {
	if err := r.cut(rec, last || r.in.ended); err != nil {
		return r.errorAt(r.in.line, err)
	}
	if rec.aside {
		r.at = place{r.at.Ref + 1, r.at.ID.Child(rec.sum, 0), r.at.ID}
		r.asides++
	} else if rec.raw != nil {
		r.chain = r.chain.Child(rec.sum, 0)
		r.at = place{r.at.Ref + 1, r.chain, r.at.ID}
	}
	return nil
}

// cut adds to the format's cut what all formats share.
func (r *reader) cut(rec *record, last bool) (err error) {
	if r.oversize == nil {
		*rec, err = r.format.cut(&r.in, last)
		if rec.raw != nil {
			rec.sum = topology.ID(xxh3.Hash128(rec.raw))
			if r.in.damaged(rec.raw, rec.line+rec.breaks) {
				rec.lost = errNoCharacter
			}
			if rec.breaks > 0 {
				rec.raw = r.in.asWritten(rec.raw, rec.line)
			}
		}
		if err != nil || rec.raw != nil || !r.in.full() {
			return err
		}
		findEnd, err := r.format.overflow(&r.in)
		if err != nil {
			return err
		}
		r.oversize = &oversize{findEnd: findEnd, excerpt: bytes.Clone(r.in.all()[:2*excerptBytes]), line: r.in.line}
	}
	*rec = r.oversize.discard(&r.in, last)
	if rec.raw != nil {
		r.oversize = nil
	}
	return nil
}

// appendFields is [recordFormat.appendFields] within the limit for a tuple. Its error
// names the input and the line.
func (r *reader) appendFields(dst []byte, rec *record) ([]byte, error) {
	if rec.lost == nil {
		fields, err := r.format.appendFields(dst, rec.raw)
		switch {
		case len(fields)-len(dst) > topology.MaxTupleBytes:
			rec.lost = errTooLarge
		case err != nil:
			return fields, r.errorAt(rec.line, err)
		default:
			return fields, nil
		}
	}
	return appendPartial(dst, rec.raw), r.errorAt(rec.line, fmt.Errorf("%w; %w", rec.lost, errPartial))
}

// fill waits for more input. At its end it sets r.in.ended.
func (r *reader) fill(ctx context.Context) error {
	chunk, err := r.source.read(ctx)
	if errors.Is(err, io.EOF) {
		err = r.in.finish()
	} else if err == nil {
		err = r.in.feed(chunk)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", r.name, err)
	}
	return nil
}

// skipTo passes over the records before the one that ends at p. If the input does not
// have them, it stops once it has passed as many, or at the end.
func (r *reader) skipTo(ctx context.Context, p place) error {
	for r.at.ID != p.Previous && r.at.Ref-r.asides < p.Ref-1 {
		var rec record
		err := r.next(&rec, false)
		if err == nil && rec.raw == nil {
			if r.in.ended {
				return nil
			}
			err = r.fill(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) errorAt(line int, err error) error {
	return fmt.Errorf("%s: line %d: %w", r.name, line, err)
}
