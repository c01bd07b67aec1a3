name: script
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  route:
    type: script
    inputs: [lines]
    streams: {email: [body], sms: [body]}
    script: |
      function processRow(rowNo, row, context) {
        context.emit(row.body.body.startsWith("email:") ? "email" : "sms", row)
      }
  email: {type: file, inputs: [route.email], path: "${BENCH_DIR}/email.jsonl", value: "{{ .body }}"}
  sms: {type: file, inputs: [route.sms], path: "${BENCH_DIR}/sms.jsonl", value: "{{ .body }}"}
