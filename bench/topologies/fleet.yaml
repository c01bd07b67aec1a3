name: fleet
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl", placement: {role: read}}
bolts:
  route:
    type: filter
    inputs: [lines]
    placement: {role: decide}
    routes:
      - {stream: email, when: '.body.body | startswith("email:")'}
      - {stream: sms}
  email: {type: file, inputs: [route.email], path: "${BENCH_DIR}/email.jsonl", value: "{{ .body }}", placement: {role: write}}
  sms: {type: file, inputs: [route.sms], path: "${BENCH_DIR}/sms.jsonl", value: "{{ .body }}", placement: {role: write}}
