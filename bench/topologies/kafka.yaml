name: kafka
integrations:
  cluster: {type: kafka, brokers: ["${KAFKA}"]}
spouts:
  lines: {type: kafka, integration: cluster, topics: [lines], group: "${GROUP}"}
bolts:
  route:
    type: filter
    inputs: [lines]
    routes:
      - {stream: email, when: '.record.value.body | startswith("email:")'}
      - {stream: sms}
  email: {type: kafka, inputs: [route.email], integration: cluster, topic: "${EMAIL}", value: "{{ .record.value }}"}
  sms: {type: kafka, inputs: [route.sms], integration: cluster, topic: "${SMS}", value: "{{ .record.value }}"}
