start: 2026-03-02T12:00:00Z

cases:
  a minute's clicks are saved when it is over:
    steps:
      - given:
          users: &users
            - record: {key: ann, value: {country: NL}}
            - record: {key: bob, value: {country: NL}}
          impressions: &impressions
            - record: {key: i1, value: {user: ann, page: /home}}
            - record: {key: i2, value: {user: bob, page: /cart}}
            - record: {key: i3, value: {user: bob, page: /unclicked}}
      - {wait: 2s, given: {clicks: [&ann {record: {key: i1, value: {}}}]}}
      - {wait: 3s, given: {clicks: [&bob {record: {key: i2, value: {}}}, *bob]}}
      - wait: 50s
        expect: {requests: {save_countries: [], save_pages: []}}
      - wait: 30s
        expect:
          requests:
            save_countries: [{args: {key: NL, start: "2026-03-02T12:00:00Z", clicks: 3, users: 2, p95_ms: 5000}}]
            save_pages: [{args: {pages: [{page: /cart, clicks: 2}, {page: /home, clicks: 1}]}}]

  a backlog is saved as it is read, though no user changes:
    steps:
      - given: {users: *users}
      - time: 2026-03-02T10:00:00Z
        given: {impressions: *impressions, clicks: [*ann]}
      - time: 2026-03-02T11:00:00Z
        given: {impressions: [{record: {key: i4, value: {user: ann, page: /home}}}], clicks: [*ann]}
        expect:
          requests:
            save_countries: [{args: {start: "2026-03-02T10:00:00Z", clicks: 1}}]
            save_pages: [{args: {start: "2026-03-02T10:00:00Z"}}]

  a click counts only within ten minutes of its impression:
    steps:
      - given: {users: *users, impressions: *impressions}
      - {wait: 10m, given: {clicks: [*ann]}}
      - {wait: 1s, given: {clicks: [*bob, {record: {key: never-shown, value: {}}}]}}
    expect:
      streams: {click: [{user: ann, after_ms: 600000}]}

  a click has the country that its user has by then:
    steps:
      - given: {users: *users, impressions: *impressions}
      - given:
          users: [{record: {key: ann, value: {country: DE}}}, {record: {key: bob, value: null}}]
      - given: {clicks: [*ann, *bob]}
    expect:
      streams: {per_country: [{key: DE, clicks: 1}, {key: unknown, clicks: 1}]}

  a user's count can be read at once, and lasts:
    steps:
      - given: {users: *users, impressions: *impressions, clicks: [*ann, *ann, *bob]}
        call: &count {bolt: per_user, mode: mono, parameters: {key: ann}, returns: {result: {value: [{clicks: 2}]}}}
      - {wait: 1h, call: *count}
