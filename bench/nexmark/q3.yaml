# Local item suggestion: who in Oregon, Idaho or California sells in category 10, and in which auctions?
name: q3
spouts:
  events: {type: file, path: "${EVENTS}"}
bolts:
  route:
    type: filter
    inputs: [events]
    routes:
      - {stream: person, when: '.body | .kind == "person" and (.state | IN("OR", "ID", "CA"))'}
      - {stream: auction, when: '.body | .kind == "auction" and .category == 10'}
  selling:
    type: match
    parallelism: 2
    inputs: [{from: route, stream: person, fields: [body.id]}, {from: route, stream: auction, fields: [body.seller]}]
  out:
    type: file
    inputs: [selling]
    path: ${OUTPUT}
    value: {jq: '(.person.body | {name, city, state}) + {id: .auction.body.id}'}
