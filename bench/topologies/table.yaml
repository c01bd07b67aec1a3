# Fills a table, and looks up a tenth of its keys in no order.
name: table
spouts:
  rows: {type: file, path: "${BENCH_DIR}/input.jsonl"}
  lookups: {type: file, path: "${BENCH_DIR}/lookups.jsonl"}
bolts:
  find: {type: table, parallelism: 2, inputs: [rows, lookups], rows: rows, key: .body.key, value: .body, into: row}
  tenth: {type: jq, inputs: [find], query: "{n: (.row.n / 10)}"}
  out: {type: file, inputs: [tenth], path: "${BENCH_DIR}/out.jsonl"}
