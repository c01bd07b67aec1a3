# Find last bid: each person's latest bid in each auction.
# The result updates: a row replaces the earlier one of its bidder and auction.
name: q18
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  latest:
    type: window
    parallelism: 2
    inputs: [bids]
    key: '[.body.bidder, .body.auction]'
    time: .body.time
    emit: 2s
    aggregate: {bid: {last: '.body | {auction, bidder, price, channel, url, time, extra}'}}
  out:
    type: file
    inputs: [latest]
    path: ${OUTPUT}
    value: {jq: .bid}
