http: {enabled: false}
logger: {level: WARN}
metrics: {none: {}}
input:
  batched:
    policy: {count: 500, period: 20ms}
    child:
      file: {paths: ["${BENCH_DIR}/input.jsonl"], scanner: {lines: {}}, auto_replay_nacks: false}
pipeline:
  processors:
    - javascript:
        code: 'bento.v0_msg_set_meta("r", bento.v0_msg_as_structured().body.startsWith("email:") ? "email" : "sms");'
output:
  switch:
    cases:
      - check: '@r == "email"'
        output:
          file: {path: "${BENCH_DIR}/email.jsonl", codec: lines}
          processors: [archive: {format: lines}]
      - output:
          file: {path: "${BENCH_DIR}/sms.jsonl", codec: lines}
          processors: [archive: {format: lines}]
