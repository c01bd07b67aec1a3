# Matches clicks on ads to their impressions, and saves figures for each minute, by the records' timestamps.
# GET /clicks, with a user as the parameter key, gives that user's count. It reads these topics:
#   users, compacted   key: the user         value: {"country": "NL"}
#   impressions        key: the impression   value: {"user": "ann", "page": "/home"}
#   clicks             key: the impression   value: {}
# It needs these tables:
#   CREATE TABLE countries (country text, start timestamptz, clicks bigint, users bigint, p95_ms float8, PRIMARY KEY (country, start));
#   CREATE TABLE top_pages (start timestamptz PRIMARY KEY, pages jsonb)
name: ads

integrations:
  kafka: {type: kafka, brokers: ["${KAFKA_BROKER}"]}
  db: {type: sql, url: "${DATABASE_URL}"}

spouts:
  users: {type: kafka, integration: kafka, topics: [users]}
  impressions: {type: kafka, integration: kafka, topics: [impressions]}
  clicks: {type: kafka, integration: kafka, topics: [clicks]}
  api: {type: http, listen: "${LISTEN:-127.0.0.1:8080}", path: /clicks, call: per_user}

bolts:
  matched: {type: match, parallelism: 2, inputs: [impressions, clicks], key: .record.key, within: 10m}

  click:
    type: jq
    inputs: [matched]
    query: ".impressions.record.value + {after_ms: (.clicks.record.timestamp - .impressions.record.timestamp)}"

  with_country:
    type: table
    parallelism: 2
    inputs: [{from: users, fields: [record.key]}, {from: click, fields: [user]}]
    rows: users
    value: .record.value.country
    into: country

  per_country:
    type: window
    inputs: [with_country]
    key: .country // "unknown"
    size: 1m
    aggregate:
      clicks: {count: .}
      users: {distinct: .user}
      p95_ms: {percentile: .after_ms, at: 95}

  save_countries: # an upsert, since a crash can send a window's row again
    type: sql
    integration: db
    inputs: [per_country]
    query: |
      INSERT INTO countries VALUES (:key, :start, :clicks, :users, :p95_ms)
      ON CONFLICT (country, start) DO UPDATE SET clicks = excluded.clicks, users = excluded.users, p95_ms = excluded.p95_ms

  # The first window counts each page's clicks, and the second ranks those counts.
  per_page: {type: window, parallelism: 2, inputs: [click], key: .page, size: 1m, aggregate: {clicks: {count: .}}}
  top_pages: {type: window, inputs: [per_page], size: 1m, aggregate: {pages: {top: "{page: .key, clicks}", by: .clicks, n: 10}}}

  save_pages:
    type: sql
    integration: db
    inputs: [top_pages]
    query: INSERT INTO top_pages VALUES (:start, :pages) ON CONFLICT (start) DO UPDATE SET pages = excluded.pages

  # This window never closes, and the spout api reads its state.
  per_user: {type: window, parallelism: 2, inputs: [click], key: .user, emit: each, aggregate: {clicks: {count: .}}, response: mono}
