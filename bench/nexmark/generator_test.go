package nexmark

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheSeedDecidesTheEvents(t *testing.T) {
	g := Standard()
	first := slices.Collect(g.Events(200))
	if !slices.Equal(first, slices.Collect(g.Events(300))[:200]) {
		t.Error("one seed gave different events")
	}
	g.Seed++
	if slices.Equal(first, slices.Collect(g.Events(200))) {
		t.Error("two seeds gave the same events")
	}
}

func TestTheStandardEventsHaveNexmarksProportions(t *testing.T) {
	const events = 10_000
	in := standardInput(t, events)
	ofBids := func(is func(Bid) bool) float64 { return float64(len(where(in.bids, is))) / float64(len(in.bids)) }
	for _, c := range []struct {
		what              string
		got, want, within float64
	}{
		{"people", float64(len(in.people)), 200, 0},
		{"auctions", float64(len(in.auctions)), 600, 0},
		{"bids", float64(len(in.bids)), 9200, 0},
		{"milliseconds to the last event", float64(in.bids[len(in.bids)-1].Time - in.people[0].Time), 999, 0},
		{"share of hot auctions", ofBids(func(b Bid) bool { return b.Auction%100 == 0 }), 0.5, 0.02},
		{"share of hot bidders", ofBids(func(b Bid) bool { return b.Bidder%100 == 1 }), 0.75, 0.02},
		{"share of hot channels", ofBids(func(b Bid) bool { return !strings.HasPrefix(b.Channel, "channel-") }), 0.5, 0.02},
		{"share of prices below 10,000", ofBids(func(b Bid) bool { return b.Price < 10_000 }), 1.0 / 3, 0.02},
		{"bytes a line", float64(must(os.Stat(in.Events)).Size()) / events, 280, 15},
	} {
		if math.Abs(c.got-c.want) > c.within {
			t.Errorf("%s: got %v, want %v within %v", c.what, c.got, c.want, c.within)
		}
	}
}
