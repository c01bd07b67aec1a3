start: 2026-03-02T09:00:00Z
cases:
  a key is a duplicate until its time is over:
    answers: &anyone {people: [{reply: {body: {}}}]}
    steps:
      - given: {alerts: [{body: {id: 1, user: a, n: 1}}, {body: {id: 1, user: a, n: 2}}]}
        expect: {streams: {once: [{body: {n: 1}}], once.duplicate: [{body: {n: 2}}]}}
      - wait: 59m
        given: {alerts: [{body: {id: 1, user: a, n: 3}}]}
        expect: {streams: {once: []}}
      - wait: 1m
        given: {alerts: [{body: {id: 1, user: a, n: 4}}]}
        expect: {streams: {once: [{body: {n: 4}}]}}

  a key that is null or missing fails:
    given: {alerts: [{body: {id: null}}, {body: {}}]}
    expect:
      dead_letters: [{component: once, reason: its key is null}, {component: once, reason: .body.id is missing}]

  the span of a throttle slides:
    answers: *anyone
    steps:
      - given: {alerts: [{body: {id: 1, user: a}}]}
      - wait: 9m
        given: {alerts: [{body: {id: 2, user: a}}, {body: {id: 3, user: a}}, {body: {id: 4, user: b}}]}
        expect: {streams: {calm: [{body: {id: 2}}, {body: {id: 4}}], calm.suppressed: [{body: {id: 3}}]}}
      - wait: 1m
        given: {alerts: [{body: {id: 5, user: a}}, {body: {id: 6, user: a}}]}
        expect: {streams: {calm: [{body: {id: 5}}], calm.suppressed: [{body: {id: 6}}]}}

  an alert that is acknowledged twice does not escalate, and one whose lookup is down does:
    answers: {people: [{when: {path: /b}, times: 20, unavailable: "503"}, {reply: {body: {}}}]}
    steps:
      - given: {alerts: [{body: {id: 1, user: a}}, {body: {id: 2, user: b}}]}
      - wait: 10s
        given: {acks: [{body: {id: 1}}, {body: {id: 1}}]}
        expect: {streams: {unanswered.cancelled: [{body: {id: 1, user: a}}]}}
      - wait: 19s
        expect: {streams: {unanswered: []}}
      - wait: 1s
        expect: {streams: {unanswered: [{body: {id: 2}}], owner: []}}
    expect: {streams: {unanswered: [{body: {id: 2}}]}}

  tuples leave at the times that they name:
    steps:
      - given:
          mails:
            - {body: {n: 1, at: "2026-03-02T12:00:00+01:00"}}
            - {body: {n: 2, at: "2020-01-01"}}
            - {body: {n: 3, at: "2026-03-02T10:00:00Z"}}
            - {body: {n: 4, at: soon}}
        expect: {streams: {scheduled: [{body: {n: 2}}]}}
      - wait: 1h
        expect: {streams: {scheduled: [{body: {n: 3}}]}}
    expect:
      ordered: true
      streams: {scheduled: [{body: {n: 2}}, {body: {n: 3}}, {body: {n: 1}}]}
      dead_letters: [{component: scheduled, reason: 'until: "soon" is not a time'}]

  a view pairs with each click that is near it, and a window after that finds nothing late:
    steps:
      - given:
          views: [{body: {ad: 1, at: "2026-03-02T08:00:00Z"}}, {body: {ad: 2, at: "2026-03-02T08:01:00Z"}}]
          clicks: [{body: {ad: 1, at: "2026-03-02T07:50:00Z"}}]
        expect: {streams: {clicked: [{views: {body: {ad: 1}}, clicks: {body: {at: "2026-03-02T07:50:00Z"}}}]}}
      - given:
          views: [{body: {ad: 3, at: "2026-03-02T08:09:00Z"}}]
          clicks: [{body: {ad: 3, at: "2026-03-02T08:09:00Z"}}, {body: {ad: 1, at: "2026-03-02T08:10:00Z"}}, {body: {ad: 1, at: "2026-03-02T08:10:01Z"}}]
        expect: {streams: {clicked: [{views: {body: {ad: 3}}}, {clicks: {body: {at: "2026-03-02T08:10:00Z"}}}], rate: []}}
      - given:
          views: [{body: {ad: 4, at: "2026-03-02T08:16:00Z"}}]
          clicks: [{body: {ad: 5, at: "2026-03-02T08:16:00Z"}}]
        expect: {streams: {clicked: [{views: {body: {ad: 2}}, clicks: null}], rate: [{start: "2026-03-02T08:00:00Z", rows: 3, clicks: 2}]}}
      - given: {clicks: [{body: {ad: 2, at: "2026-03-02T08:02:00Z"}}]}
        expect: {streams: {clicked: [], clicked.late: [{body: {ad: 2}}]}}

  a timer is moved, cleared and waited for:
    steps:
      - given: {readings: [{body: {device: a, value: 1}}, {body: {device: b, value: 1}}, {body: {device: c, value: 1}}]}
      - wait: 4m
        given: {readings: [{body: {device: a, value: 2}}, {body: {device: c, retired: true}}]}
      - wait: 1m
        expect: {streams: {silent: [{name: silence, device: b, last: 1, at: "2026-03-02T09:05:00Z", ended: false}]}}
    expect: {streams: {silent: [{device: b}, {device: a, last: 2, at: "2026-03-02T09:09:00Z", ended: true}]}}

  a timer needs a time:
    given: {readings: [{body: {device: a, when: 30000}}, {body: {device: b, when: 1772442000}}, {body: {device: c, when: later}}]}
    expect:
      dead_letters:
        - {component: silent, reason: "looks like a duration; write Date.now() + 30000"}
        - {component: silent, reason: looks like seconds}
        - {component: silent, reason: is not a time}
