package aggregate

import (
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/bolt/window/internal/part"
	"github.com/galestream/gale/topology/tupleid"
	"github.com/galestream/gale/topology/value"
)

func init() {
	define(Function{Name: "distinct", New: func(Options) Accumulator { return new(distinct) }, NewTally: newDistinctTally})
}

// distinct is stored as the set of its values.
type distinct struct {
	seen set
	// added has the hashes of the texts that a large set has got since it was loaded, so that their repeats read no bucket.
	added tupleid.Map[struct{}]
}

func (d *distinct) Load(stored value.Value) error {
	d.seen = readSet(stored)
	d.added.Clear()
	return nil
}

func (d *distinct) AppendStored(dst []byte) []byte { return d.seen.append(dst) }

func (*distinct) Try(*Input) (Size, error) {
	return Size{bucketLoad*(memberBytes+1) + 2*integerBytes, integerBytes}, nil
}

func (d *distinct) Add(in *Input, store *Store) bool {
	before := d.seen.size
	if before > bucketLoad {
		if _, isNew := d.added.Add(tupleid.ID(xxh3.HashString128(in.Value.JSON()))); !isNew {
			return false
		}
	}
	d.seen.add(memberOf(in.Value), store)
	return d.seen.size > before
}

func (d *distinct) Merge(other Accumulator, store *Store) {
	d.seen.absorb(other.(*distinct).seen, store)
}

func (d *distinct) AppendResult(dst []byte, _ *Store) ([]byte, error) {
	return strconv.AppendInt(dst, d.seen.size, 10), nil
}

// Release implements [Releaser].
func (d *distinct) Release(store *Store) { d.seen.release(store) }

// MostTallies is how many of a bolt's aggregates may have a [Tally].
const MostTallies = 256

// distinctTally counts the distinct values of sliding windows without ever uniting sets. For each
// tuple it finds the windows that did not have the value yet, and adds one to their counts.
//
// To find them, the windows are grouped in blocks of as many as one tuple is in. A tuple's windows
// are then the first few of a block, or the last few. So each block has a set of values, and the
// note on a value is the gap between those two runs: the windows that lack it.
//
// The counts are a tree, so that adding to a run of windows changes few of them. A count on level 0
// is for one window, and a count on each higher level is for pageCounts times as many. A window's
// result is the sum over all levels. Neighbouring counts are stored together, as a page.
type distinctTally struct {
	id            uint64
	block, levels int64
}

const (
	pageBits   = 4
	pageCounts = 1 << pageBits
	// setLevel stands in place of a level in the part of a block's set.
	setLevel = 15
)

func newDistinctTally(id int, windows *grid.Grid) Tally {
	t := &distinctTally{id: uint64(id), block: windows.Length / windows.Step}
	for t.block>>(pageBits*t.levels) > 0 {
		t.levels++
	}
	return t
}

// partOf returns the part of a page, or of a block's set.
func (t *distinctTally) partOf(level, n int64) uint64 {
	return part.Tallies + t.id<<53 + uint64(level)<<49 + uint64(n)%(1<<49)
}

func (t *distinctTally) Add(in *Input, windows grid.Range, open int64, store *Store) {
	member := memberOf(in.Value)
	for block := grid.FloorDiv(open, t.block); block*t.block < windows.To; block++ {
		first, at := block*t.block, t.partOf(setLevel, block)
		from, to := max(windows.From-first, 0), min(windows.To-first, t.block)
		values := readSet(store.Get(at))
		before := values
		values.update(member, store, func(note string) string {
			lacking := t.readGap(note)
			t.raise(max(first+max(from, lacking.From), open), first+min(to, lacking.To), store)
			if from == 0 {
				lacking.From = max(lacking.From, to)
			} else {
				lacking.To = min(lacking.To, from)
			}
			return strconv.FormatInt(lacking.From, 10) + "-" + strconv.FormatInt(lacking.To, 10)
		})
		if values != before {
			store.Set(at, value.Trusted(string(values.append(nil))), 0)
		}
	}
}

func (t *distinctTally) readGap(note string) grid.Range {
	from, to, found := strings.Cut(note, "-")
	if !found {
		return grid.Range{To: t.block}
	}
	return grid.Range{From: Integer(value.Trusted(from)), To: Integer(value.Trusted(to))}
}

// raise adds one to the results of the windows from one up to another.
func (t *distinctTally) raise(from, to int64, store *Store) {
	for level := int64(0); from < to; level++ {
		// The counts that fill whole pages are left to the next level.
		above := grid.Range{From: (from + pageCounts - 1) >> pageBits, To: to >> pageBits}
		ragged := min(above.From<<pageBits, to)
		t.raisePage(level, from, ragged, store)
		t.raisePage(level, max(above.To<<pageBits, ragged), to, store)
		from, to = above.From, above.To
	}
}

// raisePage adds one to some counts that are on one page.
func (t *distinctTally) raisePage(level, from, to int64, store *Store) {
	if from >= to {
		return
	}
	at := t.partOf(level, from>>pageBits)
	counts := readPage(store.Get(at))
	for n := from; n < to; n++ {
		counts[n&(pageCounts-1)]++
	}
	text := append(make([]byte, 0, 8*pageCounts), '[')
	for _, count := range counts {
		text = strconv.AppendInt(separate(text), count, 10)
	}
	store.Set(at, value.Trusted(string(append(text, ']'))), 0)
}

func readPage(stored value.Value) (counts [pageCounts]int64) {
	for i, count := range stored.Elements() {
		counts[i] = Integer(count)
	}
	return counts
}

func (t *distinctTally) AppendResult(dst []byte, n int64, store *Store) []byte {
	var total int64
	for level := range t.levels {
		total += readPage(store.Get(t.partOf(level, n>>pageBits)))[n&(pageCounts-1)]
		n >>= pageBits
	}
	return strconv.AppendInt(dst, total, 10)
}

func (t *distinctTally) Advance(n, next int64, store *Store) {
	if block := grid.FloorDiv(n, t.block); block != grid.FloorDiv(next, t.block) {
		values := readSet(store.Get(t.partOf(setLevel, block)))
		values.release(store)
		store.Delete(t.partOf(setLevel, block))
	}
	for level := range t.levels {
		n, next = n>>pageBits, next>>pageBits
		if n != next {
			store.Delete(t.partOf(level, n))
		}
	}
}
