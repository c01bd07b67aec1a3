# Auction statistics: a day's bids in each auction, in all and in three bands, and their least, greatest, mean and total price.
# The result updates: a row replaces the earlier one of its auction and day. The mean is rounded down.
name: q17
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  days:
    type: window
    parallelism: 2
    inputs: [bids]
    key: .body.auction
    time: .body.time
    size: 1d
    emit: 2s
    aggregate:
      bids: {count: .}
      low_bids: {count: .body | select(.price < 10000)}
      middle_bids: {count: .body | select(.price >= 10000 and .price < 1000000)}
      high_bids: {count: .body | select(.price >= 1000000)}
      min: {min: .body.price}
      max: {max: .body.price}
      avg: {avg: .body.price}
      sum: {sum: .body.price}
  out:
    type: file
    inputs: [days]
    path: ${OUTPUT}
    value: {jq: '{auction: .key, day: .start[:10], bids, low_bids, middle_bids, high_bids, min, max, avg: (.avg | floor), sum}'}
