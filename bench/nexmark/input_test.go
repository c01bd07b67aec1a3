package nexmark

import (
	"iter"
	"math"
	"slices"
	"testing"
	"time"
)

// newInput lets adjust change each bid first.
func newInput(t *testing.T, events iter.Seq[any], sideRows int, adjust func(*Bid)) *Input {
	all := slices.Collect(events)
	for i, event := range all {
		if bid, ok := event.(Bid); ok {
			adjust(&bid)
			all[i] = bid
		}
	}
	in, err := NewInput(t.TempDir(), all, sideRows)
	check(t, err)
	return in
}

// aroundMidnight is 42 seconds of events, at a rate that is low enough for a quick test. Its ids
// pass 10,000, and the side table has a row for only some of them. Every second price is
// rounded to one digit, so that some are equal and some are on the edge of a band.
func aroundMidnight(t *testing.T) *Input {
	g := Standard()
	g.FirstID, g.Start = 9940, time.Date(2026, time.March, 1, 23, 59, 37, 0, time.UTC)
	g.Interval, g.LongestAuction = 14*time.Millisecond, 9*time.Second
	round := false
	return newInput(t, g.Events(3000), 100, func(b *Bid) {
		round = !round
		if round {
			unit := math.Pow10(int(math.Log10(float64(b.Price))))
			b.Price = int64(math.Ceil(float64(b.Price)/unit) * unit)
		}
	})
}

// dayOfBursts has four bids at once every 10 minutes, for 25 hours. So it has bids in every hour of
// the day, bids with equal times, and windows in which auctions have equally many bids.
func dayOfBursts(t *testing.T) *Input {
	g := Standard()
	g.Interval = 150 * time.Second
	return newInput(t, g.Events(600), 0, func(b *Bid) { b.Time -= b.Time % (4 * g.Interval).Milliseconds() })
}

// standardInput is what the benchmark reads.
func standardInput(t *testing.T, events int) *Input {
	return newInput(t, Standard().Events(events), StandardSideRows, func(*Bid) {})
}
