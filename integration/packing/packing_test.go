package packing

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestWholeFramesOfAFileThatIsCutAnywhere(t *testing.T) {
	for _, kind := range []Kind{Gzip, Zstd} {
		first := kind.Append(nil, []byte("first\n"))
		file := kind.Append(bytes.Clone(first), []byte(strings.Repeat("second\n", 50)))
		for size := len(first); size <= len(file); size++ {
			want := len(first)
			if size == len(file) {
				want = size
			}
			if whole, err := kind.WholeFrames(io.NewSectionReader(bytes.NewReader(file), 0, int64(size))); err != nil || whole != int64(want) {
				t.Errorf("%s, cut at %d: got %d, %v; want %d", kind, size, whole, err, want)
			}
		}
	}
}
