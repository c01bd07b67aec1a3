# Channel statistics: the figures of q15 for each channel, with the minute of its latest bid.
# The result updates: a row replaces the earlier one of its channel and day.
name: q16
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind == "bid"}]}
  days:
    type: window
    parallelism: 2
    inputs: [bids]
    key: .body.channel
    time: .body.time
    size: 1d
    emit: 2s
    aggregate:
      latest: {max: .body.time}
      bids: {count: .}
      low_bids: {count: .body | select(.price < 10000)}
      middle_bids: {count: .body | select(.price >= 10000 and .price < 1000000)}
      high_bids: {count: .body | select(.price >= 1000000)}
      bidders: {distinct: .body.bidder}
      low_bidders: {distinct: .body | select(.price < 10000) | .bidder}
      middle_bidders: {distinct: .body | select(.price >= 10000 and .price < 1000000) | .bidder}
      high_bidders: {distinct: .body | select(.price >= 1000000) | .bidder}
      auctions: {distinct: .body.auction}
      low_auctions: {distinct: .body | select(.price < 10000) | .auction}
      middle_auctions: {distinct: .body | select(.price >= 10000 and .price < 1000000) | .auction}
      high_auctions: {distinct: .body | select(.price >= 1000000) | .auction}
  out:
    type: file
    inputs: [days]
    path: ${OUTPUT}
    value:
      jq: |
        {channel: .key, day: .start[:10], minute: (.latest / 1000 | strftime("%R"))}
        + del(.key, .start, .end, .final, .latest)
