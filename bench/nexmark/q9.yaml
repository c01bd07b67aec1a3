# Winning bids: each auction with the highest bid that came while it was open, and among equals the earliest.
# The result updates: a row replaces the earlier one with its id.
name: q9
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  auction: {type: jq, inputs: [events], query: '.body | select(.kind == "auction") | del(.kind)'}
  bid: {type: jq, inputs: [events], query: '.body | select(.kind == "bid") | {auction, bidder, price, time, extra}'}
  pairs:
    type: match
    parallelism: 2
    inputs: [{from: auction, fields: [id]}, {from: bid, fields: [auction]}]
    time: .time
    within: 10s # no auction lasts as long
  in_time:
    type: filter
    inputs: [pairs]
    routes: [{stream: default, when: .auction.time <= .bid.time and .bid.time <= .auction.expires}]
  leading:
    type: window
    parallelism: 2
    inputs: [in_time]
    key: .auction.id
    time: .bid.time
    emit: changes
    aggregate: {best: {top: ., by: .bid.price, n: 1}}
  out:
    type: file
    inputs: [leading]
    path: ${OUTPUT}
    value: {jq: '.best[0] | .auction + (.bid | {auction, bidder, price, bid_time: .time, bid_extra: .extra})'}
