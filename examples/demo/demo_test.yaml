cases:
  each line goes out by email or by SMS:
    given:
      inbox: ["Email: the disk is full", "the site is down"]
    expect:
      requests:
        email: [{to: [oncall@example.com], text: "Email: the disk is full"}]
        sms: [{to: "+15005550001", text: the site is down}]
