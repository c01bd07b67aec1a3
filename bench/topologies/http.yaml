name: http
spouts:
  lines: {type: http, listen: "${LISTEN}", path: /lines}
bolts:
  route:
    type: filter
    inputs: [lines]
    routes:
      - {stream: email, when: '.body.body | startswith("email:")'}
      - {stream: sms}
  email: {type: file, inputs: [route.email], path: "${BENCH_DIR}/email.jsonl", value: "{{ .body }}"}
  sms: {type: file, inputs: [route.sms], path: "${BENCH_DIR}/sms.jsonl", value: "{{ .body }}"}
