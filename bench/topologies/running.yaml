# Counts by key in a script, and stores and writes a row for every line.
name: running
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  count:
    type: script
    parallelism: 2
    inputs: [{from: lines, fields: [body.user]}]
    script: |
      function processRow(rowNo, row, context) {
        const n = (context.state.get() ?? 0) + 1
        context.state.set(n)
        return {key: context.state.key, n}
      }
  out: {type: file, inputs: [count], path: "${BENCH_DIR}/counts.jsonl"}
