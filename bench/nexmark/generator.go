package nexmark

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// Generator makes events. The same settings always give the same ones.
type Generator struct {
	Seed uint64
	// FirstID is the id of the first person, and of the first auction.
	FirstID int64
	// Start is the time of the first event, and Interval the time from each to the next.
	Start    time.Time
	Interval time.Duration
	// LongestAuction is at least a millisecond. The queries q4, q6 and q9 need it to be under 10 seconds.
	LongestAuction time.Duration
}

// Standard returns the benchmark's usual settings, with 10,000 events a second.
func Standard() Generator {
	return Generator{
		Seed: 1, FirstID: 1000, Start: time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC),
		Interval: time.Second / 10_000, LongestAuction: time.Second / 3,
	}
}

const (
	// Each round of events is one person, then the auctions, and then bids.
	eventsInRound   = 50
	auctionsInRound = 3
	// An event refers to one of the latest people or auctions, or to one of the next few.
	activePeople   = 1000
	activeAuctions = 100
	idsAhead       = 10
	// Of each run of this many ids, one is hot: it gets much of the traffic until the next run begins.
	hotRun = 100
	// The average size of each kind's values, in bytes. A bid's channel and URL come on top.
	personBytes, auctionBytes, bidBytes = 200, 500, 100

	rareChannels = 10_000
)

var (
	hotChannels = []string{"Apple", "Google", "Facebook", "Baidu"}
	states      = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
	cities      = []string{"Tucson", "Fresno", "San Diego", "Nampa", "Eugene", "Salem", "Tacoma", "Spokane", "Casper", "Laramie"}
	givenNames  = []string{"Ada", "Bruno", "Chiara", "Dev", "Elif", "Farid", "Greta", "Hiro", "Imani", "Jonas"}
	surnames    = []string{"Alvarez", "Brandt", "Chen", "Dubois", "Eze", "Fischer", "Gupta", "Haddad", "Ito", "Jensen"}
)

// Events gives the first n events in order of time. Each is a [Person], an [Auction] or a [Bid].
func (g Generator) Events(n int) iter.Seq[any] {
	return func(yield func(any) bool) {
		s := newSite(g)
		for i := range n {
			now := g.Start.Add(time.Duration(i) * g.Interval).UnixMilli()
			var event any
			switch place := i % eventsInRound; {
			case place == 0:
				event = s.person(now)
			case place <= auctionsInRound:
				event = s.auction(now)
			default:
				event = s.bid(now)
			}
			if !yield(event) {
				return
			}
		}
	}
}

// StandardSideRows is the usual size of the side table, which then has a row for every bid.
const StandardSideRows = 10_000

// SideRows gives the n rows of a side table, whose keys count from 0.
func SideRows(n int) iter.Seq[SideRow] {
	return func(yield func(SideRow) bool) {
		for key := range n {
			if !yield(SideRow{Key: int64(key), Value: strconv.Itoa(key)}) {
				return
			}
		}
	}
}

// site is the state of one sequence of events.
type site struct {
	Generator
	random           *rand.Rand
	people, auctions int64 // how many there have been
	hot, rare        []channel
	letters          string // random ones, from which all other text is cut
}

// channel is a way by which bids come in.
type channel struct{ name, url string }

func newSite(g Generator) *site {
	s := &site{Generator: g, random: rand.New(rand.NewPCG(g.Seed, 0))}
	letters := make([]byte, 1<<16)
	for i := range letters {
		letters[i] = 'a' + byte(s.random.IntN(26))
	}
	s.letters = string(letters)
	for _, name := range hotChannels {
		s.hot = append(s.hot, channel{name, s.url()})
	}
	for i := range rareChannels {
		c := channel{"channel-" + strconv.Itoa(i), s.url()}
		if s.chance(0.9) {
			c.url += "&channel_id=" + strconv.Itoa(int(s.random.Int32()))
		}
		s.rare = append(s.rare, c)
	}
	return s
}

func (s *site) person(now int64) Person {
	p := Person{
		Kind: "person", ID: s.FirstID + s.people, Time: now,
		Name:  pick(s, givenNames) + " " + pick(s, surnames),
		Email: s.text(3, 7) + "@" + s.text(3, 5) + ".example",
		City:  pick(s, cities), State: pick(s, states),
	}
	p.Extra = s.padding(personBytes, 2, p.Name, p.Email, p.City, p.State)
	s.people++
	return p
}

func (s *site) auction(now int64) Auction {
	a := Auction{
		Kind: "auction", ID: s.FirstID + s.auctions, Time: now,
		Item: s.text(3, 20), Description: s.text(3, 100), InitialBid: s.price(),
		Expires:  now + 1 + s.random.Int64N(s.LongestAuction.Milliseconds()),
		Seller:   s.activeID(s.people, activePeople),
		Category: 10 + s.random.Int64N(5),
	}
	if s.chance(0.75) {
		a.Seller = s.hotID(s.people)
	}
	a.Reserve = a.InitialBid + s.price()
	a.Extra = s.padding(auctionBytes, 7, a.Item, a.Description)
	s.auctions++
	return a
}

func (s *site) bid(now int64) Bid {
	b := Bid{
		Kind: "bid", Time: now, Price: s.price(), Extra: s.padding(bidBytes, 4),
		Auction: s.activeID(s.auctions, activeAuctions), Bidder: s.activeID(s.people, activePeople),
	}
	if s.chance(0.5) {
		b.Auction = s.hotID(s.auctions)
	}
	if s.chance(0.75) {
		b.Bidder = s.hotID(s.people) + 1 // not the hot seller
	}
	from := pick(s, s.rare)
	if s.chance(0.5) {
		from = pick(s, s.hot)
	}
	b.Channel, b.URL = from.name, from.url
	return b
}

// hotID returns the first id of the latest run, when count ids have been given out.
func (s *site) hotID(count int64) int64 { return s.FirstID + (count-1)/hotRun*hotRun }

// activeID returns one of the latest ids or of the next few, when count have been given out.
func (s *site) activeID(count, active int64) int64 {
	active = min(active, count)
	return s.FirstID + count - active + s.random.Int64N(active+idsAhead)
}

// price is from 100 to 100,000,000, and as likely in each power of ten.
func (s *site) price() int64 { return int64(math.Round(100 * math.Pow(10, 6*s.random.Float64()))) }

func (s *site) url() string {
	return fmt.Sprintf("https://www.bid.example/%s/%s/%s/item.htm?query=1", s.text(3, 4), s.text(3, 4), s.text(3, 4))
}

// padding brings an event to about the given size, where each of its numbers counts as 8 bytes.
func (s *site) padding(size, numbers int, texts ...string) string {
	size -= 8 * numbers
	for _, text := range texts {
		size -= len(text)
	}
	return s.text(size-size/5, size+size/5)
}

func (s *site) text(shortest, longest int) string {
	length := shortest + s.random.IntN(longest-shortest+1)
	return s.letters[s.random.IntN(len(s.letters)-length):][:length]
}

func (s *site) chance(p float64) bool { return s.random.Float64() < p }

func pick[T any](s *site, from []T) T { return from[s.random.IntN(len(from))] }
