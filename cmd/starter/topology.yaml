# yaml-language-server: $schema=gale.schema.json
# Reads orders, one a line, and prints a line for each large one.
name: "NAME"

spouts:
  orders:
    type: file
    path: "NAME.jsonl"

bolts:
  route:
    type: filter
    inputs: [orders]
    routes:
      - {stream: large, when: .body.total > 500}
      - {stream: small}

  report:
    type: file
    inputs: [route.large]
    path: "-" # standard output
    format: text
    value: "Large order from {{ .body.customer }}: {{ .body.total }}"
