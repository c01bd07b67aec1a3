// Package nexmark is the NEXMark benchmark for Gale: a generator of the events of an auction
// site, and the 23 queries over them, which are the topologies q0.yaml to q22.yaml.
// README.md says how to run them.
package nexmark

// Person is a new user of the site. As in the other events, Kind is the name of the type in lower
// case, times are milliseconds since 1970, and Extra only pads the event to a realistic size.
type Person struct {
	Kind  string `json:"kind"`
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Email string `json:"email"`
	City  string `json:"city"`
	State string `json:"state"`
	Time  int64  `json:"time"`
	Extra string `json:"extra"`
}

// Auction is an item that a person puts up for sale. It takes bids from Time to Expires, inclusive.
type Auction struct {
	Kind        string `json:"kind"`
	ID          int64  `json:"id"`
	Item        string `json:"item"`
	Description string `json:"description"`
	InitialBid  int64  `json:"initial_bid"`
	Reserve     int64  `json:"reserve"`
	Time        int64  `json:"time"`
	Expires     int64  `json:"expires"`
	Seller      int64  `json:"seller"`
	Category    int64  `json:"category"`
	Extra       string `json:"extra"`
}

// Bid is a person's offer in an auction. That auction may have expired, or not yet have begun.
type Bid struct {
	Kind    string `json:"kind"`
	Auction int64  `json:"auction"`
	Bidder  int64  `json:"bidder"`
	Price   int64  `json:"price"`
	Channel string `json:"channel"`
	URL     string `json:"url"`
	Time    int64  `json:"time"`
	Extra   string `json:"extra"`
}

// SideRow is a row of the table that q13 looks its bids up in.
type SideRow struct {
	Key   int64  `json:"key"`
	Value string `json:"value"`
}
