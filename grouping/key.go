package grouping

import (
	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/topology/value"
)

// Groups is the number of key groups. A key belongs to one group for good, and
// a task owns a range of groups, so what is stored by group can follow a change
// of parallelism. It is also the highest parallelism.
const Groups = 1024

// Key hashes the values of a key. The result is never zero, is the same for
// equal values, and is the same in every process and release.
func Key(values ...value.Value) uint64 {
	var canonical []byte
	for _, v := range values {
		canonical = v.AppendCanonical(canonical)
	}
	return Hash(canonical)
}

// Hash is [Key] for values that are in canonical form already.
func Hash(canonical []byte) uint64 { return max(xxh3.Hash(canonical), 1) }

// Group returns the key group of a key.
func Group(key uint64) int { return int(key % Groups) }

// Owner returns which of a bolt's tasks owns a key group.
func Owner(group, tasks int) int { return group * tasks / Groups }
