# Top ten prices: the ten highest bids in each auction, highest first, and among equals the earliest.
# The result updates: a row has an auction's whole ranking, and replaces its earlier one.
name: q19
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  ranking:
    type: window
    parallelism: 2
    inputs: [bids]
    key: .body.auction
    time: .body.time
    emit: changes
    aggregate:
      bids: {top: '.body | {bidder, price, channel, url, time, extra}', by: .body.price, n: 10}
  out:
    type: file
    inputs: [ranking]
    path: ${OUTPUT}
    value: {jq: '{auction: .key, bids}'}
