# Bounded side input join: each bid with the value that a fixed table has for its auction modulo 10,000, if it has one.
name: q13
spouts:
  events: {type: file, path: "${EVENTS}"}
  side: {type: file, path: "${SIDE}"}
bolts:
  bids: {type: jq, inputs: [events], query: '.body | select(.kind == "bid") | {auction, bidder, price, time}'}
  lookup:
    type: table
    parallelism: 2
    inputs: [side, bids]
    rows: side
    key: .body.key // .auction % 10000
    value: .body.value
    into: value
  found: {type: filter, inputs: [lookup], routes: [{stream: default, when: .value != null}]}
  out: {type: file, inputs: [found], path: "${OUTPUT}"}
