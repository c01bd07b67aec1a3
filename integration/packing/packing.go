// Package packing reads and writes files that are compressed, as their names say.
package packing

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Kind is a way to compress a file. It is the ending of the file's name, or empty for a plain file.
type Kind string

// The kinds. In both, a file may be any number of frames in a row, each of which is complete in itself.
const (
	Gzip Kind = ".gz"
	Zstd Kind = ".zst"
)

// Of returns the kind that a path's ending names.
func Of(path string) Kind {
	if kind := Kind(strings.ToLower(filepath.Ext(path))); kind == Gzip || kind == Zstd {
		return kind
	}
	return ""
}

// maxWindow bounds the memory that a zstd file can ask for. It is the zstd command's own limit.
const maxWindow = 128 << 20

// Unpack returns a reader of the content. A file that is cut short gives [io.ErrUnexpectedEOF].
func (k Kind) Unpack(r io.Reader) (io.ReadCloser, error) {
	switch k {
	case Gzip:
		return gzip.NewReader(r)
	case Zstd:
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20)) // the option is valid
		return encoder
	})
)

// Append appends data as one frame.
func (k Kind) Append(dst, data []byte) []byte {
	switch k {
	case Gzip:
		out, w := bytes.NewBuffer(dst), gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(out)
		_, _ = w.Write(data) // writing to memory cannot fail
		_ = w.Close()
		return out.Bytes()
	case Zstd:
		return zstdEncoder().EncodeAll(data, dst)
	}
	return append(dst, data...)
}

// WholeFrames returns how many bytes at the start of a packed file are whole frames. Whatever follows
// those is the beginning of a frame. If it is anything else, there is an error.
func (k Kind) WholeFrames(file *io.SectionReader) (whole int64, _ error) {
	r := bufio.NewReaderSize(file, 64<<10)
	for whole < file.Size() {
		skip := skipZstd
		if k == Gzip {
			skip = skipGzip
		}
		if err := skip(r); errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return whole, err
		}
		read, _ := file.Seek(0, io.SeekCurrent) // which cannot fail
		whole = read - int64(r.Buffered())
	}
	return whole, nil
}

func skipGzip(r *bufio.Reader) error {
	frame, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	frame.Multistream(false)
	_, err = io.Copy(io.Discard, frame)
	return err
}

// skipZstd goes from block to block by their sizes, since the library does not tell where a frame ends.
func skipZstd(r *bufio.Reader) error {
	var frame zstd.Header
	start, _ := r.Peek(zstd.HeaderMaxSize) // Decode reports one that is too short
	if err := frame.Decode(start); err != nil {
		return err
	}
	if _, err := r.Discard(frame.HeaderSize + int(frame.SkippableSize)); err != nil || frame.Skippable {
		return err
	}
	for last := false; !last; {
		var b [3]byte
		if _, err := io.ReadFull(r, b[:]); err != nil {
			return err
		}
		header := int(b[0]) | int(b[1])<<8 | int(b[2])<<16
		size, repeatsOneByte := header>>3, header>>1&3 == 1
		if repeatsOneByte {
			size = 1
		}
		if last = header&1 == 1; last && frame.HasCheckSum {
			size += 4
		}
		if _, err := r.Discard(size); err != nil {
			return err
		}
	}
	return nil
}
