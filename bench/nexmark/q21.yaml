# Add channel id: the id is fixed for four channels, and otherwise comes from the URL. A bid without one is left out.
name: q21
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  identified:
    type: jq
    parallelism: 2
    inputs: [events]
    query: |
      .body | select(.kind == "bid")
      | ({apple: "0", google: "1", facebook: "2", baidu: "3"}[.channel | ascii_downcase]
          // (.url | capture("(&|^)channel_id=(?<id>[^&]*)").id)) as $id
      | {auction, bidder, price, channel, channel_id: $id}
  out: {type: file, inputs: [identified], path: "${OUTPUT}"}
