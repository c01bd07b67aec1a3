# examples/notify, but it declares its queue and sends mail without TLS.
name: notify

integrations:
  broker: {type: rabbitmq, url: "${AMQP_URL}"}
  mail: {type: smtp, url: "${SMTP_URL}", starttls: never}
  gateway: # speaks Twilio's Messages API
    type: sms
    url: ${SMS_URL}
    account: ${SMS_ACCOUNT}
    token: ${SMS_TOKEN}

spouts:
  inbox:
    type: rabbitmq
    integration: broker
    queue: notifications
    declare: {type: quorum}
    format: text

bolts:
  route:
    type: filter
    parallelism: 2
    inputs: [{from: inbox, grouping: shuffle}]
    routes:
      - {stream: email, when: '.body | startswith("Email:")'}
      - {stream: sms}

  email:
    type: email
    integration: mail
    inputs: [{from: route, stream: email, grouping: local_or_shuffle}]
    placement: {role: email} # gale run has one worker, and ignores placement
    from: gale@example.com
    to: oncall@example.com
    subject: Notification
    text: "{{ .body }}"

  sms:
    type: sms
    integration: gateway
    inputs: [{from: route, stream: sms, durable: true}] # a queue, so that email goes on while the gateway is down
    placement: {role: sms}
    from: "+15005550006"
    to: "+15005550001"
    text: "{{ .body }}"
