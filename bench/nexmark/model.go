package nexmark

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A model computes a query's result from all of the input at once, in the plainest way.
// The rows are in no particular order.
type model func(*Input) []row

type row = map[string]any

const tenSeconds = 10_000 // in milliseconds, as all times are

func q0(in *Input) []row { return each(in.bids, briefBid) }

func q1(in *Input) []row {
	return each(in.bids, func(b Bid) row { return merge(briefBid(b), row{"price": converted(b)}) })
}

func q2(in *Input) []row {
	chosen := where(in.bids, func(b Bid) bool { return b.Auction%123 == 0 })
	return each(chosen, func(b Bid) row { return row{"auction": b.Auction, "price": b.Price} })
}

func q3(in *Input) (rows []row) {
	people := groupBy(in.people, func(p Person) int64 { return p.ID })
	for _, a := range in.auctions {
		for _, p := range people[a.Seller] {
			if a.Category == 10 && slices.Contains([]string{"OR", "ID", "CA"}, p.State) {
				rows = append(rows, row{"name": p.Name, "city": p.City, "state": p.State, "id": a.ID})
			}
		}
	}
	return rows
}

func q4(in *Input) (rows []row) {
	for category, sold := range groupBy(sales(in), func(s sale) int64 { return s.auction.Category }) {
		rows = append(rows, row{"category": category, "price": meanPrice(sold)})
	}
	return rows
}

func q5(in *Input) (rows []row) {
	windows := map[int64]map[int64]int{} // the number of bids, by the window's start and the auction
	for _, b := range in.bids {
		for start := b.Time - b.Time%2000; b.Time < start+tenSeconds; start -= 2000 {
			if windows[start] == nil {
				windows[start] = map[int64]int{}
			}
			windows[start][b.Auction]++
		}
	}
	for _, counts := range windows {
		most := slices.Max(slices.Collect(maps.Values(counts)))
		for auction, bids := range counts {
			if bids == most {
				rows = append(rows, row{"auction": auction, "bids": bids})
			}
		}
	}
	return rows
}

func q6(in *Input) (rows []row) {
	for seller, sold := range groupBy(sales(in), func(s sale) int64 { return s.auction.Seller }) {
		slices.SortStableFunc(sold, func(a, b sale) int { return cmp.Compare(a.auction.Expires, b.auction.Expires) })
		rows = append(rows, row{"seller": seller, "price": meanPrice(sold[max(0, len(sold)-10):])})
	}
	return rows
}

func q7(in *Input) (rows []row) {
	for _, bids := range groupBy(in.bids, func(b Bid) int64 { return b.Time / tenSeconds }) {
		highest := slices.Max(each(bids, price))
		rows = append(rows, each(where(bids, func(b Bid) bool { return b.Price == highest }), briefBid)...)
	}
	return rows
}

func q8(in *Input) (rows []row) {
	opened := groupBy(in.auctions, func(a Auction) [2]int64 { return [2]int64{a.Seller, a.Time / tenSeconds} })
	for _, p := range in.people {
		if len(opened[[2]int64{p.ID, p.Time / tenSeconds}]) > 0 {
			rows = append(rows, row{"id": p.ID, "name": p.Name, "start": format(p.Time-p.Time%tenSeconds, time.RFC3339)})
		}
	}
	return rows
}

func q9(in *Input) []row {
	return each(sales(in), func(s sale) row { return merge(bidInAuction(s.bid, s.auction), row{"id": s.auction.ID}) })
}

func q10(in *Input) []row {
	return each(in.bids, func(b Bid) row { return merge(briefBid(b), row{"day": day(b), "minute": minute(b)}) })
}

func q11(in *Input) (rows []row) {
	for bidder, bids := range groupBy(in.bids, func(b Bid) int64 { return b.Bidder }) {
		first := 0
		for i, b := range bids {
			if i == len(bids)-1 || bids[i+1].Time >= b.Time+tenSeconds {
				start, end := format(bids[first].Time, time.RFC3339Nano), format(b.Time+tenSeconds, time.RFC3339Nano)
				rows = append(rows, row{"bidder": bidder, "bids": i + 1 - first, "start": start, "end": end})
				first = i + 1
			}
		}
	}
	return rows
}

// q12 gives each bidder's total, since the windows depend on when the query runs.
func q12(in *Input) (rows []row) {
	for bidder, bids := range groupBy(in.bids, func(b Bid) int64 { return b.Bidder }) {
		rows = append(rows, row{"bidder": bidder, "bids": len(bids)})
	}
	return rows
}

func q13(in *Input) (rows []row) {
	side := groupBy(in.side, func(r SideRow) int64 { return r.Key })
	for _, b := range in.bids {
		for _, found := range side[b.Auction%10_000] {
			rows = append(rows, merge(offer(b), row{"time": b.Time, "value": found.Value}))
		}
	}
	return rows
}

func q14(in *Input) []row {
	inRange := where(in.bids, func(b Bid) bool { return converted(b) > 1e6 && converted(b) < 50e6 })
	return each(inRange, func(b Bid) row {
		part := "nightTime"
		switch hour := time.UnixMilli(b.Time).UTC().Hour(); {
		case hour == 7 || hour == 19:
			part = "otherTime"
		case hour > 7 && hour < 19:
			part = "dayTime"
		}
		return merge(briefBid(b), row{"price": converted(b), "time_type": part, "c_count": strings.Count(b.Extra, "c")})
	})
}

func q15(in *Input) (rows []row) {
	for day, bids := range groupBy(in.bids, day) {
		rows = append(rows, merge(row{"day": day}, bidCounts(bids), distinctCounts(bids)))
	}
	return rows
}

