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
    aggregate: {bids: {top: .body, by: .body.price, n: 1, ties: true}}
  winners: {type: jq, inputs: [highest], query: '.bids[] | {auction, bidder, price, time, extra}'}
  out: {type: file, inputs: [winners], path: "${OUTPUT}"}
