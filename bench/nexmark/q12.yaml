# Processing time windows: how many of a person's bids arrive in each 10 seconds by the clock.
name: q12
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  counts:
    type: window
    parallelism: 2
    inputs: [bids]
    key: .body.bidder
    size: 10s
    aggregate: {bids: {count: .}}
  out:
    type: file
    inputs: [counts]
    path: ${OUTPUT}
    value: {jq: '{bidder: .key, bids, start, end}'}
