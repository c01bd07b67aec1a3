name: http
spouts:
  lines: {type: http, listen: "${LISTEN}", path: /lines}
bolts:
  out: {type: file, inputs: [lines], path: "${BENCH_DIR}/all.jsonl", value: "{{ .body }}"}
