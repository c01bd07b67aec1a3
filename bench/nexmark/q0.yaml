# Pass through: every bid, as it is. This measures the cost of reading and writing.
name: q0
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids:
    type: jq
    parallelism: 2
    inputs: [events]
    query: '.body | select(.kind == "bid") | {auction, bidder, price, time, extra}'
  out: {type: file, inputs: [bids], path: "${OUTPUT}"}
