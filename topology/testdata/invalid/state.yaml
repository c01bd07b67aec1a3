name: t
spouts: {a: {type: lines}, b: {type: lines}, web: {type: file, call: alone}}
bolts:
  alone: {type: map, state: true}
  shuffled: {type: map, inputs: [a], state: {}}
  implied:
    type: js
    inputs: [{from: a, grouping: partial_key, fields: [body]}]
    script: |
      function processRow(rowNo, row, context) {
        return context.state.get()
      }
  mixed: {type: map, state: true, inputs: [{from: a, fields: [body]}, {from: b, grouping: global}]}
  uneven: {type: map, state: true, inputs: [{from: a, fields: [body]}, {from: b, fields: [body.x, body.y]}]}
  joined: {type: map, state: true, join: true, inputs: [a, {from: b, fields: [body]}]}
  denied: {type: window, inputs: [a], state: false}
  everywhere: {type: window, inputs: [{from: a, grouping: all}]}
  lasting: {type: window, inputs: [a], state: {ttl: 1h}, tick: 1s}
  meddling: {type: window, inputs: [a], script: "function tick(c) { c.state.keys() }"}
  fast: {type: map, tick: 1ms, inputs: [{from: a, grouping: global}], state: {ttl: 0s}}
  deaf: {type: log, tick: 1s}
  missing: {type: js, tick: 1s, script: "function process() {}"}
  never: {type: js, script: "function process() {}; const tick = () => {}"}
  broken: {type: js, tick: 1s, script: "function ("}

# Messages:
# 4:22: bolt "alone" keeps state, but has no inputs to take its keys from; a call has no key
# 5:34: bolt "shuffled" keeps state, but reads "a" with the shuffle grouping, which does not keep a key on one task; give each input fields, such as fields: [body.customer], or grouping: global
# 8:24: bolt "implied" uses context.state at # 11, but reads "a" with the partial_key grouping, which does not keep a key on one task; give each input fields, such as fields: [body.customer], or grouping: global
# 13:81: bolt "mixed" keeps state, but reads "b" with the global grouping and "a" with the fields one; its inputs must all have the same
# 14:82: bolt "uneven" keeps state, but groups "b" by 2 and "a" by 1 fields, so their keys could never be equal; give each input as many
# 15:57: bolt "joined" keeps state, but reads "a" with the shuffle grouping, which does not keep a key on one task; give the first input of its join fields, such as fields: [body.customer], or grouping: global
# 16:39: bolt "denied" has state: false, but keeps state
# 17:49: bolt "everywhere" cannot have the all grouping, because a bolt of type window sends each tuple to the task that has its key; leave it out
# 18:48: bolt "lasting" cannot have a ttl, because a bolt of type window lets its state expire by event time
# 18:58: bolt "lasting" cannot have a tick, because a bolt of type window goes by event time, and a tick by the clock; put a script bolt after it
# 19:41: bolt "meddling" cannot use context.state at # 19, because a bolt of type window keeps its own state; put a script bolt after it
# 19:41: bolt "meddling" cannot have a tick, because a bolt of type window goes by event time, and a tick by the clock; put a script bolt after it
# 20:21: bolt "fast": tick: must be at least 10ms, not "1ms"
# 20:79: bolt "fast": state.ttl: must be at least 1ms, not "0s"
# 21:21: bolt "deaf" has a tick, but a bolt of type log does nothing with one; a tick calls tick(context) in a script
# 22:23: bolt "missing" has a tick, but its script does not define tick(context)
# 23:21: bolt "never" has a script that defines tick, which would never run; say how often, such as tick: 10s
# 24:32: bolt "broken" has a script that cannot run: # 24: SyntaxError: Unexpected token (
