# Each case gives tuples to the spouts of NAME.yaml, and says what must come of them.
cases:
  a large order is reported:
    given:
      orders: [{body: {customer: Ada, total: 900}}]
    expect:
      requests:
        report: [{value: "Large order from Ada: 900"}]

  an order of 500 is still small:
    given:
      orders: [{body: {customer: Bo, total: 500}}]
    expect:
      streams:
        route.small: [{body: {customer: Bo}}]
      requests:
        report: []
