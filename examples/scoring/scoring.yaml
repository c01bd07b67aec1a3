# Scores each order in Python, and prints those that are likely to be fraud. It needs only python3.
#
#   gale run scoring.yaml
#   gale test scoring.yaml
name: scoring

spouts:
  orders: {type: file, path: orders.jsonl}

bolts:
  score:
    type: shell
    protocol: jsonl
    command: [python3, score.py]
    files: [score.py, model.json]
    parallelism: 2
    inputs: [orders]
    streams: {default: [id, risk]}

  route:
    type: filter
    inputs: [score]
    routes:
      - {stream: review, when: .risk > 0.8}

  print: {type: file, inputs: [route.review], path: "-"}
