# Sends each user at most one alert in ten minutes, by email or SMS, and escalates it unless it is acknowledged.
# It takes {"type": "alert", "id": "a1", "user": "ann", "text": "The disk is full"} and {"type": "ack", "id": "a1"},
# signed as GitHub signs its webhooks. It needs this table, in which a user without a phone gets email:
#   CREATE TABLE users (name text PRIMARY KEY, email text, phone text)
name: alerts

integrations:
  db: {type: sql, url: "${DATABASE_URL}"}
  mail: {type: smtp, url: "${SMTP_URL}"}
  gateway: {type: sms, url: "${SMS_URL}", account: "${SMS_ACCOUNT}", token: "${SMS_TOKEN}"}

spouts:
  hooks: {type: http, listen: "${LISTEN:-127.0.0.1:8080}", path: /events, auth: {github: "${HOOK_SECRET}"}}

bolts:
  kind: {type: filter, inputs: [hooks], routes: [{stream: acks, when: .body.type == "ack"}, {stream: alerts}]}
  once: {type: dedupe, inputs: [kind.alerts], key: .body.id}
  calm: {type: throttle, inputs: [once], key: .body.user, per: 10m}

  lookup:
    type: sql
    integration: db
    inputs: [calm]
    query: SELECT email, phone FROM users WHERE name = :name
    args: {name: "{{ .body.user }}"}
    into: user
  channel: {type: filter, inputs: [lookup], routes: [{stream: sms, when: .user.phone}, {stream: email}]}
  sms: {type: sms, integration: gateway, inputs: [channel.sms], from: "+15005550006", to: "{{ .user.phone }}", text: "{{ .body.text }}"}
  email: {type: email, integration: mail, inputs: [channel.email], from: alerts@example.com, to: "{{ .user.email }}", subject: "{{ .body.text }}"}

  # This branches off before the lookup, so an alert that reaches nobody is escalated too.
  # An acknowledgement answers an alert that was sent, so it finds that alert waiting here.
  unanswered: {type: delay, inputs: [calm, kind.acks], key: .body.id, for: 15m, cancel: kind.acks}
  escalate:
    type: email
    integration: mail
    inputs: [unanswered]
    from: alerts@example.com
    to: oncall@example.com
    subject: "No answer from {{ .body.user }}: {{ .body.text }}"
