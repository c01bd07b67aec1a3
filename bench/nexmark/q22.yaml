# Get URL directories: each bid with the first three folders of its URL.
name: q22
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  folders:
    type: jq
    parallelism: 2
    inputs: [events]
    query: |
      .body | select(.kind == "bid")
      | (.url | split("/")) as $parts
      | {auction, bidder, price, channel, dir1: $parts[3], dir2: $parts[4], dir3: $parts[5]}
  out: {type: file, inputs: [folders], path: "${OUTPUT}"}
