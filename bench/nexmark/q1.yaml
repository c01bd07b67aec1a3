# Currency conversion: every bid, with its price times 0.908.
# Dividing last keeps the three decimals exact, where the float 0.908 would not.
name: q1
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  converted:
    type: jq
    parallelism: 2
    inputs: [events]
    query: '.body | select(.kind == "bid") | {auction, bidder, price: (.price * 908 / 1000), time, extra}'
  out: {type: file, inputs: [converted], path: "${OUTPUT}"}
