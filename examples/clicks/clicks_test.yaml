start: 2026-03-02T12:00:00Z

cases:
  each user's clicks are counted when their five minutes are over:
    steps:
      - given:
          clicks:
            - record: {value: {user: ann, page: /home}}
            - record: {value: {user: bob, page: /home}}
      - wait: 4m
        given:
          clicks: [{record: {value: {user: ann, page: /cart}}}]
        expect:
          requests: {save: []}
      - wait: 2m
        expect:
          requests:
            save:
              - args: {key: ann, start: "2026-03-02T12:00:00Z", clicks: 2, last_page: /cart}
              - args: {key: bob, start: "2026-03-02T12:00:00Z", clicks: 1, last_page: /home}

  a click that comes after its window was saved is a dead letter:
    steps:
      - time: 2026-03-02T11:01:00Z
        given: {clicks: [{record: {value: {user: ann, page: /home}}}]}
      - time: 2026-03-02T11:30:00Z
        given: {clicks: [{record: {value: {user: ann, page: /cart}}}]}
      - time: 2026-03-02T11:02:00Z
        given: {clicks: [{record: {value: {user: ann, page: /late}}}]}
    expect:
      streams:
        count: [{clicks: 1, last_page: /home}, {clicks: 1, last_page: /cart}]
      dead_letters:
        - {component: count, reason: late, tuple: {record: {value: {page: /late}}}}

  a deadlock is tried again:
    given: {clicks: [{record: {value: {user: ann, page: /home}}}]}
    answers:
      db: [{times: 2, retry: deadlock detected}]
    expect:
      tries: {save: 3}
      requests:
        save: [{args: {key: ann, clicks: 1}}]
