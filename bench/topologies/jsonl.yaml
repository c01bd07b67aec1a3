name: jsonl
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  body: {type: shell, protocol: jsonl, command: [python3, "${BENCH_SCRIPT}"], inputs: [lines]}
  all: {type: file, inputs: [body], path: "${BENCH_DIR}/all.jsonl"}
