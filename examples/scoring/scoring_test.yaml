cases:
  a large order of a new customer is reviewed:
    given:
      orders:
        - body: {id: small, total: 40}
        - body: {id: large, total: 900, new_customer: true}
    expect:
      streams:
        route.review: [{id: large, risk: 0.931}]
