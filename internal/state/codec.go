package state

import (
	"encoding/binary"
	"errors"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/topology"
)

var errDamaged = errors.New("the data is cut short or damaged")

func appendID(dst []byte, id topology.ID) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, id.Hi), id.Lo)
}

func appendInt(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// reader takes values from the front of a string. Once it has failed, all are zero.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = "", true }

func (r *reader) take(n uint64) (taken string) {
	if n > uint64(len(r.rest)) {
		r.fail()
		return ""
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) uint64() uint64 {
	if b := r.take(8); b != "" {
		return binary.LittleEndian.Uint64([]byte(b))
	}
	return 0
}

func (r *reader) text() string { return r.take(r.uvarint()) }

func (r *reader) id() topology.ID { return topology.ID{Hi: r.uint64(), Lo: r.uint64()} }

// upTo reads a number that cannot be above most.
func (r *reader) upTo(most int) int {
	n := r.uvarint()
	if n > uint64(most) {
		r.fail()
		return 0
	}
	return int(n)
}

// count reads how many items follow, each of at least a byte.
func (r *reader) count() int { return r.upTo(len(r.rest)) }

func (r *reader) group() int { return r.upTo(grouping.Groups - 1) }
