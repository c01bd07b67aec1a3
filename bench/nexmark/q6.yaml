# Average selling price by seller: the mean of the winning bids in a seller's last ten auctions to close, rounded down.
# The result updates: a row replaces the earlier one of its seller.
name: q6
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  auction: {type: jq, inputs: [events], query: '.body | select(.kind == "auction") | {id, seller, time, expires}'}
  bid: {type: jq, inputs: [events], query: '.body | select(.kind == "bid") | {auction, price, time}'}
  pairs:
    type: match
    parallelism: 2
    inputs: [{from: auction, fields: [id]}, {from: bid, fields: [auction]}]
    time: .time
    within: 10s # no auction lasts as long
  in_time:
    type: filter
    inputs: [pairs]
    routes: [{stream: default, when: .auction.time <= .bid.time and .bid.time <= .auction.expires}]
  sold:
    type: window
    parallelism: 2
    inputs: [in_time]
    key: '.auction | {id, seller, expires}'
    gap: 10s # so all of an auction's bids are one session, and its row is final
    aggregate: {price: {max: .bid.price}}
  latest:
    type: window
    parallelism: 2
    inputs: [sold]
    key: .key.seller
    emit: each
    aggregate:
      prices: {top: .price, by: .key.expires * 1000000000 + .key.id, n: 10} # by expiry, and then by id
  out:
    type: file
    inputs: [latest]
    path: ${OUTPUT}
    value: {jq: '{seller: .key, price: (.prices | add / length | floor)}'}