func q16(in *Input) (rows []row) {
	for key, bids := range groupBy(in.bids, func(b Bid) [2]string { return [2]string{b.Channel, day(b)} }) {
		own := row{"channel": key[0], "day": key[1], "minute": slices.Max(each(bids, minute))}
		rows = append(rows, merge(own, bidCounts(bids), distinctCounts(bids)))
	}
	return rows
}

func q17(in *Input) (rows []row) {
	for key, bids := range groupBy(in.bids, func(b Bid) [2]any { return [2]any{b.Auction, day(b)} }) {
		prices := each(bids, price)
		rows = append(rows, merge(bidCounts(bids), row{
			"auction": key[0], "day": key[1],
			"min": slices.Min(prices), "max": slices.Max(prices), "avg": sum(prices) / int64(len(prices)), "sum": sum(prices),
		}))
	}
	return rows
}

func q18(in *Input) (rows []row) {
	for _, bids := range groupBy(in.bids, func(b Bid) [2]int64 { return [2]int64{b.Bidder, b.Auction} }) {
		rows = append(rows, wholeBid(bids[len(bids)-1]))
	}
	return rows
}

func q19(in *Input) (rows []row) {
	for auction, bids := range groupBy(in.bids, auctionOf) {
		best := each(ranked(bids)[:min(10, len(bids))], wholeBid)
		for _, bid := range best {
			delete(bid, "auction")
		}
		rows = append(rows, row{"auction": auction, "bids": best})
	}
	return rows
}

func q20(in *Input) (rows []row) {
	bids := groupBy(in.bids, auctionOf)
	for _, a := range where(in.auctions, func(a Auction) bool { return a.Category == 10 }) {
		for _, b := range bids[a.ID] {
			rows = append(rows, merge(bidInAuction(b, a), row{"channel": b.Channel, "url": b.URL}))
		}
	}
	return rows
}

func q21(in *Input) (rows []row) {
	fixed := map[string]string{"Apple": "0", "Google": "1", "Facebook": "2", "Baidu": "3"}
	for _, b := range in.bids {
		if id := cmp.Or(fixed[b.Channel], must(url.Parse(b.URL)).Query().Get("channel_id")); id != "" {
			rows = append(rows, merge(offer(b), row{"channel": b.Channel, "channel_id": id}))
		}
	}
	return rows
}

func q22(in *Input) []row {
	return each(in.bids, func(b Bid) row {
		dirs := strings.Split(must(url.Parse(b.URL)).Path, "/")
		return merge(offer(b), row{"channel": b.Channel, "dir1": dirs[1], "dir2": dirs[2], "dir3": dirs[3]})
	})
}

// sale is an auction with its winning bid.
type sale struct {
	auction Auction
	bid     Bid
}

// sales returns the auctions that had a bid while they were open, in the order of their ids.
func sales(in *Input) (sold []sale) {
	bids := groupBy(in.bids, auctionOf)
	for _, a := range in.auctions {
		inTime := where(bids[a.ID], func(b Bid) bool { return a.Time <= b.Time && b.Time <= a.Expires })
		if len(inTime) > 0 {
			sold = append(sold, sale{a, ranked(inTime)[0]})
		}
	}
	return sold
}

func meanPrice(sold []sale) int64 {
	return sum(each(sold, func(s sale) int64 { return s.bid.Price })) / int64(len(sold))
}

// ranked returns the bids from the highest down, and equal ones in the order that they had.
func ranked(bids []Bid) []Bid {
	return slices.SortedStableFunc(slices.Values(bids), func(a, b Bid) int { return cmp.Compare(b.Price, a.Price) })
}

// bands returns all of the bids and those of each band of price, by the prefix of their columns.
func bands(bids []Bid) map[string][]Bid {
	return map[string][]Bid{
		"":        bids,
		"low_":    where(bids, func(b Bid) bool { return b.Price < 1e4 }),
		"middle_": where(bids, func(b Bid) bool { return b.Price >= 1e4 && b.Price < 1e6 }),
		"high_":   where(bids, func(b Bid) bool { return b.Price >= 1e6 }),
	}
}

func bidCounts(bids []Bid) row {
	counts := row{}
	for prefix, band := range bands(bids) {
		counts[prefix+"bids"] = len(band)
	}
	return counts
}

func distinctCounts(bids []Bid) row {
	counts := row{}
	for prefix, band := range bands(bids) {
		counts[prefix+"bidders"] = len(groupBy(band, func(b Bid) int64 { return b.Bidder }))
		counts[prefix+"auctions"] = len(groupBy(band, auctionOf))
	}
	return counts
}

func offer(b Bid) row    { return row{"auction": b.Auction, "bidder": b.Bidder, "price": b.Price} }
func briefBid(b Bid) row { return merge(offer(b), row{"time": b.Time, "extra": b.Extra}) }
func wholeBid(b Bid) row { return merge(briefBid(b), row{"channel": b.Channel, "url": b.URL}) }

func bidInAuction(b Bid, a Auction) row {
	return merge(offer(b), row{
		"bid_time": b.Time, "bid_extra": b.Extra,
		"item": a.Item, "description": a.Description, "initial_bid": a.InitialBid, "reserve": a.Reserve,
		"time": a.Time, "expires": a.Expires, "seller": a.Seller, "category": a.Category, "extra": a.Extra,
	})
}

func auctionOf(b Bid) int64   { return b.Auction }
func price(b Bid) int64       { return b.Price }
func converted(b Bid) float64 { return float64(b.Price*908) / 1000 }
func day(b Bid) string        { return format(b.Time, time.DateOnly) }
func minute(b Bid) string     { return format(b.Time, "15:04") }

func format(millis int64, layout string) string { return time.UnixMilli(millis).UTC().Format(layout) }
