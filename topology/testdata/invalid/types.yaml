name: n
integrations:
  broker: {type: broker, url: x}
  gateway: {type: gateway}
  odd: {type: carrier_pigeon}
spouts:
  a: {type: Queue, anything: 1}
  b: {type: queue, queue: q}
  c: {type: queue, queue: q, integration: brokr}
  d: {type: queue, queue: q, integration: gateway}
  e: {type: queue, queue: q, integration: odd}
  f: {type: lines, integration: broker}
  g: lines
  h:
bolts:
  reader: {type: log, inputs: [a.anything, g]}

# Messages:
# 4:3: integration "gateway": url: is required
# 5:9: integration "odd" has the unknown type "carrier_pigeon"; the integration types are "broker" and "gateway"
# 7:7: spout "a" has the unknown type "Queue"; did you mean "queue"?
# 8:3: spout "b" needs an integration of type broker; set integration to "broker"
# 9:30: spout "c" uses the unknown integration "brokr"; did you mean "broker"?
# 10:30: spout "d" needs an integration of type broker, but "gateway" is of type gateway; set integration to "broker"
# 12:20: spout "f" names an integration, but the type lines uses none
# 13:3: spout "g" must be a map of settings, one of them its type
# 14:3: spout "h" needs a type; the spout types are "file", "lines", "ports" and "queue"
