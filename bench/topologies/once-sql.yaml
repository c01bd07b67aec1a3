name: once
vars: {once: true}
integrations:
  db: {type: sql, url: "${DB_URL}"}
spouts:
  lines: {type: file, path: "${BENCH_DIR}/input.jsonl"}
bolts:
  store:
    type: sql
    integration: db
    inputs: [lines]
    exactly_once: ${vars.once}
    query: INSERT INTO messages VALUES (:id, :name, :body)
    args: {id: "{{ .body.id }}", name: "{{ .body.user }}", body: "{{ .body.body }}"}
