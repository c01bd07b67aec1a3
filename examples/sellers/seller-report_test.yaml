cases:
  each seller gets one mail:
    answers:
      shop:
        - reply:
            rows:
              - {seller_id: 1, orders: 2, cents: 1500}
              - {seller_id: 2, orders: 5, cents: 9900}
      directory:
        - when: {path: /sellers, query: {status: active}}
          reply:
            body:
              sellers: [{id: 1, email: " Ann@Example.com"}, {id: 2, email: bob@example.com}]
    expect:
      calls:
        Seller Directory: [{from: orders, parameters: {status: active}}]
      requests:
        report:
          - {to: [ann@example.com], subject: Your 2 orders, text: "Total: 1500 cents"}
          - {to: [bob@example.com], subject: Your 5 orders, text: "Total: 9900 cents"}

  a seller without an address is a dead letter:
    answers:
      shop: [{reply: {rows: [{seller_id: 3, orders: 1, cents: 100}]}}]
    call_answers:
      Seller Directory: [{reply: []}]
    expect:
      requests: {report: []}
      dead_letters: [{component: report, tuple: {seller_id: 3}}]

  the directory can be called:
    answers:
      shop: [{reply: {rows: []}}]
      directory: [{reply: {body: {sellers: [{id: 1, email: ANN@example.com}]}}}]
    steps:
      - call:
          bolt: Seller Directory
          parameters: {status: paused}
          returns: {results: [{email: ann@example.com}]}
        expect:
          requests: {sellers: [{query: {status: paused}}]}
      - given: {begin: [{}]} # last, since the run ends with it
