# Average price for a category: the mean of the winning bids, rounded down.
# The result updates: a row replaces the earlier one of its category. An auction counts once it has closed.
name: q4
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  auction: {type: jq, inputs: [events], query: '.body | select(.kind == "auction") | {id, category, time, expires}'}
  bid: {type: jq, inputs: [events], query: '.body | select(.kind == "bid") | {auction, price, time}'}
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
  sold:
    type: window
    parallelism: 2
    inputs: [in_time]
    key: .auction.id
    gap: 10s # so all of an auction's bids are one session, and its row is final
    aggregate: {price: {max: .bid.price}, category: {first: .auction.category}}
  means:
    type: window
    parallelism: 2
    inputs: [sold]
    key: .category
    emit: 2s
    aggregate: {price: {avg: .price}}
  out:
    type: file
    inputs: [means]
    path: ${OUTPUT}
    value: {jq: '{category: .key, price: (.price | floor)}'}
