name: t
spouts: {a: {type: lines}, b: {type: lines}}
bolts:
  none: {type: log, join: true}
  one: {type: log, inputs: [a], join: true}
  streams: {type: log, inputs: [a, a.end], join: true}
  word: {type: log, inputs: [a, b], join: yes}
  soon: {type: log, inputs: [a, b], join: {within: 0s, by: .id}}
  spread: {type: log, inputs: [a, {from: b, grouping: all}], join: true}
  stranger: {type: log, inputs: [a, b], join: {key: .source.c.body}}
  twice: {type: filter, inputs: [a, b], join: true, routes: [{stream: unmatched}]}
  sink: {type: log, inputs: [a, b], join: true, checks: [.a], script: "function process() {}"}
  both: {type: filter, inputs: [a, b], join: true, routes: [{stream: default}]}
  reader:
    type: log
    inputs:
      - {from: both, fields: [body]}
      - {from: both, stream: unmatched, fields: [a]}
      - sink
      - reader2.unmatched
      - word.unmatched
  reader2: {type: log, inputs: [{from: a, max_backlog: 1MiB}, {from: b, durable: true, max_backlog: 0}]}

# Messages:
# 4:21: bolt "none" has a join but no inputs; a join needs two parents or more
# 5:33: bolt "one" has a join, but reads only "a"; a join needs two parents or more
# 6:44: bolt "streams" has a join, but reads only "a", whose streams count as one parent; put a bolt on one of them, and join with that
# 7:37: bolt "word": join: must be true, false or a map of settings
# 8:44: bolt "soon": join.within: must be at least 1ms, not "0s"
# 8:56: bolt "soon": join.by: unknown setting; the settings are "key" and "within"
# 9:45: bolt "spread" cannot have the all grouping with a join, which brings the events together itself; leave it out, or use fields or global to route the joined tuples
# 10:48: bolt "stranger" uses ".source.c", but it has no such parent; the parents are "a" and "b"; for a member of the tuple's own field named source, begin with .["source"]
# 11:41: bolt "twice" declares the stream "unmatched", which its join has already, for the events without partners; choose another name
# 12:49: bolt "sink" cannot have checks, because a bolt of type log emits nothing; put them on the bolt before it
# 12:63: bolt "sink" cannot have a script, because a bolt of type log produces no rows; put a script bolt before it
# 17:31: bolt "reader" groups by "body", but stream "default" of "both" has the fields "a" and "b"
# 18:50: bolt "reader" groups by "a", but stream "unmatched" of "both" has the fields "body" and "parent"; did you mean "body.a"?
# 19:9: bolt "reader" reads "sink", which has no default stream; name one of its streams: "unmatched"
# 20:9: bolt "reader" reads stream "unmatched" of "reader2", which has no join
# 22:43: bolt "reader2" has a max_backlog on an input that keeps no backlog; add durable: true
# 22:88: bolt "reader2": inputs.1.max_backlog: must be at least 1, not 0
