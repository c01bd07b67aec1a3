name: once
vars: {once: true}
integrations:
  cluster: {type: kafka, brokers: ["${KAFKA}"]}
spouts:
  lines: {type: kafka, integration: cluster, topics: [lines], group: "${GROUP}", until: {caught_up: true}}
bolts:
  copy:
    type: kafka
    integration: cluster
    inputs: [lines]
    exactly_once: ${vars.once}
    topic: ${TOPIC}
    value: "{{ .record.value }}"
