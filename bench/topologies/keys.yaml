# Keeps a count for each key on standard input.
name: keys
spouts:
  lines: {type: file, path: "-"}
bolts:
  count:
    type: script
    inputs: [{from: lines, fields: [body]}]
    script: |
      function processRow(rowNo, row, context) {
        context.state.set((context.state.get() ?? 0) + 1)
        return null
      }
