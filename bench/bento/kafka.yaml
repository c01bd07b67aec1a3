http: {enabled: false}
logger: {level: WARN}
metrics: {none: {}}
input:
  kafka_franz:
    seed_brokers: ["${KAFKA}"]
    topics: [lines]
    consumer_group: "${GROUP}"
    checkpoint_limit: 20000
    auto_replay_nacks: false
    batching: {count: 1000, period: 20ms}
output:
  kafka_franz:
    seed_brokers: ["${KAFKA}"]
    topic: '${! if this.body.has_prefix("email:") { "${EMAIL}" } else { "${SMS}" } }'
    compression: none
    max_in_flight: 16
    max_buffered_records: 100000
