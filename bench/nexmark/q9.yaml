# Winning bids: each auction with the highest bid that came while it was open, and among equals the earliest.
# The result updates: a row replaces the earlier one with its id.
name: q9
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  route:
    type: filter
    inputs: [events]
    routes:
      - {stream: auction, when: .body.kind == "auction"}
      - {stream: bid, when: .body.kind == "bid"}
  pairs:
    type: match
    parallelism: 2
    inputs: [{from: route, stream: auction, fields: [body.id]}, {from: route, stream: bid, fields: [body.auction]}]
    time: .body.time
    within: 10s # no auction lasts as long
  in_time:
    type: filter
    inputs: [pairs]
    routes: [{stream: default, when: .auction.body.time <= .bid.body.time and .bid.body.time <= .auction.body.expires}]
  leading:
    type: window
    parallelism: 2
    inputs: [in_time]
    key: .auction.body.id
    time: .bid.body.time
    emit: each
    aggregate: {best: {top: ., by: .bid.body.price, n: 1}}
  out:
    type: file
    inputs: [leading]
    path: ${OUTPUT}
    value:
      jq: |
        .best[0]
        | (.auction.body | {id, item, description, initial_bid, reserve, time, expires, seller, category, extra})
          + (.bid.body | {auction, bidder, price, bid_time: .time, bid_extra: .extra})
