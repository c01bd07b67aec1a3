# Selection: the prices that are bid in every 123rd auction.
name: q2
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  chosen:
    type: jq
    parallelism: 2
    inputs: [events]
    query: '.body | select(.kind == "bid" and .auction % 123 == 0) | {auction, price}'
  out: {type: file, inputs: [chosen], path: "${OUTPUT}"}
