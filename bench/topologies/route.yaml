name: route
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  route:
    type: filter
    inputs: [lines]
    routes:
      - {stream: email, when: '.body.body | startswith("email:")'}
      - {stream: sms}
  email: {type: file, inputs: [route.email], path: "${BENCH_DIR}/email.jsonl", value: "{{ .body }}"}
  sms: {type: file, inputs: [route.sms], path: "${BENCH_DIR}/sms.jsonl", value: "{{ .body }}"}
