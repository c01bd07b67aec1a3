package aggregate

import (
	"encoding/base64"
	"iter"
	"math/bits"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

const (
	// memberBytes is the length of the longest member: a space, 120 bits of a value's hash in base64, and
	// a colon. The chance that two of a billion values share a hash is below 1 in 10^18.
	memberBytes = 22
	// bucketLoad is how many members a set has for each of its buckets.
	bucketLoad = 24
	// A set's buckets are in consecutive parts. There is room for mostSets sets of a key.
	mostBuckets, mostSets = 1 << 32, 1 << 28
	// sweepBuckets is how many buckets are deleted in one step.
	sweepBuckets = 512
)

// set is a hash set in a key's state, in which adding a member rewrites one small bucket, however
// many members there are. It grows by linear hashing: after every bucketLoad members, one more
// bucket is split in two.
//
// A bucket is a string of records. Each is a member, and any note on it. A set with one
// bucket is stored as [size, bucket], and any other as [size, the part of its first bucket].
type set struct {
	size int64
	only string
	base uint64 // zero while there is only one bucket
}

// memberOf gives the same for values that are equal as keys are: 1 equals 1.0. A whole number, as most
// ids are, stands for itself, which takes less room than a hash.
func memberOf(v value.Value) string {
	text := append(make([]byte, 0, memberBytes), ' ')
	if n, whole := smallWhole(v); whole {
		text = strconv.AppendInt(text, n, 32)
	} else {
		hash := xxh3.Hash128(v.AppendCanonical(make([]byte, 0, 64))).Bytes()
		text = base64.RawStdEncoding.AppendEncode(text, hash[:15])
	}
	return string(append(text, ':'))
}

// smallWhole returns a whole number that a float holds exactly, however it is spelt.
func smallWhole(v value.Value) (int64, bool) {
	const most = 1 << 53
	n, whole := v.Int()
	if !whole && v.Kind() == value.KindNumber {
		f, _ := v.Float()
		n = int64(max(min(f, most), -most))
		whole = float64(n) == f && value.Equal(v, value.Int(n))
	}
	return n, whole && n > -most && n < most
}

// records gives each record of a bucket, with its member.
func records(bucket string) iter.Seq2[string, string] {
	return func(yield func(record, member string) bool) {
		for bucket != "" {
			record := bucket[:1+noteEnd(bucket[1:])]
			if bucket = bucket[len(record):]; !yield(record, record[:strings.IndexByte(record, ':')+1]) {
				return
			}
		}
	}
}

// noteEnd returns where the next record begins, in text that starts within one.
func noteEnd(text string) int {
	if end := strings.IndexByte(text, ' '); end >= 0 {
		return end
	}
	return len(text)
}

func readSet(stored value.Value) set {
	var size, rest value.Value
	Unpack(stored, &size, &rest)
	if rest.Kind() == value.KindString {
		return set{size: Integer(size), only: inner(rest)}
	}
	return set{size: Integer(size), base: uint64(Integer(rest))}
}

func (s *set) append(dst []byte) []byte {
	dst = append(strconv.AppendInt(append(dst, '['), s.size, 10), ',')
	if s.base != 0 {
		return append(strconv.AppendUint(dst, s.base, 10), ']')
	}
	return append(append(append(dst, '"'), s.only...), `"]`...)
}

func (s *set) buckets() uint64 { return uint64(max(s.size-1, 0))/bucketLoad + 1 }

// bucketOf returns the bucket that a member belongs in.
func (s *set) bucketOf(member string) uint64 {
	buckets := s.buckets()
	doubled := uint64(1) << bits.Len64(buckets-1)
	n := xxh3.HashString(member) % doubled
	if n >= buckets { // that one has not been split off yet
		n -= doubled / 2
	}
	return n
}

func (s *set) read(n uint64, store *Store) string {
	if s.base == 0 {
		return s.only
	}
	bucket, _ := store.Get(s.base + n).Text()
	return bucket
}

// add adds a member unless it is there.
func (s *set) add(member string, store *Store) {
	s.update(member, store, func(string) string { return "" })
}

// update adds a member unless it is there, and replaces its note, which is empty at first.
func (s *set) update(member string, store *Store, change func(note string) string) {
	n := s.bucketOf(member)
	before, rest, found := strings.Cut(s.read(n, store), member)
	end := noteEnd(rest)
	old, after := rest[:end], rest[end:]
	note := change(old)
	if found && note == old {
		return
	}
	if s.base == 0 {
		s.only = before + member + note + after
	} else {
		store.Set(s.base+n, value.Trusted(`"`+before+member+note+after+`"`), 0)
	}
	if found {
		return
	}
	if s.size++; s.size > bucketLoad && s.size%bucketLoad == 1 {
		s.split(store)
	}
}

// split fills the bucket that the set has just gained, from the one that had its members.
func (s *set) split(store *Store) {
	added := s.buckets() - 1
	from := added - 1<<(bits.Len64(added)-1)
	both := s.read(from, store)
	if s.base == 0 {
		id := xxh3.HashStringSeed(both, store.Owner)
		for s.base == 0 || !store.Get(s.base).IsNull() {
			s.base, id = part.Sets+id%mostSets*mostBuckets, id+1
		}
		s.only = ""
	}
	stay, move := make([]byte, 0, len(both)), make([]byte, 0, len(both))
	for record, member := range records(both) {
		if s.bucketOf(member) == added {
			move = append(move, record...)
		} else {
			stay = append(stay, record...)
		}
	}
	store.Set(s.base+from, value.Trusted(`"`+string(stay)+`"`), 0)
	store.Set(s.base+added, value.Trusted(`"`+string(move)+`"`), 0)
}

// absorb moves the members of another set into s. It takes as long as the smaller set is large.
func (s *set) absorb(other set, store *Store) {
	if other.size > s.size {
		*s, other = other, *s
	}
	for n := range other.buckets() {
		for _, member := range records(other.read(n, store)) {
			s.add(member, store)
		}
	}
	other.release(store)
}

func (s *set) release(store *Store) {
	if s.base != 0 {
		sweep(s.base, s.buckets(), store)
	}
}

// sweep deletes the last buckets of a set that is no longer needed. If more are left, the first
// bucket is replaced by their number, which is due at once. So a set of millions goes in many
// small steps, each of which is a call of [Expire].
func sweep(base, buckets uint64, store *Store) {
	left := buckets - min(buckets, sweepBuckets)
	for n := left; n < buckets; n++ {
		store.Delete(base + n)
	}
	if left > 0 {
		store.Set(base, value.Int(int64(left)), topology.Beginning+2)
	}
}

// Expire takes a value of the store that has expired, and reports whether it is this package's.
func Expire(number uint64, stored value.Value, store *Store) bool {
	if number-part.Sets >= mostSets*mostBuckets {
		return false
	}
	sweep(number, uint64(Integer(stored)), store)
	return true
}
