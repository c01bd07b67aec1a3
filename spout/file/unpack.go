package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/galestream/gale/integration/packing"
)

// unpacked is the content of a packed file.
type unpacked struct {
	*disk
	kind    packing.Kind
	content io.ReadCloser // nil until the first read
	rest    []byte        // of the last read from the disk
	out     []byte
	err     error // comes after the bytes that came with it
}

var errCutShort = errors.New("it ends in the middle of its compressed data, so it is incomplete")

// Read gives the decompressor the file's bytes. It cannot be interrupted, since that would spoil the decompressor.
func (u *unpacked) Read(p []byte) (n int, err error) {
	if len(u.rest) == 0 {
		u.rest, err = u.disk.read(context.Background())
	}
	n = copy(p, u.rest)
	u.rest = u.rest[n:]
	return n, err
}

func (u *unpacked) read(ctx context.Context) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if u.content == nil && u.err == nil {
		if content, err := u.kind.Unpack(u); err == nil {
			u.content, u.out = content, make([]byte, chunkBytes)
		} else {
			u.err = err
		}
	}
	n := 0
	for n < len(u.out) && u.err == nil {
		var more int
		more, u.err = u.content.Read(u.out[n:])
		n += more
	}
	switch {
	case n > 0:
		return u.out[:n], nil
	case errors.Is(u.err, io.ErrUnexpectedEOF):
		return nil, errCutShort
	case errors.Is(u.err, io.EOF), errors.Is(u.err, errRewritten):
		return nil, u.err
	}
	return nil, fmt.Errorf("its name ends in %s, but it cannot be unpacked: %w", u.kind, u.err)
}

func (u *unpacked) Close() error {
	if u.content != nil {
		_ = u.content.Close() // it only frees memory
	}
	return u.disk.Close()
}

// sourceOf returns the bytes of a file as its name says that they are to be read.
func sourceOf(d *disk, name string) source {
	if kind := packing.Of(name); kind != "" {
		return &unpacked{disk: d, kind: kind}
	}
	return d
}
