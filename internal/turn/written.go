package turn

import (
	"slices"

	"github.com/galestream/gale/topology/tupleid"
)

// writtenParts has the parts that a batch has written, in order for each key. It is filled only
// when a bolt scans, and may have parts whose change was taken back.
type writtenParts struct {
	// upTo is how many of the batch's changes it has had.
	upTo int
	// byKey has places in lists. Those beyond its length are kept for later batches.
	byKey tupleid.Map[int]
	lists [][]uint64
}

func (w *writtenParts) reset() {
	w.upTo = 0
	w.byKey.Clear()
}

func (w *writtenParts) catchUp(changes []Change) {
	for ; w.upTo < len(changes); w.upTo++ {
		change := &changes[w.upTo]
		place, isNew := w.byKey.Add(change.Key.ID)
		if isNew {
			*place = w.byKey.Len() - 1
			if *place == len(w.lists) {
				w.lists = append(w.lists, nil)
			}
			w.lists[*place] = w.lists[*place][:0]
		}
		if i, found := slices.BinarySearch(w.lists[*place], change.Part); !found {
			w.lists[*place] = slices.Insert(w.lists[*place], i, change.Part)
		}
	}
}

// next returns a key's lowest part that is at least from.
func (w *writtenParts) next(key tupleid.ID, from uint64) (part uint64, found bool) {
	place := w.byKey.Find(key)
	if place == nil {
		return 0, false
	}
	list := w.lists[*place]
	if i, _ := slices.BinarySearch(list, from); i < len(list) {
		return list[i], true
	}
	return 0, false
}
