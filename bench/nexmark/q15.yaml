# Bidding statistics: a day's bids, different bidders and different auctions, in all and in three bands of price.
# The result updates: a row replaces the earlier one of its day.
name: q15
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  days:
    type: window
    inputs: [bids]
    time: .body.time
    size: 1d
    emit: 2s
    aggregate:
      bids: {count: .}
      low_bids: {count: .body | select(.price < 10000)}
      middle_bids: {count: .body | select(.price >= 10000 and .price < 1000000)}
      high_bids: {count: .body | select(.price >= 1000000)}
      bidders: {distinct: .body.bidder}
      low_bidders: {distinct: .body | select(.price < 10000) | .bidder}
      middle_bidders: {distinct: .body | select(.price >= 10000 and .price < 1000000) | .bidder}
      high_bidders: {distinct: .body | select(.price >= 1000000) | .bidder}
      auctions: {distinct: .body.auction}
      low_auctions: {distinct: .body | select(.price < 10000) | .auction}
      middle_auctions: {distinct: .body | select(.price >= 10000 and .price < 1000000) | .auction}
      high_auctions: {distinct: .body | select(.price >= 1000000) | .auction}
  out:
    type: file
    inputs: [days]
    path: ${OUTPUT}
    value: {jq: '{day: .start[:10]} + del(.key, .start, .end, .final)'}
