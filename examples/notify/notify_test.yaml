cases:
  an email goes to the mailbox:
    given: {inbox: ["Email: the disk is full"]}
    expect:
      requests:
        email: [{to: [oncall@example.com], subject: Notification, text: "Email: the disk is full"}]
        sms: []

  anything else is an SMS:
    given: {inbox: [the site is down]}
    expect:
      streams:
        route.sms: [{body: the site is down}]
      requests:
        email: []
        sms: [{to: "+15005550001", text: the site is down}]

  email goes on while the gateway is down, and the SMS follows:
    answers:
      gateway: [{times: 20, unavailable: connection refused}]
    steps:
      - given: {inbox: [the site is down, "Email: the disk is full"]}
        expect:
          requests: {email: [{}], sms: []}
      - wait: 5m
        expect:
          requests: {sms: [{text: the site is down}]}

  a refused mail is a dead letter:
    given: {inbox: ["Email: the disk is full"]}
    answers:
      mail: [{permanent: 550 no such user}]
    expect:
      dead_letters: [{component: email, reason: no such user}]
