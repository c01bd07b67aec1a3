package nexmark

import (
	"iter"
	"math"
	"slices"
	"testing"
	"time"
)

// input is what a query reads, both in files for the engine and in memory for a model.
type input struct {
	files    files
	people   []Person
	auctions []Auction
	bids     []Bid
	side     []SideRow
}

// newInput lets adjust change each bid first.
func newInput(t *testing.T, events iter.Seq[any], sideRows int, adjust func(*Bid)) *input {
	in := &input{side: slices.Collect(SideRows(sideRows))}
	all := slices.Collect(events)
	for i, event := range all {
		switch event := event.(type) {
		case Person:
			in.people = append(in.people, event)
		case Auction:
			in.auctions = append(in.auctions, event)
		case Bid:
			adjust(&event)
			all[i], in.bids = event, append(in.bids, event)
		}
	}
	in.files = writeFiles(t, slices.Values(all), slices.Values(in.side))
	return in
}

// aroundMidnight is 42 seconds of events, at a rate that is low enough for a quick test. Its ids
// pass 10,000, and the side table has a row for only some of them. Every second price is
// rounded to one digit, so that some are equal and some are on the edge of a band.
func aroundMidnight(t *testing.T) *input {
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
func dayOfBursts(t *testing.T) *input {
	g := Standard()
	g.Interval = 150 * time.Second
	return newInput(t, g.Events(600), 0, func(b *Bid) { b.Time -= b.Time % (4 * g.Interval).Milliseconds() })
}

// standardInput is what the benchmark reads.
func standardInput(t *testing.T, events int) *input {
	return newInput(t, Standard().Events(events), StandardSideRows, func(*Bid) {})
}
