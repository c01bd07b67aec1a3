package aggregate

import (
	"encoding/base64"
	"strconv"
	"sync"

	"github.com/axiomhq/hyperloglog"
	"github.com/klauspost/compress/huff0"
	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "approx_distinct", New: func(Options) Accumulator { return new(approximate) }})
}

const (
	// registers is the size of a HyperLogLog sketch whose standard error is 0.8%.
	registers = 1 << 14
	// mostSparseBytes is where a sketch stops listing its hashes, since its registers take less room.
	mostSparseBytes = 2048
)

// The first byte of a stored sketch says what follows: the library's encoding, or that in Huffman code.
const (
	plainSketch = iota
	packedSketch
)

var huffman = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// approximate is a HyperLogLog sketch. It is stored as a string of base64, or as null while it is empty.
type approximate struct {
	sketch hyperloglog.Sketch
	filled bool
	// An estimate reads every register. So running rows share one until it could be 0.1% behind.
	estimate, addedSince uint64
	canonical            []byte
}

func (a *approximate) Load(stored value.Value) error {
	*a = approximate{filled: !stored.IsNull(), canonical: a.canonical}
	if !a.filled {
		return nil
	}
	data, err := base64.RawStdEncoding.DecodeString(stored.Plain())
	if err != nil || len(data) == 0 {
		return errDamaged
	}
	form, data := data[0], data[1:]
	if form == packedSketch {
		scratch := huffman.Get().(*huff0.Scratch)
		defer huffman.Put(scratch)
		_, data, err = huff0.ReadTable(data, scratch)
		if err == nil {
			data, err = scratch.Decoder().Decompress1X(make([]byte, 0, registers+64), data)
		}
	}
	if err != nil || a.sketch.UnmarshalBinary(data) != nil {
		return errDamaged
	}
	return nil
}

// AppendStored ignores the library's errors, which are for sketches that are empty or of unlike sizes.
func (a *approximate) AppendStored(dst []byte) []byte {
	if !a.filled {
		return append(dst, "null"...)
	}
	data, _ := a.sketch.AppendBinary([]byte{plainSketch})
	if len(data) > mostSparseBytes && len(data) < registers {
		_ = a.sketch.Merge(hyperloglog.NewNoSparse())
		data, _ = a.sketch.AppendBinary(data[:1])
	}
	if len(data) > mostSparseBytes {
		scratch := huffman.Get().(*huff0.Scratch)
		defer huffman.Put(scratch)
		packed, _, err := huff0.Compress1X(data[1:], scratch)
		if err == nil {
			data = append(append(data[:0], packedSketch), packed...)
		}
	}
	return appendBase64(dst, data)
}

func (*approximate) Try(*Input) (Size, error) { return Size{2 * registers, integerBytes}, nil }

func (a *approximate) Add(in *Input, _ *Store) bool {
	a.canonical = in.Value.AppendCanonical(a.canonical[:0])
	a.sketch.InsertHash(xxh3.Hash(a.canonical))
	a.filled, a.addedSince = true, a.addedSince+1
	return true
}

func (a *approximate) Merge(other Accumulator, _ *Store) {
	if later := other.(*approximate); later.filled {
		_ = a.sketch.Merge(&later.sketch)
		a.filled, a.estimate = true, 0
	}
}

func (a *approximate) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	if a.addedSince*1000 >= a.estimate {
		a.estimate, a.addedSince = a.sketch.Estimate(), 0
	}
	return strconv.AppendUint(dst, a.estimate, 10), nil
}
