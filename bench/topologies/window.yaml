# Counts by key in five-minute windows of event time.
name: window
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  count: {type: window, parallelism: 2, inputs: [lines], key: .body.user, size: 5m, time: .body.ts, aggregate: {n: {count: .}}}
  out: {type: file, inputs: [count], path: "${BENCH_DIR}/counts.jsonl"}
