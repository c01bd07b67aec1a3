# Counts each service's errors in every minute, saves the counts, and alerts at three. To try it:
#   sqlite3 examples/webhooks/errors.db 'CREATE TABLE counts (service, start, n, PRIMARY KEY (service, start))'
#   ALERT_URL=http://127.0.0.1:9000/alerts gale run examples/webhooks/errors.yaml
#   curl 127.0.0.1:8080/events -d '{"service": "api", "level": "error"}'
name: errors

integrations:
  db: {type: sql, url: "sqlite:errors.db"}
  pager: {type: http, url: "${ALERT_URL}"}

spouts:
  hooks: {type: http, path: /events}

bolts:
  level:
    type: filter
    inputs: [hooks]
    routes: [{stream: errors, when: .body.level == "error"}]

  count: # without a time setting, by the time of arrival
    type: window
    inputs: [level.errors]
    key: .body.service
    size: 1m
    aggregate: {n: {count: .}}

  save: # an upsert, since a crash can send a window's row again
    type: sql
    integration: db
    inputs: [count]
    query: |
      INSERT INTO counts VALUES (:key, :start, :n)
      ON CONFLICT (service, start) DO UPDATE SET n = excluded.n

  threshold:
    type: filter
    inputs: [count]
    routes: [{stream: high, when: .n >= 3}]

  alert:
    type: http
    integration: pager
    inputs: [threshold.high]
    body: {text: "{{ .key }} had {{ .n }} errors"}
