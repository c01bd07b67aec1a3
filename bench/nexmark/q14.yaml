# Calculation: the bids whose converted price is in a range, with the part of the day and how often "c" is in the padding.
# The original counts those letters in a user-defined function.
name: q14
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  calculated:
    type: jq
    parallelism: 2
    inputs: [events]
    query: |
      .body | select(.kind == "bid")
      | (.price * 908 / 1000) as $price
      | select($price > 1000000 and $price < 50000000)
      | (.time / 1000 | gmtime[3]) as $hour
      | {
          auction, bidder, price: $price, time, extra,
          time_type: (if $hour >= 8 and $hour <= 18 then "dayTime" elif $hour <= 6 or $hour >= 20 then "nightTime" else "otherTime" end),
          c_count: (.extra | indices("c") | length)
        }
  out: {type: file, inputs: [calculated], path: "${OUTPUT}"}
