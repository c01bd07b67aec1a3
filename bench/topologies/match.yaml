# Pairs neighbours in time that all have one key. The lag keeps them all until the input ends.
name: match
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  side: {type: filter, inputs: [lines], routes: [{stream: even, when: .body.even}, {stream: odd}]}
  near: {type: match, inputs: [side.even, side.odd], key: .body.key, time: .body.at, within: 100ms, lag: 3650d}
  sum: {type: jq, inputs: [near], query: "{n: ((.even.body.n + .odd.body.n - 1) / 2)}"}
  out: {type: file, inputs: [sum], path: "${BENCH_DIR}/out.jsonl"}
