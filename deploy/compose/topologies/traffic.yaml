# The world around notify: a publisher of notifications, and an SMS gateway that sends nothing.
name: traffic

integrations:
  broker: {type: rabbitmq, url: "${AMQP_URL}"}

spouts:
  clock: {type: cron, schedule: "@every 1s"}
  gateway:
    type: http
    listen: ${GATEWAY_LISTEN}
    path: /2010-04-01/Accounts/demo/Messages.json
    format: text
    placement: {role: sms} # beside notify's sms bolt, which reaches it on loopback

bolts:
  compose:
    type: jq
    inputs: [clock]
    query: '{text: (("Email", "SMS") + ": number \(range(5)) of \(.time)")}'

  publish:
    type: rabbitmq
    integration: broker
    inputs: [compose]
    routing_key: notifications
    value: "{{ .text }}"
    format: text

  sent: {type: discard, inputs: [gateway]}
