# Counts each user's clicks in every five minutes, by the records' timestamps. It needs this table:
#   CREATE TABLE clicks (name text, start timestamptz, clicks bigint, last_page text, PRIMARY KEY (name, start))
name: clicks

integrations:
  kafka: {type: kafka, brokers: ["${KAFKA_BROKER}"]}
  db: {type: sql, url: "${DATABASE_URL}"}

spouts:
  clicks:
    type: kafka
    integration: kafka
    topics: ["${TOPIC:-clicks}"]
    format: avro
    schema: {file: click.avsc}

bolts:
  count:
    type: window
    parallelism: 3
    inputs: [clicks]
    key: .record.value.user
    size: 5m
    aggregate:
      clicks: {count: .}
      last_page: {last: .record.value.page}

  save:
    type: sql
    integration: db
    inputs: [count]
    query: |
      INSERT INTO clicks VALUES (:key, :start, :clicks, :last_page)
      ON CONFLICT (name, start) DO UPDATE SET clicks = excluded.clicks, last_page = excluded.last_page
