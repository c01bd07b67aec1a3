# A test of a pipeline, for CI: it fetches an order, produces it, reads it back and
# checks it. `gale run` exits with 0 if every check holds, and otherwise with 3.
name: roundtrip

integrations:
  api: {type: http, url: "${API_URL}"}
  kafka: {type: kafka, brokers: ["${KAFKA_BROKER}"]}

spouts:
  begin: {type: start}

  consume:
    type: kafka
    integration: kafka
    topics: ["${TOPIC:-orders}"]
    start: latest
    after: publish # it sees the record that started it, and none from before the run
    until: {records: 1, elapsed: 1m}

bolts:
  lookup:
    type: http
    integration: api
    inputs: [begin]
    path: /orders/latest
    retry: {max_wait: 1m} # an outage fails the run in the end
    checks: [.httpResponse.code == 200]

  publish:
    type: kafka
    integration: kafka
    inputs: [lookup]
    topic: ${TOPIC:-orders}
    key: order-{{ .source.lookup.httpResponse.body.id }}
    value: {jq: .source.lookup.httpResponse.body}
    retry: {max_wait: 1m}
    checks: [.record.offset >= 0]

  verify:
    type: jq
    inputs: [consume]
    query: .record
    checks:
      - .key == "order-\(.value.id)"
      - .value.total > 0

  counted: # without this, a record that never came would pass
    type: jq
    inputs: [consume.end]
    query: .
    checks: [.records == 1]

  summary:
    type: log
    inputs: [counted]
