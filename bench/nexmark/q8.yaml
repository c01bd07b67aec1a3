# Monitor new users: the people who joined and opened an auction in the same 10 seconds.
name: q8
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  no_bids: {type: filter, inputs: [events], routes: [{stream: default, when: .body.kind != "bid"}]}
  people:
    type: window
    parallelism: 2
    inputs: [no_bids]
    key: .body.seller // .body.id
    time: .body.time
    size: 10s
    aggregate:
      name: {first: .body.name} # only a person has a name
      auctions: {count: .body.seller} # and only an auction a seller
  new_sellers:
    type: jq
    parallelism: 2
    inputs: [people]
    query: 'select(.name != null and .auctions > 0) | {id: .key, name, start}'
  out: {type: file, inputs: [new_sellers], path: "${OUTPUT}"}
