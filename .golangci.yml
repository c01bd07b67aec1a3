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
      rules:
        components:
          files: ["**/spout/**", "**/bolt/**", "**/integration/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/internal, desc: built-in components use only what a user's can}
            - {pkg: github.com/galestream/gale/worker, desc: a component knows no worker}
        vocabulary:
          files: ["**/topology/**", "**/grouping/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: the vocabulary imports no broker client}
            - {pkg: github.com/rabbitmq, desc: the vocabulary imports no broker client}
            - {pkg: github.com/galestream/gale/worker, desc: imports point from the worker to the vocabulary}
        worker:
          files: ["**/worker/**", "!$test"]
          deny:
            - {pkg: github.com/galestream/gale/spout, desc: the worker knows no component type}
            - {pkg: github.com/galestream/gale/bolt, desc: the worker knows no component type}
            - {pkg: github.com/galestream/gale/integration, desc: the worker knows no component type}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [unparam], text: always receives} # a helper reads better with the name at its call
formatters:
  enable: [gofmt]
