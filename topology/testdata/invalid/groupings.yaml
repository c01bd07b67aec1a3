name: n
spouts:
  in: {type: lines}
bolts:
  a: {type: log, inputs: [{from: in, grouping: localOrShuffle}]}
  b: {type: log, inputs: [{from: in, grouping: direct}]}
  c: {type: log, inputs: [{from: in, grouping: partial_key}]}
  d: {type: log, inputs: [{from: in, grouping: all, fields: [body]}]}
  e: {type: log, inputs: [{from: second, stream: s, fields: [body.ok, customer, bdoy.id, .body.id]}]}
  f: {type: log, inputs: [{from: in, fields: []}]}
  first: {type: filter, inputs: [in], routes: [{stream: s}]}
  second: {type: filter, inputs: [first.s], routes: [{stream: s}]}

# Messages:
# 5:38: bolt "a" has the unknown grouping "localOrShuffle"; did you mean "local_or_shuffle"?
# 6:38: bolt "b" has the direct grouping, but "in" is of type lines, which names no task; a shell component or a Go program can
# 7:38: bolt "c" needs fields for its partial_key grouping, such as [body.customer]
# 8:53: bolt "d" has fields with the all grouping; only the fields and partial_key groupings use them
# 9:71: bolt "e" groups by "customer", but stream "s" of "second" has only the field "body"; did you mean "body.customer"?
# 9:81: bolt "e" groups by "bdoy.id", but stream "s" of "second" has only the field "body"; did you mean "body.id"?
# 9:90: bolt "e" groups by ".body.id", which is not a dotted path such as body.customer or body.items.0
# 10:27: bolt "f" needs fields for its fields grouping, such as [body.customer]
