# Highest bid: the bid with the highest price in each 10 seconds, or all of those that tie.
name: q7
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  highest:
    type: window
    inputs: [bids]
    time: .body.time
    size: 10s
    aggregate: {price: {max: .body.price}}
  pairs:
    type: match
    parallelism: 2
    inputs: [{from: bids, fields: [body.price]}, {from: highest, fields: [price]}]
    time: .body.time // .end
    within: 10s
  winners:
    type: jq
    parallelism: 2
    inputs: [pairs]
    query: |
      (.highest.start | fromdate * 1000) as $start
      | .bids.body | select($start <= .time and .time < $start + 10000) | {auction, bidder, price, time, extra}
  out: {type: file, inputs: [winners], path: "${OUTPUT}"}
