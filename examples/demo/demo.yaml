# examples/notify/notify.yaml with a file in place of RabbitMQ. `make demo` runs it.
name: demo

integrations:
  mail: {type: smtp, url: "${SMTP_URL}"} # smtp://host:587; TLS is required except on loopback
  gateway: # speaks Twilio's Messages API
    type: sms
    url: ${SMS_URL}
    account: ${SMS_ACCOUNT}
    token: ${SMS_TOKEN}

spouts:
  inbox:
    type: file
    path: messages.txt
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
    placement: {role: email}
    from: gale@example.com
    to: oncall@example.com
    subject: Notification
    text: "{{ .body }}"

  sms:
    type: sms
    integration: gateway
    inputs: [{from: route, stream: sms, grouping: local_or_shuffle}]
    placement: {role: sms}
    from: "+15005550006"
    to: "+15005550001"
    text: "{{ .body }}"
