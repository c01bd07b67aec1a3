package rabbitmq

import "slices"

// tags is the delivery tags of one channel that the broker has not been answered
// for, in rising order.
type tags []uint64

// settle removes those of done that a cumulative ack covers, and returns that ack, or
// zero, and the others, which are behind a tag that stays. It sorts done, which must be
// among the tags, and of which singles is a part.
func (t *tags) settle(done []uint64) (cumulative uint64, singles []uint64) {
	slices.Sort(done)
	open, singles := *t, done
	for len(singles) > 0 && singles[0] == open[0] {
		cumulative, open, singles = open[0], open[1:], singles[1:]
	}
	*t = open
	return cumulative, singles
}

// remove takes out gone, which is in rising order.
func (t *tags) remove(gone []uint64) {
	if len(gone) == 0 {
		return
	}
	first, _ := slices.BinarySearch(*t, gone[0])
	kept := (*t)[:first]
	for _, tag := range (*t)[first:] {
		if len(gone) > 0 && tag == gone[0] {
			gone = gone[1:]
		} else {
			kept = append(kept, tag)
		}
	}
	*t = kept
}

// above counts the tags that are greater than tag.
func (t tags) above(tag uint64) int {
	i, _ := slices.BinarySearch(t, tag+1)
	return len(t) - i
}
