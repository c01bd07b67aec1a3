# Hot items: every 2 seconds, the auction with the most bids in the last 10, or all of those that tie.
name: q5
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  counts:
    type: window
    parallelism: 2
    inputs: [bids]
    key: .body.auction
    time: .body.time
    size: 10s
    slide: 2s
    aggregate: {bids: {count: .}}
  most:
    type: window
    inputs: [counts]
    size: 2s # one of the sliding windows ends in each
    aggregate: {hottest: {top: ., by: .bids, n: 1, ties: true}}
  hottest: {type: jq, inputs: [most], query: '.hottest[] | {auction: .key, bids}'}
  out: {type: file, inputs: [hottest], path: "${OUTPUT}"}
