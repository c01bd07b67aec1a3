name: n
spouts:
  inbox: {type: lines}
bolts:
  route: {type: filter, inputs: [inbox], routes: [{stream: email}, {stream: sms}], paralelism: 2}
  idle: {type: log}
  lone: {type: log, inputs: {from: inbox}}
  sms:
    type: log
    inputs:
      - from: route
        stream: SMS
      - route
      - inbx
      - idle
      - inbox
      - {from: inbox, stream: default}
      - {from: route.sms}
      - {from: route, stream: email, lasting: true}
      - {stream: email}

# Messages:
# 5:84: bolt "route": paralelism: unknown setting; did you mean "parallelism"?
# 7:21: bolt "lone": inputs: must be a list, not a map
# 12:9: bolt "sms" reads stream "SMS" of "route", which declares "email" and "sms"; did you mean "sms"?
# 13:9: bolt "sms" reads "route", which has no default stream; name one of its streams: "email" or "sms"
# 14:9: bolt "sms" reads "inbx", which is no spout or bolt; did you mean "inbox"?
# 15:9: bolt "sms" reads "idle", which emits nothing but its failures, on the stream "error"
# 17:9: bolt "sms" reads stream "default" of "inbox" twice
# 18:10: bolt "sms" reads "route.sms"; in the long form write from: route, stream: sms
# 19:38: bolt "sms": inputs.7.lasting: unknown setting; the settings are "from", "stream", "grouping", "fields", "durable" and "max_backlog"
# 20:9: bolt "sms": inputs.8.from: is required
