# Counts by key in a script, and writes the totals at the end.
name: count
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  count:
    type: script
    parallelism: 2
    inputs: [{from: lines, fields: [body.user]}]
    tick: 24h
    script: |
      function processRow(rowNo, row, context) {
        context.state.set((context.state.get() ?? 0) + 1)
        return null
      }
      function tick(context) {
        return context.state.keys().map(key => ({key, n: context.state.of(key).get()}))
      }
  out: {type: file, inputs: [count], path: "${BENCH_DIR}/counts.jsonl"}
