version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - unparam
  settings:
    misspell:
      ignore-rules: [cancelled]
    depguard:
      # Imports point one way; see docs/architecture.md.
      rules:
        cmd:
          files: ["!${base-path}/cmd/gale/*", "!${base-path}/examples/**", "!${base-path}/bench/**", "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/cmd, desc: only a program imports the command line}
        components:
          files: ["${base-path}/spout/**", "${base-path}/bolt/**", "${base-path}/integration/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/internal, desc: built-in components use only what a user's can}
            - {pkg: github.com/galestream/gale/worker, desc: a component knows no worker}
        store:
          files: ["${base-path}/spout/**", "${base-path}/bolt/**", "${base-path}/integration/**", "!${base-path}/*/nats/*", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: a component reaches the store through its task}
        spouts:
          files: ["${base-path}/spout/**", "${base-path}/integration/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/bolt, desc: what spouts and bolts share is an integration}
        bolts:
          files: ["${base-path}/bolt/**", "${base-path}/integration/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/spout, desc: what spouts and bolts share is an integration}
        engine:
          files: ["${base-path}/worker/**", "${base-path}/internal/**", "${base-path}/topology/**", "${base-path}/grouping/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/spout, desc: the engine knows no component type}
            - {pkg: github.com/galestream/gale/bolt, desc: the engine knows no component type}
            - {pkg: github.com/galestream/gale/integration, desc: the engine knows no component type}
        clients:
          files: ["${base-path}/worker/**", "${base-path}/internal/**", "${base-path}/topology/**", "${base-path}/grouping/**", "!${base-path}/internal/testkit/testservice/*", "!$test"]
          deny:
            - {pkg: github.com/rabbitmq, desc: a service's client belongs to its components}
            - {pkg: github.com/twmb, desc: a service's client belongs to its components}
            - {pkg: github.com/wneessen, desc: a service's client belongs to its components}
            - {pkg: github.com/jackc, desc: a service's client belongs to its components}
            - {pkg: github.com/go-sql-driver, desc: a service's client belongs to its components}
            - {pkg: modernc.org/sqlite, desc: a service's client belongs to its components}
        vocabulary:
          files: ["${base-path}/topology/**", "${base-path}/grouping/**", "${base-path}/internal/lang/**", "${base-path}/internal/turn/**", "!$test"]
          list-mode: lax
          allow: [github.com/galestream/gale/internal/lang, github.com/galestream/gale/internal/turn]
          deny:
            - {pkg: github.com/galestream/gale/internal, desc: imports point from the engine to the vocabulary}
            - {pkg: github.com/galestream/gale/worker, desc: imports point from the engine to the vocabulary}
            - {pkg: github.com/nats-io, desc: the vocabulary imports no broker client}
        mechanisms:
          files: ["${base-path}/internal/**", "!${base-path}/internal/admin/**", "!${base-path}/internal/authoring/**", "!${base-path}/internal/console/**", "!${base-path}/internal/testkit/testrun/*", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker, desc: imports point from the worker to its mechanisms}
        above-the-worker:
          files: ["${base-path}/worker/**", "${base-path}/internal/**", "!${base-path}/internal/admin/**", "!${base-path}/internal/authoring/**", "!${base-path}/internal/console/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/internal/admin, desc: it is above the worker}
            - {pkg: github.com/galestream/gale/internal/authoring, desc: it is above the worker}
            - {pkg: github.com/galestream/gale/internal/console, desc: it is above the worker}
        # Each layer of the engine imports only those before it.
        layer-1:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/component, desc: it is in a higher layer}
            - {pkg: github.com/galestream/gale/worker/internal/pump, desc: it is in a higher layer}
        layer-2:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "${base-path}/worker/internal/component/**", "${base-path}/worker/internal/pump/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/route, desc: it is in a higher layer}
            - {pkg: github.com/galestream/gale/worker/internal/tracking, desc: it is in a higher layer}
        layer-3:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "${base-path}/worker/internal/component/**", "${base-path}/worker/internal/pump/**", "${base-path}/worker/internal/route/**", "${base-path}/worker/internal/tracking/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/operator, desc: it is in a higher layer}
            - {pkg: github.com/galestream/gale/worker/internal/transport, desc: it is in a higher layer}
            - {pkg: github.com/galestream/gale/worker/internal/keyed, desc: it is in a higher layer}
            - {pkg: github.com/galestream/gale/worker/internal/source, desc: it is in a higher layer}
        layer-4:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "${base-path}/worker/internal/component/**", "${base-path}/worker/internal/pump/**", "${base-path}/worker/internal/route/**", "${base-path}/worker/internal/tracking/**", "${base-path}/worker/internal/operator/**", "${base-path}/worker/internal/transport/**", "${base-path}/worker/internal/keyed/**", "${base-path}/worker/internal/source/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/task, desc: it is in a higher layer}
        layer-5:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "${base-path}/worker/internal/component/**", "${base-path}/worker/internal/pump/**", "${base-path}/worker/internal/route/**", "${base-path}/worker/internal/tracking/**", "${base-path}/worker/internal/operator/**", "${base-path}/worker/internal/transport/**", "${base-path}/worker/internal/keyed/**", "${base-path}/worker/internal/source/**", "${base-path}/worker/internal/task/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/rpc, desc: it is in a higher layer}
        layer-6:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "${base-path}/worker/internal/component/**", "${base-path}/worker/internal/pump/**", "${base-path}/worker/internal/route/**", "${base-path}/worker/internal/tracking/**", "${base-path}/worker/internal/operator/**", "${base-path}/worker/internal/transport/**", "${base-path}/worker/internal/keyed/**", "${base-path}/worker/internal/source/**", "${base-path}/worker/internal/task/**", "${base-path}/worker/internal/rpc/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/run, desc: it is in a higher layer}
        layer-7:
          files: ["${base-path}/worker/internal/control/**", "${base-path}/worker/internal/graph/**", "${base-path}/worker/internal/join/**", "${base-path}/worker/internal/observe/**", "${base-path}/worker/internal/script/**", "${base-path}/worker/internal/tracer/**", "${base-path}/worker/internal/component/**", "${base-path}/worker/internal/pump/**", "${base-path}/worker/internal/route/**", "${base-path}/worker/internal/tracking/**", "${base-path}/worker/internal/operator/**", "${base-path}/worker/internal/transport/**", "${base-path}/worker/internal/keyed/**", "${base-path}/worker/internal/source/**", "${base-path}/worker/internal/task/**", "${base-path}/worker/internal/rpc/**", "${base-path}/worker/internal/run/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/worker/internal/member, desc: it is in a higher layer}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [unparam], text: always receives} # a helper reads better with the name at its call
formatters:
  enable: [gofmt]
