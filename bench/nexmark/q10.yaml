# Log to the file system: every bid, with the day and the minute that it is filed under.
# The original writes a folder for each minute. Here all rows go to one file.
name: q10
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  filed:
    type: jq
    parallelism: 2
    inputs: [events]
    query: |
      .body | select(.kind == "bid")
      | {auction, bidder, price, time, extra, day: (.time / 1000 | strftime("%F")), minute: (.time / 1000 | strftime("%R"))}
  out: {type: file, inputs: [filed], path: "${OUTPUT}"}
