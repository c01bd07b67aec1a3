package cache

import "github.com/zeebo/xxh3"

const (
	// The filters of all spaces take at most one part in filterShare of the memory.
	filterShare = 8
	// A layer has a word for every keysPerWord keys, and is then wrong about 3% of other keys.
	keysPerWord = 8
	firstWords  = 256
)

// filter knows most of the keys that a space has never had, and so spares them a search of the disk.
// Those are the new keys, nearly all keys while a log is being loaded, and the id of each tuple.
//
// It is a Bloom filter that grows by layers, each twice the last. It forgets no key. When it
// would take more memory than filters may have, it gives up for good.
type filter struct {
	cache  *Cache
	layers [][]uint64
	room   int // for keys in the last layer
	gaveUp bool
}

// locate returns a number that picks a key's word in each layer, and its bits in that word.
func locate(key []byte) (word, bits uint64) {
	h := xxh3.Hash(key)
	return h >> 24, 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

// mayHave is true for every key that was added.
func (f *filter) mayHave(key []byte) bool {
	word, bits := locate(key)
	for _, layer := range f.layers {
		if layer[word&uint64(len(layer)-1)]&bits == bits {
			return true
		}
	}
	return f.gaveUp
}

func (f *filter) add(key []byte) {
	if f.mayHave(key) || f.room == 0 && !f.grow() {
		return
	}
	word, bits := locate(key)
	layer := f.layers[len(f.layers)-1]
	layer[word&uint64(len(layer)-1)] |= bits
	f.room--
}

// grow adds a layer, or gives up.
func (f *filter) grow() bool {
	words := firstWords << len(f.layers)
	f.layers, f.room = append(f.layers, make([]uint64, words)), words*keysPerWord
	if f.cache.filters.Add(8*int64(words)) > f.cache.Memory/filterShare {
		f.giveUp()
	}
	return !f.gaveUp
}

// giveUp frees the filter's memory.
func (f *filter) giveUp() {
	for _, layer := range f.layers {
		f.cache.filters.Add(-8 * int64(len(layer)))
	}
	f.layers, f.gaveUp = nil, true
}
