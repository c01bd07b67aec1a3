http: {enabled: false}
logger: {level: WARN}
metrics: {none: {}}
input:
  amqp_0_9: {urls: ["${AMQP_URL}"], queue: lines, prefetch_count: 2000}
output:
  switch:
    cases:
      - check: 'this.body.has_prefix("email:")'
        output:
          file: {path: "${BENCH_DIR}/email.jsonl", codec: lines}
      - output:
          file: {path: "${BENCH_DIR}/sms.jsonl", codec: lines}
