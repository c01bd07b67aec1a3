cases:
  a user with a phone gets an SMS, and one without gets email:
    answers: &users
      db:
        - {when: {args: {name: ann}}, reply: {rows: [{email: ann@example.com, phone: null}]}}
        - {when: {args: {name: bob}}, reply: {rows: [{email: bob@example.com, phone: "+15005550001"}]}}
    given:
      hooks:
        - &disk {body: {type: alert, id: a1, user: ann, text: The disk is full}}
        - &site {body: {type: alert, id: a2, user: bob, text: The site is down}}
    expect:
      requests:
        email: [{to: [ann@example.com], subject: The disk is full}]
        sms: [{to: "+15005550001", text: The site is down}]

  a webhook that comes again an hour later alerts nobody:
    answers: *users
    steps:
      - given: {hooks: [*disk]}
      - {wait: 1h, given: {hooks: [*disk]}}
    expect:
      requests: {email: [{}], escalate: [{}]}

  a user gets at most one alert in ten minutes, and only those are escalated:
    answers: *users
    steps:
      - given: {hooks: [*disk]}
      - wait: 9m
        given: {hooks: [{body: {type: alert, id: a3, user: ann, text: Too soon}}, *site]}
      - wait: 1m
        given: {hooks: [{body: {type: alert, id: a4, user: ann, text: Still full}}]}
    expect:
      requests:
        email: [{subject: The disk is full}, {subject: Still full}]
        sms: [{text: The site is down}]
      streams:
        unanswered: [{body: {id: a1}}, {body: {id: a2}}, {body: {id: a4}}]

  an alert is escalated after fifteen minutes, unless it is acknowledged, even twice:
    answers: *users
    steps:
      - given: {hooks: [*disk, *site]}
      - wait: 14m
        given: {hooks: [&ack {body: {type: ack, id: a1}}, *ack]}
        expect: {requests: {escalate: []}}
      - wait: 1m
        expect:
          requests:
            escalate: [{to: [oncall@example.com], subject: "No answer from bob: The site is down"}]
    expect:
      requests: {escalate: [{}]}

  an alert is escalated on time while the database is down, and is sent when that is back:
    answers:
      db:
        - {times: 400, unavailable: connection refused}
        - {reply: {rows: [{email: ann@example.com, phone: null}]}}
    steps:
      - given: {hooks: [*disk]}
      - wait: 15m
        expect: {requests: {escalate: [{}], email: []}}
    expect:
      requests: {email: [{subject: The disk is full}]}

  an alert for an unknown user is a dead letter, and is escalated:
    answers: {db: [{reply: {rows: []}}]}
    given: {hooks: [*disk]}
    expect:
      dead_letters: [{component: email}]
      requests: {escalate: [{subject: "No answer from ann: The disk is full"}]}
