# Average price for a category: the mean of the winning bids, rounded down.
# The result updates: a row replaces the earlier one of its category. An auction counts once it has closed.
name: q4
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
  sold:
    type: window
    parallelism: 2
    inputs: [in_time]
    key: '.auction.body | {id, category}'
    gap: 10s # so all of an auction's bids are one session, and its row is final
    aggregate: {price: {max: .bid.body.price}}
  means:
    type: window
    parallelism: 2
    inputs: [sold]
    key: .key.category
    emit: 2s
    aggregate: {price: {avg: .price}}
  out:
    type: file
    inputs: [means]
    path: ${OUTPUT}
    value: {jq: '{category: .key, price: (.price | floor)}'}
