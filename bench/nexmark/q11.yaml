# User sessions: how many bids a person makes before a pause of 10 seconds.
name: q11
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  sessions:
    type: window
    parallelism: 2
    inputs: [bids]
    key: .body.bidder
    time: .body.time
    gap: 10s
    aggregate: {bids: {count: .}}
  out:
    type: file
    inputs: [sessions]
    path: ${OUTPUT}
    value: {jq: '{bidder: .key, bids, start, end}'}
