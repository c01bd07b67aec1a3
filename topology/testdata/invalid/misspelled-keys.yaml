# What follows from a misspelled key is not reported.
Name: n
integration: {b: {type: broker, url: x}}
spout: {in: {type: lines}}
bolts:
  a: {type: log, input: [in]}
  b: {type: sms, integration: b, inputs: [in], to: x, txet: y}
  c: {type: sms, integraton: b, inputs: [in], too: x}
  d: {type: filter, inputs: [in], route: []}
  e: {type: log, inputs: [d.x, {form: d}]}
  f: {tpye: log, inputs: [in]}

# Messages:
# 2:1: unknown key "Name"; did you mean "name"?
# 3:1: unknown key "integration"; did you mean "integrations"?
# 4:1: unknown key "spout"; did you mean "spouts"?
# 6:18: bolt "a": input: unknown setting; did you mean "inputs"?
# 7:55: bolt "b": txet: unknown setting; did you mean "text"?
# 8:18: bolt "c": integraton: unknown setting; did you mean "integration"?
# 8:47: bolt "c": too: unknown setting; did you mean "to"?
# 9:35: bolt "d": route: unknown setting; did you mean "routes"?
# 10:33: bolt "e": inputs.1.form: unknown setting; did you mean "from"?
# 11:3: bolt "f" needs a type; the bolt types are "filter", "js", "log", "lookup", "map", "sms" and "window"
