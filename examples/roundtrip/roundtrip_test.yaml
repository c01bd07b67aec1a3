cases:
  the order comes back:
    answers: &order
      api: [{when: {path: /orders/latest}, reply: {body: {id: 7, total: 25}}}]
    given:
      consume: [{record: {key: order-7, value: {id: 7, total: 25}}}]
    expect:
      requests:
        publish: [{topic: orders, key: order-7, value: {id: 7, total: 25}}]
        summary: [{records: 1, reason: records}]

  a record that never comes fails the run after a minute:
    answers: *order
    steps:
      - wait: 59s
        expect: {streams: {consume.end: []}}
      - wait: 1s
        expect: {streams: {consume.end: [{records: 0, reason: elapsed}]}}
    expect:
      dead_letters: [{component: counted, reason: .records == 1}]

  an outage of the API fails the run in the end:
    answers:
      api: [{unavailable: connection refused}]
    expect:
      requests: {publish: []}
      dead_letters:
        - {component: lookup, reason: still unavailable after 1m}
        - {component: counted, tuple: {reason: after}}
