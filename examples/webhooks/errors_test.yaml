cases:
  every count is saved, and only a high one alerts:
    given:
      hooks:
        - &api {body: {service: api, level: error}}
        - *api
        - *api
        - {body: {service: web, level: error}}
        - {body: {service: web, level: info}}
    expect:
      requests:
        save: [{args: {key: api, n: 3}}, {args: {key: web, n: 1}}]
        alert: [{body: {text: api had 3 errors}}]

  errors in different minutes do not add up:
    steps:
      - given: {hooks: [*api, *api]}
      - {wait: 1m, given: {hooks: [*api]}}
    expect:
      requests:
        save: [{args: {n: 2}}, {args: {n: 1}}]
        alert: []
