name: operators
integrations:
  people: {type: http, url: "${PEOPLE_URL}"}
spouts:
  alerts: {type: http, path: /alerts}
  acks: {type: http, path: /acks, listen: "127.0.0.1:8081"}
  views: {type: http, path: /views, listen: "127.0.0.1:8082"}
  clicks: {type: http, path: /clicks, listen: "127.0.0.1:8083"}
  readings: {type: http, path: /readings, listen: "127.0.0.1:8084"}
  mails: {type: http, path: /mails, listen: "127.0.0.1:8085"}
bolts:
  once: {type: dedupe, inputs: [alerts], key: .body.id, within: 1h}
  calm: {type: throttle, inputs: [once], key: .body.user, limit: 2, per: 10m, parallelism: 3}
  owner: {type: http, integration: people, inputs: [once], path: "/{{ .body.user }}", into: owner, retry: {max_wait: 5m}}
  unanswered: {type: delay, inputs: [once, acks], key: .body.id, for: 30s, cancel: acks}
  scheduled: {type: delay, inputs: [mails], until: .body.at}
  clicked: {type: match, inputs: [views, clicks], key: .body.ad, time: .body.at, within: 10m, lag: 0s, optional: [clicks]}
  tardy: {type: discard, inputs: [clicked.late]}
  rate:
    type: window
    inputs: [clicked]
    size: 5m
    time: .views.body.at
    lag: 0s
    aggregate: {rows: {count: .}, clicks: {count: .clicks}}
  silent:
    type: script
    inputs: [{from: readings, fields: [body.device]}]
    script: |
      function processRow(rowNo, row, context) {
        if (row.body.retired) context.timers.clear("silence")
        else context.timers.set("silence", row.body.when ?? Date.now() + 5 * 60 * 1000)
        context.state.set(row.body)
        return null
      }
      function onTimer(name, context) {
        return {name, device: context.state.key, last: context.state.get().value, at: context.time, ended: context.ended}
      }
