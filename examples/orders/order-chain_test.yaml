cases:
  an order is joined with its customer and its stock:
    given:
      orders:
        - record: {key: o1, value: {customer: 7, sku: lamp}}
        - record: {key: o2, value: {customer: 7, sku: desk}}
    answers:
      api:
        - {when: {path: /customers/7}, reply: {body: {name: Ada}}}
        - {when: {path: /stock/lamp}, reply: {body: {count: 3}}}
        - {when: {path: /stock/desk}, reply: {body: {count: 0}}}
    expect:
      requests:
        enriched:
          - {topic: orders-enriched, key: o1, value: {name: Ada, available: true}}
          - {topic: orders-enriched, key: o2, value: {name: Ada, available: false}}
        summary: [{records: 2}]

  an unknown customer leaves dead letters, and nothing is produced:
    given:
      orders: [{record: {key: o1, value: {customer: 8, sku: lamp}}}]
    answers:
      customer: [{reply: {code: 404}}]
      stock: [{reply: {body: {count: 3}}}]
    expect:
      requests: {enriched: []}
      dead_letters:
        - {component: customer, reason: "404"}
        - {component: enriched, reason: "partners from customer, stock"}
        - {component: enriched, reason: "partners from orders, customer"}
