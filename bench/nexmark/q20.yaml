# Expand bid with auction: each bid in an auction of category 10, with all that is known of that auction.
name: q20
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  route:
    type: filter
    inputs: [events]
    routes:
      - {stream: auction, when: .body.kind == "auction" and .body.category == 10}
      - {stream: bid, when: .body.kind == "bid"}
  pairs:
    type: match
    parallelism: 2
    inputs: [{from: route, stream: auction, fields: [body.id]}, {from: route, stream: bid, fields: [body.auction]}]
  out:
    type: file
    inputs: [pairs]
    path: ${OUTPUT}
    value:
      jq: |
        (.bid.body | {auction, bidder, price, channel, url, bid_time: .time, bid_extra: .extra})
        + (.auction.body | {item, description, initial_bid, reserve, time, expires, seller, category, extra})
