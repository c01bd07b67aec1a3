# Bounded side input join: each bid with the value that a fixed table has for its auction modulo 10,000, if it has one.
name: q13
spouts:
  events: {type: file, path: "${EVENTS}"}
  side: {type: file, path: "${SIDE}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  lookup:
    type: table
    parallelism: 2
    inputs: [side, bids]
    rows: side
    key: .body.key // .body.auction % 10000
    value: .body.value
    into: value
  found:
    type: jq
    parallelism: 2
    inputs: [lookup]
    query: 'select(.value != null) | (.body | {auction, bidder, price, time}) + {value}'
  out: {type: file, inputs: [found], path: "${OUTPUT}"}
