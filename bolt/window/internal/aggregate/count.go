package aggregate

import (
	"strconv"

	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "count", New: func(Options) Accumulator { return new(count) }})
}

// count is stored as a number, or as null while it is zero.
type count struct{ n int64 }

func (c *count) Load(stored value.Value) error {
	c.n = Integer(stored)
	return nil
}

func (c *count) AppendStored(dst []byte) []byte {
	if c.n == 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendInt(dst, c.n, 10)
}

func (*count) Try(*Input) (Size, error) { return Size{integerBytes, integerBytes}, nil }

func (c *count) Add(*Input, *Store) bool {
	c.n++
	return true
}

func (c *count) Merge(other Accumulator, _ *Store) { c.n += other.(*count).n }

func (c *count) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	return strconv.AppendInt(dst, c.n, 10), nil
}
