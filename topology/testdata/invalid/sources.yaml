name: n
integrations: {g: {type: gateway, url: x}}
spouts:
  orders: {type: lines, id: .source.orders.body}
  other: {type: ports, streams: {default: [record]}}
bolts:
  route:
    type: filter
    inputs: [orders, other]
    routes:
      - {stream: a, when: .source.ordres.body}
      - {stream: b, when: .source.orders.bdy or .source.orders.total or $source.other.key}
      - {stream: c, when: .source.ip}
      - {stream: d, when: .source.orders.records}
      - {stream: e, when: (.source | .orders.body) or (.source | .ip) or (.source as $s | $s.other)}
    checks:
      - .source.route.body
      - {js: "context.source['nobody']?.body"}
    script: |
      function processRow(rowNo, row, ctx) {
        return {a: ctx.source.orders.body, b: ctx.source.orders.headers}
      }
  text:
    type: sms
    integration: g
    to: x
    inputs: [route.a]
    text:
      fine: "{{ .source.route.anything }}"
      far: [1, "Order {{ .source.orders.body }}"]
  called: {type: sms, integration: g, to: x, text: {js: context.source.orders}}
  unsure: {type: sms, integration: g, to: x, inputs: [orders], text: {jq: "(., .body) | .source.orders"}}
  follows: {type: sms, integration: g, to: x, inputs: [ordes], text: {jq: .source.orders}}

# Messages:
# 4:25: spout "orders" uses ".source.orders", but a spout has no parents
# 11:21: bolt "route" uses ".source.ordres", but it has no such parent; did you mean "orders"?
# 12:21: bolt "route" uses ".source.orders.bdy", but what it reads of "orders" has only the field "body"; did you mean ".source.orders.body"?
# 12:21: bolt "route" uses ".source.orders.total", but what it reads of "orders" has only the field "body"; did you mean ".source.orders.body.total"?
# 12:21: bolt "route" uses "$source.other.key", but what it reads of "other" has only the field "record"; did you mean a member of "$source.other.record"?
# 13:21: bolt "route" uses ".source.ip", but it has no such parent; the parents are "orders" and "other"; for a member of the tuple's own field named source, begin with .["source"]
# 14:21: bolt "route" uses ".source.orders.records", but what it reads of "orders" has only the field "body"; did you mean ".source.orders.body.records"?
# 15:21: bolt "route" reads "orders" of .source alone, which is the tuple's own field; write .source.orders or $source for the parent's event, or .["source"] for the field
# 15:21: bolt "route" reads "other" of .source alone, which is the tuple's own field; write .source.other or $source for the parent's event, or .["source"] for the field
# 17:9: bolt "route" uses ".source.route", but a bolt is not its own parent; in its checks and its script, its output is the row itself
# 18:9: bolt "route" uses "context.source.nobody", but it has no such parent; the parents are "orders" and "other"
# 19:5: bolt "route" uses "context.source.orders.headers" at # 21, but what it reads of "orders" has only the field "body"; did you mean "context.source.orders.body.headers"?
# 30:16: bolt "text" uses ".source.orders", but "orders" is not a direct parent; it reads only "route", so pass the value on from there
# 31:46: bolt "called" uses "context.source.orders", but it has no inputs, and so no parents
# 32:64: bolt "unsure": text: jq `(., .body) | .source.orders`: .source.orders is read from what is sometimes the tuple and sometimes not; write $source.orders for a parent's event, or .["source"].orders for a member
# 33:56: bolt "follows" reads "ordes", which is no spout or bolt; did you mean "orders"?
