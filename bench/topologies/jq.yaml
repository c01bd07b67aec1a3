name: jq
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  route:
    type: jq
    inputs: [lines]
    query: '{route: (if .body.body | startswith("email:") then "email" else "sms" end), body}'
    stream: "{{ .route }}"
    streams: {email: [body], sms: [body]}
  email: {type: file, inputs: [route.email], path: "${BENCH_DIR}/email.jsonl", value: "{{ .body }}"}
  sms: {type: file, inputs: [route.sms], path: "${BENCH_DIR}/sms.jsonl", value: "{{ .body }}"}
