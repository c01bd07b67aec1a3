// Package packing reads and writes files that are compressed, as their names say.
package packing

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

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

// Each frame that Append makes begins with a label, which ends with the frame's length in four bytes. So half a frame of
// Gale's can be told from a damaged one, and from another program's. Readers pass over a label: in gzip it is a header
// with an extra field, and in zstd a skippable frame.
var labels = map[Kind]string{
	Gzip: "\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff\x08\x00Ga\x04\x00",
	Zstd: "\x5e\x2a\x4d\x18\x08\x00\x00\x00Gale",
}

const lengthBytes = 4

// Append appends data as one frame.
func (k Kind) Append(dst, data []byte) []byte {
	start := len(dst)
	switch k {
	case Gzip:
		out, w := bytes.NewBuffer(dst), gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(out)
		w.Extra, w.ModTime = []byte("Ga\x04\x00...."), time.Unix(0, 0)
		_, _ = w.Write(data) // writing to memory cannot fail
		_ = w.Close()
		dst = out.Bytes()
	case Zstd:
		dst = zstdEncoder().EncodeAll(data, append(dst, labels[k]+"...."...))
	default:
		return append(dst, data...)
	}
	binary.LittleEndian.PutUint32(dst[start+len(labels[k]):], uint32(len(dst)-start))
	return dst
}

// WholeFrames returns how many bytes at the start of a packed file are whole frames. Whatever follows
// those is the beginning of a frame of [Kind.Append]. If it is anything else, there is an error.
func (k Kind) WholeFrames(file *io.SectionReader) (whole int64, _ error) {
	r, label, skip := bufio.NewReaderSize(file, 64<<10), labels[k], skipZstd
	if k == Gzip {
		skip = skipGzip
	}
	for whole < file.Size() {
		start, err := r.Peek(len(label) + lengthBytes)
		isOwn := strings.HasPrefix(label, string(start[:min(len(start), len(label))]))
		if isOwn && (errors.Is(err, io.EOF) || err == nil && whole+int64(binary.LittleEndian.Uint32(start[len(label):])) > file.Size()) {
			break
		}
		if err := skip(r); err != nil {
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
