# Has every line wait for its time.
name: timers
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  wait: {type: delay, parallelism: 2, inputs: [lines], until: .body.at}
  id: {type: jq, inputs: [wait], query: "{n: .body.n}"}
  out: {type: file, inputs: [id], path: "${BENCH_DIR}/out.jsonl"}
